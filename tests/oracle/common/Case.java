import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.factory.Nd4j;

/** A network, the batch to give it, and how much of DL4J's behaviour to record. */
final class Case {
  static final int BATCH = 3;

  /** What is recorded besides the outputs. */
  enum Depth {
    /** Nothing: the network has no loss. */
    OUTPUT,
    /** The score at inference: training is random. */
    SCORE,
    /** Also finite differences of the training score: DL4J's own gradient is wrong or fails. */
    TRUE_GRADIENT,
    /** Also DL4J's gradient and some training steps. */
    TRAINING
  }

  final String name;
  final Supplier<Network> network;
  Depth depth = Depth.TRAINING;
  boolean savesUpdater = true;
  Normalizer<?> normalizer;

  private final List<int[]> inputShapes = new ArrayList<>();
  private Values features = Values.REAL;
  private Values labels = Values.REAL;
  private int labelColumns;
  private double[][] featuresMask;
  private double[][] labelsMask;

  Case(String name, Supplier<Network> network) {
    this.name = name;
    this.network = network;
  }

  /** Adds an input, given the shape of one example. */
  Case input(int... shape) {
    int[] batched = new int[shape.length + 1];
    batched[0] = BATCH;
    System.arraycopy(shape, 0, batched, 1, shape.length);
    inputShapes.add(batched);
    return this;
  }

  Case features(Values kind) { features = kind; return this; }
  Case labels(Values kind) { labels = kind; return this; }
  /** For labels that are not as wide as the output. */
  Case labelColumns(int columns) { labelColumns = columns; return this; }
  Case featuresMask(double[][] mask) { featuresMask = mask; return this; }
  Case labelsMask(double[][] mask) { labelsMask = mask; return this; }
  Case masks(double[][] mask) { return featuresMask(mask).labelsMask(mask); }
  Case upTo(Depth last) { depth = last; return this; }
  Case withoutUpdaterState() { savesUpdater = false; return this; }
  Case normalizer(Normalizer<?> unfitted) { normalizer = unfitted; return this; }

  MultiDataSet drawBatch(Network net, Random random) {
    INDArray[] inputs = inputShapes.stream().map(shape -> features.draw(random, shape)).toArray(INDArray[]::new);
    INDArray[] inputMasks = repeat(featuresMask, inputs.length);
    for (INDArray input : inputs) {
      zeroPadding(input);
    }
    INDArray[] outputs = net.output(new MultiDataSet(inputs, inputs, inputMasks, null));
    INDArray[] targets = new INDArray[outputs.length];
    for (int i = 0; i < outputs.length; i++) {
      int[] shape = Values.shapeOf(outputs[i]);
      shape[1] = labelColumns > 0 ? labelColumns : shape[1];
      targets[i] = labels.draw(random, shape);
    }
    return new MultiDataSet(inputs, targets, inputMasks, repeat(labelsMask, targets.length));
  }

  /** DL4J's convolutions read masked steps, and its readers fill those with zeros. */
  private void zeroPadding(INDArray input) {
    if (featuresMask == null || input.rank() != 3) {
      return;
    }
    for (int example = 0; example < BATCH; example++) {
      for (int feature = 0; feature < input.size(1); feature++) {
        for (int step = 0; step < input.size(2); step++) {
          if (featuresMask[example][step] == 0) {
            input.putScalar(new int[] {example, feature, step}, 0.0);
          }
        }
      }
    }
  }

  private static INDArray[] repeat(double[][] mask, int count) {
    return mask == null ? null : java.util.Collections.nCopies(count, Nd4j.create(mask)).toArray(INDArray[]::new);
  }
}
