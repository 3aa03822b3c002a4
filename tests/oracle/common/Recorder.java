import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.MultiDataNormalization;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Runs cases and writes NAME.zip, as DL4J saves it, and NAME.json, with DL4J's results, into one archive. */
final class Recorder {
  private static final int EPOCHS = 3;
  private static final MathContext DIGITS = new MathContext(10);
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Case subject;
  private Network net;
  private final MultiDataSet batch;
  private final Map<String, Object> results = new LinkedHashMap<>();

  /** With `older`, an archive of the same cases, its models and outputs are kept and this release trains them. */
  static void write(String path, List<Case> cases, String older) throws IOException {
    System.setOut(new PrintStream(OutputStream.nullOutputStream()));  // SameDiff layers chatter.
    int failures = 0;
    try (ZipOutputStream archive = new ZipOutputStream(new FileOutputStream(path))) {
      for (Case subject : cases) {
        try {
          Recorder recorder = new Recorder(subject);
          byte[] model = recorder.save();
          if (older != null) {
            model = recorder.resume(older);
          }
          byte[] results = recorder.run();
          archive.putNextEntry(new ZipEntry(subject.name + ".zip"));
          archive.write(model);
          archive.putNextEntry(new ZipEntry(subject.name + ".json"));
          archive.write(results);
        } catch (RuntimeException error) {
          System.err.println(subject.name + ": " + error + " at " + error.getStackTrace()[0]);
          failures++;
        }
      }
    }
    System.err.println((cases.size() - failures) + " cases written to " + path);
    System.exit(failures == 0 ? 0 : 1);
  }

  /** Random parameters leave no bias at zero, and a first epoch gives the file updater state and counters. */
  private Recorder(Case subject) {
    this.subject = subject;
    Random random = new Random(subject.name.hashCode());
    net = subject.network.get();
    net.model.paramTable().forEach((name, values) -> {
      Values kind = name.endsWith("_var") ? Values.POSITIVE : Values.REAL;
      for (int i = 0; i < values.length(); i++) {
        values.putScalar(i, kind.next(random) * 0.7);
      }
    });
    batch = subject.drawBatch(net, random);
    if (subject.depth == Case.Depth.TRAINING && subject.savesUpdater) {
      net.fitEpoch(batch);
    }
  }

  private byte[] save() throws IOException {
    File file = File.createTempFile("model", ".zip");
    ModelSerializer.writeModel(net.model, file, subject.savesUpdater);
    if (subject.normalizer != null) {
      recordNormalized();
      ModelSerializer.addNormalizerToModel(file, subject.normalizer);
    }
    byte[] bytes = Files.readAllBytes(file.toPath());
    Files.delete(file.toPath());
    return bytes;
  }

  private byte[] resume(String older) throws IOException {
    try (ZipFile archive = new ZipFile(older)) {
      byte[] model = archive.getInputStream(archive.getEntry(subject.name + ".zip")).readAllBytes();
      net = new Network(net, new ByteArrayInputStream(model));
      Map<?, ?> recorded = JSON.readValue(archive.getInputStream(archive.getEntry(subject.name + ".json")), Map.class);
      results.put("outputs", recorded.get("outputs"));
      return model;
    }
  }

  private void recordNormalized() {
    if (subject.normalizer instanceof DataNormalization normalizer) {
      DataSet data = Network.single(batch);
      normalizer.fit(data);
      normalizer.transform(data);
      put("normalizedFeatures", data.getFeatures());
      put("normalizedLabels", data.getLabels());
    } else if (subject.normalizer instanceof MultiDataNormalization normalizer) {
      MultiDataSet data = Network.copy(batch);
      normalizer.fit(data);
      normalizer.transform(data);
      put("normalizedFeatures", data.getFeatures());
      put("normalizedLabels", data.getLabels());
    }
  }

  private byte[] run() throws IOException {
    Map<String, Long> sizes = new LinkedHashMap<>();
    net.model.paramTable().forEach((name, values) -> sizes.put(name, (long) values.length()));
    results.put("parameterSizes", sizes);
    put("features", batch.getFeatures());
    put("featuresMasks", batch.getFeaturesMaskArrays());
    put("outputs", net.output(batch));
    if (subject.depth != Case.Depth.OUTPUT) {
      put("labels", batch.getLabels());
      put("labelsMasks", batch.getLabelsMaskArrays());
      results.put("score", net.score(batch, false));
    }
    if (subject.depth == Case.Depth.TRUE_GRADIENT) {
      put("finiteDifferences", finiteDifferences());
    }
    if (subject.depth == Case.Depth.TRAINING) {
      put("gradient", net.gradient(batch));
      List<Double> scores = new ArrayList<>();
      for (int epoch = 0; epoch < EPOCHS; epoch++) {
        scores.addAll(net.fitEpoch(batch));
      }
      results.put("epochs", EPOCHS);
      results.put("scores", scores);
      put("trainedParameters", net.model.params());
      put("trainedUpdaterState", net.updaterState());
    }
    return JSON.writeValueAsBytes(results);
  }

  /** On the scale of {@link Network#gradient}. */
  private INDArray finiteDifferences() {
    final double step = 1e-6;
    INDArray parameters = net.model.params();
    INDArray slopes = parameters.dup();
    for (int i = 0; i < parameters.length(); i++) {
      double value = parameters.getDouble(i);
      parameters.putScalar(i, value + step);
      double above = net.score(batch, true);
      parameters.putScalar(i, value - step);
      double below = net.score(batch, true);
      parameters.putScalar(i, value);
      slopes.putScalar(i, (above - below) / (2 * step) * Case.BATCH);
    }
    return slopes;
  }

  private void put(String key, INDArray... arrays) {
    if (arrays != null && arrays[0] != null) {
      results.putIfAbsent(key, Arrays.stream(arrays).map(Recorder::describe).toList());
    }
  }

  private static List<Object> describe(INDArray array) {
    double[] values = Arrays.stream(array.dup('c').data().asDouble())
        .map(value -> new BigDecimal(value).round(DIGITS).doubleValue())
        .toArray();
    return List.of(Values.shapeOf(array), values);
  }
}
