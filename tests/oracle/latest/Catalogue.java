import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** The list of cases, and shorthands for writing them. */
class Catalogue {
  static final List<Case> CASES = new ArrayList<>();

  /** Masks for sequences of five steps: padded at the end, and with gaps. */
  static final double[][] PADDED = {{1, 1, 1, 1, 1}, {1, 1, 1, 0, 0}, {1, 1, 0, 0, 0}};
  static final double[][] GAPS = {{1, 1, 0, 1, 1}, {0, 1, 1, 1, 0}, {1, 0, 0, 1, 0}};

  static Case add(String name, Supplier<Network> network) {
    Case added = new Case(name, network);
    CASES.add(added);
    return added;
  }

  static Case stack(String name, NeuralNetConfiguration.Builder defaults, InputType type, Layer... layers) {
    return add(name, () -> new Network(
        defaults.list(layers).setInputType(type).validateOutputLayerConfig(false).build())).input(shapeOf(type));
  }

  static Case stack(String name, InputType type, Layer... layers) {
    return stack(name, defaults(), type, layers);
  }

  static int[] shapeOf(InputType type) {
    return java.util.Arrays.stream(type.getShape()).mapToInt(Math::toIntExact).toArray();
  }

  static NeuralNetConfiguration.Builder defaults() {
    return new NeuralNetConfiguration.Builder()
        .seed(1).dataType(DataType.DOUBLE).activation(Activation.TANH).updater(new Sgd(0.05));
  }

  static DenseLayer dense(int size) {
    return new DenseLayer.Builder().nOut(size).build();
  }

  static LSTM lstm(int size) {
    return new LSTM.Builder().nOut(size).build();
  }

  static OutputLayer output() {
    return new OutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nOut(2).build();
  }

  static RnnOutputLayer rnnOutput() {
    return new RnnOutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nOut(2).build();
  }

  static String lower(Object name) {
    return name.toString().toLowerCase();
  }
}
