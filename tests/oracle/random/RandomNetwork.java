import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.nd4j.linalg.activations.Activation;

/** A stack or a graph of a few layers, all of which follows from a seed. */
final class RandomNetwork {
  private static final double[][] PADDED = {{1, 1, 1, 1, 1}, {1, 1, 1, 0, 0}, {1, 1, 0, 0, 0}};

  private final int seed;
  private final Random random;
  private final RandomLayers layers;
  private final boolean isMasked;
  private final InputType input;

  RandomNetwork(int seed) {
    this.seed = seed;
    random = new Random(new Random(seed).nextLong());  // The first draws of neighbouring seeds are alike.
    layers = new RandomLayers(random);
    isMasked = random.nextInt(8) == 0;
    input = isMasked ? InputType.recurrent(2, 5) : drawInput();
  }

  Case asCase() {
    Case drawn = new Case("random_" + seed, () -> new RandomNetwork(seed).build()).upTo(Case.Depth.OUTPUT);
    drawn.input(Arrays.stream(input.getShape()).mapToInt(Math::toIntExact).toArray());
    return isMasked ? drawn.featuresMask(PADDED) : drawn;
  }

  private InputType drawInput() {
    long size = layers.upTo(3);
    long length = 3 + layers.upTo(3);
    return switch (random.nextInt(10)) {
      case 0 -> InputType.feedForward(length);
      case 1 -> InputType.convolutional3D(3, 4, length, size);
      case 2, 3 -> InputType.recurrent(size, length);
      case 4, 5 -> channelsLast("recurrent", "RNNFormat", "NWC", size, length);
      case 6, 7 -> InputType.convolutional(4, length, size);
      default -> channelsLast("convolutional", "CNN2DFormat", "NHWC", 4L, length, size);
    };
  }

  /** By reflection, since releases before beta7 do not have these layouts. */
  private static InputType channelsLast(String factory, String formats, String format, Long... sizes) {
    try {
      Class<?> formatClass = Class.forName("org.deeplearning4j.nn.conf." + formats);
      Class<?>[] types = new Class<?>[sizes.length + 1];
      Arrays.fill(types, long.class);
      types[sizes.length] = formatClass;
      Object[] arguments = Arrays.copyOf(sizes, types.length, Object[].class);
      arguments[sizes.length] = formatClass.getField(format).get(null);
      return (InputType) InputType.class.getMethod(factory, types).invoke(null, arguments);
    } catch (ReflectiveOperationException absent) {
      throw new UnsupportedOperationException(absent);
    }
  }

  private Network build() {
    return isMasked || random.nextInt(3) > 0 ? stack() : graph();
  }

  private NeuralNetConfiguration.Builder defaults() {
    return new NeuralNetConfiguration.Builder().seed(seed).activation(Activation.TANH);
  }

  private Network stack() {
    List<Layer> drawn = new ArrayList<>();
    InputType type = input;
    for (int count = layers.upTo(4); count > 0; count--) {
      drawn.add(isMasked ? layers.masked() : layers.hidden(type));
      List<InputType> types = listOf(drawn).getLayerActivationTypes();
      type = types.get(types.size() - 1);
    }
    // Rows that were the steps of a sequence become one again only in an output layer.
    boolean hasSteps = input.getType() == InputType.Type.RNN && type.getType() == InputType.Type.FF;
    drawn.add(layers.last(hasSteps && !endsSteps(drawn) ? input : type));
    return new Network(listOf(drawn).build());
  }

  private static boolean endsSteps(List<Layer> drawn) {
    return drawn.stream().anyMatch(layer -> layer.getClass().getSimpleName().matches("GlobalPool.*|LastTimeStep"));
  }

  private NeuralNetConfiguration.ListBuilder listOf(List<Layer> drawn) {
    return defaults().list(drawn.stream().map(Layer::clone).toArray(Layer[]::new)).setInputType(input);
  }

  /** A layer, then two branches that a vertex joins, and a vertex or a layer on the result. */
  private Network graph() {
    ComputationGraphConfiguration.GraphBuilder graph = defaults().graphBuilder().addInputs("in").setInputTypes(input);
    graph.addLayer("first", layers.hidden(input), "in");
    // At inference an ActivationLayer overwrites its input, which the other branch needs.
    graph.addVertex("copy", new ScaleVertex(1), "first");
    graph.addLayer("left", new ActivationLayer(layers.oneOf(Activation.SIGMOID, Activation.SOFTMAX)), "copy");
    graph.addVertex("right", layers.oneOf(new ScaleVertex(0.5), new ShiftVertex(0.5), new L2NormalizeVertex()), "first");
    graph.addVertex("joint", random.nextBoolean() ? new MergeVertex()
        : new ElementWiseVertex(layers.oneOf(ElementWiseVertex.Op.values())), "left", "right");
    if (random.nextInt(3) == 0) {
      graph.addVertex("next", new SubsetVertex(0, 0), "joint");
    } else {
      graph.addLayer("next", layers.hidden(typeOf(graph, "joint")), "joint");
    }
    return new Network(graph.addLayer("out", layers.last(typeOf(graph, "next")), "next").setOutputs("out").build());
  }

  private static InputType typeOf(ComputationGraphConfiguration.GraphBuilder graph, String name) {
    Map<String, InputType> types = graph.getLayerActivationTypes();
    return types.get(name);
  }
}
