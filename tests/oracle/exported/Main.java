import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.MultiDataNormalization;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Opens each NAME.zip of a folder, and compares its outputs and next scores with those in NAME.json. */
public final class Main {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws IOException {
    System.setOut(new PrintStream(OutputStream.nullOutputStream()));  // SameDiff layers chatter.
    int failures = 0;
    int trained = 0;
    File[] models = new File(args[0]).listFiles((folder, name) -> name.endsWith(".zip"));
    for (File model : models) {
      JsonNode expected = JSON.readTree(new File(model.getPath().replaceAll("zip$", "json")));
      try {
        check(model, expected);
        trained += expected.has("scores") ? 1 : 0;
      } catch (RuntimeException error) {
        System.err.println(model.getName() + " " + expected.get("name") + ": " + rootOf(error).toString().replace('\n', ' '));
        failures++;
      }
    }
    System.err.println((models.length - failures) + " of " + models.length + " agree, " + trained + " in training too.");
    System.exit(failures == 0 ? 0 : 1);
  }

  private static Throwable rootOf(Throwable error) {
    return error.getCause() == null ? error : rootOf(error.getCause());
  }

  private static void check(File model, JsonNode expected) throws IOException {
    Network net = new Network(ModelSerializer.restoreComputationGraph(model));
    DataType dtype = ((org.deeplearning4j.nn.graph.ComputationGraph) net.model).getConfiguration().getDataType();
    Nd4j.setDefaultDataTypes(dtype, dtype);
    double tolerance = dtype == DataType.DOUBLE ? 1e-6 : dtype == DataType.FLOAT ? 1e-4 : 1e-2;
    MultiDataSet batch = new MultiDataSet(arrays(expected, "features", dtype), arrays(expected, "labels", dtype),
        arrays(expected, "featuresMasks", dtype), arrays(expected, "labelsMasks", dtype));
    INDArray[] outputs = net.output(batch);
    INDArray[] ours = arrays(expected, "outputs", dtype);
    for (int i = 0; i < ours.length; i++) {
      // What the outputs hold at masked steps is no result.
      INDArray mask = batch.getFeaturesMaskArray(0);
      if (mask != null && ours[i].rank() == 3 && ours[i].size(2) == mask.size(1)) {
        INDArray steps = mask.reshape(mask.size(0), 1, mask.size(1));
        outputs[i] = outputs[i].mul(steps);
        ours[i] = ours[i].mul(steps);
      }
      compare("output", outputs[i], ours[i], tolerance);
    }
    if (expected.has("normalizedFeatures")) {
      compare("normalized feature", normalized(model, batch), arrays(expected, "normalizedFeatures", dtype)[0], 1e-5);
    }
    if (expected.has("scores")) {
      List<Double> scores = new ArrayList<>();
      while (scores.size() < expected.get("scores").size()) {
        // After a step, a LossLayer with a sigmoid reports the score of an input that it has overwritten.
        double before = net.score(batch, true);
        List<Double> reported = net.fitEpoch(batch);
        scores.addAll(reported.size() == 1 ? List.of(before) : reported);
      }
      compare("score", Nd4j.create(scores), Nd4j.createFromArray(numbers(expected.get("scores"))), tolerance);
    }
  }

  private static INDArray normalized(File model, MultiDataSet batch) throws IOException {
    Object normalizer = ModelSerializer.restoreNormalizerFromFile(model);
    MultiDataSet copy = Network.copy(batch);
    if (normalizer instanceof DataNormalization single) {
      DataSet data = Network.single(copy);
      single.transform(data);
      return data.getFeatures();
    }
    ((MultiDataNormalization) normalizer).transform(copy);
    return copy.getFeatures(0);
  }

  private static void compare(String what, INDArray theirs, INDArray ours, double tolerance) {
    double[] found = theirs.dup('c').data().asDouble();
    double[] wanted = ours.dup('c').data().asDouble();
    if (found.length != wanted.length) {
      throw new IllegalStateException("the " + what + "s have the shape " + Arrays.toString(theirs.shape()));
    }
    for (int i = 0; i < found.length; i++) {
      if (!(Math.abs(found[i] - wanted[i]) <= tolerance * (1 + Math.abs(wanted[i])))) {
        throw new IllegalStateException(what + " " + i + " is " + found[i] + " in DL4J, and " + wanted[i] + " here");
      }
    }
  }

  private static double[] numbers(JsonNode list) {
    return JSON.convertValue(list, double[].class);
  }

  /** Null if there is no array at all. */
  private static INDArray[] arrays(JsonNode expected, String key, DataType dtype) {
    List<INDArray> all = new ArrayList<>();
    for (JsonNode array : expected.path(key)) {
      all.add(array.isNull() ? null
          : Nd4j.createFromArray(numbers(array.get(1))).reshape(JSON.convertValue(array.get(0), long[].class)).castTo(dtype));
    }
    return all.stream().allMatch(array -> array == null) ? null : all.toArray(INDArray[]::new);
  }
}
