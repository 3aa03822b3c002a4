import java.util.function.UnaryOperator;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.graph.rnn.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.conf.preprocessor.CnnToFeedForwardPreProcessor;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.learning.config.Adam;

/** Vertices, and graphs with several inputs and outputs. */
final class GraphCases extends Catalogue {
  private static final InputType ROW = InputType.feedForward(2);

  static void add() {
    flat();
    sequences();
    images();
    twoByTwo("two_inputs_two_outputs");
    MultiNormalizerStandardize standardize = new MultiNormalizerStandardize();
    standardize.fitLabel(true);
    twoByTwo("normalizer_multi_standardize").normalizer(standardize).upTo(Case.Depth.SCORE);
    twoByTwo("normalizer_multi_min_max").normalizer(new MultiNormalizerMinMaxScaler(-1, 2)).upTo(Case.Depth.SCORE);
    twoByTwo("normalizer_multi_hybrid").upTo(Case.Depth.SCORE)
        .normalizer(new MultiNormalizerHybrid().standardizeAllInputs().minMaxScaleInput(1, -1, 1).standardizeOutput(1));
  }

  private static void flat() {
    onRows("merge", new MergeVertex(), "b", "a");
    for (ElementWiseVertex.Op op : ElementWiseVertex.Op.values()) {
      onRows("elementwise_" + lower(op), new ElementWiseVertex(op), "a", "b");
    }
    onRows("subset", new SubsetVertex(1, 2), "a");
    onRows("scale", new ScaleVertex(1.5), "a");
    onRows("shift", new ShiftVertex(-0.5), "a");
    onRows("l2", new L2Vertex(), "a", "b");
    onRows("l2_normalize", new L2NormalizeVertex(), "a");
    graph("vertex_stack_unstack", ROW, g -> g
        .addLayer("a", dense(2), "in")
        .addVertex("stack", new StackVertex(), "a", "in")
        .addLayer("shared", dense(3), "stack")
        .addVertex("first", new UnstackVertex(0, 2), "shared")
        .addVertex("second", new UnstackVertex(1, 2), "shared")
        .addLayer("out", output(), "second", "first"));
    graph("vertex_reshape", ROW, g -> g
        .addLayer("a", dense(6), "in")
        .addVertex("image", new ReshapeVertex(-1, 1, 3, 2), "a")
        .addLayer("conv", new ConvolutionLayer.Builder(2, 2).nOut(2).build(), "image")
        .addLayer("out", output(), "conv"));
  }

  private static void sequences() {
    InputType sequence = InputType.recurrent(2, 5);
    Layer rnn = new SimpleRnn.Builder().nOut(2).build();
    graph("vertex_encoder_decoder", sequence, g -> g
        .addLayer("encoder", rnn.clone(), "in")
        .addVertex("last", new LastTimeStepVertex("in"), "encoder")
        .addVertex("repeated", new DuplicateToTimeSeriesVertex("in"), "last")
        .addLayer("decoder", rnn.clone(), "in", "repeated")
        .addLayer("out", rnnOutput(), "decoder")).masks(PADDED);
    graph("graph_lstm_gaps", sequence, g -> g
        .addLayer("lstm", lstm(2), "in")
        .addVertex("last", new LastTimeStepVertex("in"), "lstm")
        .addLayer("out", output(), "last")).featuresMask(GAPS);
    for (String mask : new String[] {"in", null}) {
      graph(mask == null ? "vertex_reverse" : "vertex_reverse_padded", sequence, g -> g
          .addLayer("first", rnn.clone(), "in")
          .addVertex("reversed", new ReverseTimeSeriesVertex(mask), "first")
          .addLayer("second", rnn.clone(), "reversed")
          .addLayer("out", rnnOutput(), "second")).masks(mask == null ? null : PADDED);
    }
  }

  private static void images() {
    InputType image = InputType.convolutional(3, 3, 2);
    Layer conv = new ConvolutionLayer.Builder(1, 1).nOut(2).build();
    graph("residual_block", image, g -> g
        .addLayer("conv", conv.clone(), "in")
        .addLayer("norm", new BatchNormalization.Builder().build(), "conv")
        .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "in", "norm")
        .addLayer("pool", new GlobalPoolingLayer(PoolingType.AVG), "sum", "conv")
        .addLayer("out", output(), "pool"));
    add("nhwc_merge", () -> new Network(defaults().graphBuilder().addInputs("in")
        .addLayer("conv", new ConvolutionLayer.Builder(1, 1).nOut(3).dataFormat(CNN2DFormat.NHWC).build(), "in")
        .addVertex("merged", new MergeVertex(), "in", "conv")
        .addLayer("out", output(), "merged")
        .setOutputs("out").setInputTypes(InputType.convolutional(4, 3, 2, CNN2DFormat.NHWC)).build())).input(4, 3, 2);
    graph("vertex_pool_helper", image, g -> g
        .addLayer("conv", conv.clone(), "in")
        .addVertex("cropped", new PoolHelperVertex(), "conv")
        .addLayer("pool", new GlobalPoolingLayer(PoolingType.AVG), "cropped")
        .addLayer("out", output(), "pool")).upTo(Case.Depth.TRUE_GRADIENT);
    graph("vertex_preprocessor", image, g -> g
        .addLayer("conv", conv.clone(), "in")
        .addVertex("flat", new PreprocessorVertex(new CnnToFeedForwardPreProcessor(3, 3, 2)), "conv")
        .addLayer("out", output(), "flat"));
  }

  private static Case twoByTwo(String name) {
    return add(name, () -> new Network(defaults().updater(new Adam(0.05)).l2(0.05).graphBuilder()
        .addInputs("left", "right")
        .addLayer("deep", dense(2), "right")
        .addLayer("deeper", dense(3), "deep")
        .addLayer("shallow", dense(2), "left")
        .addLayer("joint", output(), "shallow", "deeper")
        .addLayer("side", output(), "deep")
        .setOutputs("side", "joint").setInputTypes(ROW, InputType.feedForward(3)).build())).input(2).input(3);
  }

  private static void onRows(String name, GraphVertex vertex, String... inputs) {
    graph("vertex_" + name, ROW, g -> (inputs.length > 1 ? g.addLayer("b", dense(3), "in") : g)
        .addLayer("a", dense(3), "in").addVertex("vertex", vertex, inputs).addLayer("out", output(), "vertex"));
  }

  private static Case graph(String name, InputType type, UnaryOperator<GraphBuilder> body) {
    return add(name, () -> new Network(
        body.apply(defaults().graphBuilder().addInputs("in")).setOutputs("out").setInputTypes(type).build()))
        .input(shapeOf(type));
  }
}
