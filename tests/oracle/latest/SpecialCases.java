import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.distribution.UniformDistribution;
import org.deeplearning4j.nn.conf.graph.AttentionVertex;
import org.deeplearning4j.nn.conf.graph.ReshapeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.objdetect.Yolo2OutputLayer;
import org.deeplearning4j.nn.conf.layers.variational.*;
import org.deeplearning4j.nn.conf.ocnn.OCNNOutputLayer;
import org.deeplearning4j.nn.conf.weightnoise.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.*;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.*;

/** Detection, capsules, attention beyond self-attention, and the rarer options of other layers. */
final class SpecialCases extends Catalogue {
  private static final InputType ROW = InputType.feedForward(3);
  private static final InputType SEQUENCE = InputType.recurrent(2, 5);
  private static final InputType IMAGE = InputType.convolutional(5, 4, 2);

  static void add() {
    outputs();
    capsules();
    attention();
    options();
  }

  private static void outputs() {
    double[][] priors = {{1, 1.5}, {2.5, 0.8}};
    for (boolean plain : new boolean[] {true, false}) {
      Yolo2OutputLayer.Builder yolo = new Yolo2OutputLayer.Builder().boundingBoxPriors(Nd4j.create(priors));
      if (!plain) {
        yolo.lambdaCoord(2).lambdaNoObj(0.3).lossPositionScale(new LossL1()).lossClassPredictions(new LossMCXENT());
      }
      stack(plain ? "yolo2" : "yolo2_other_losses", IMAGE,
          new ConvolutionLayer.Builder(2, 2).nOut(14).activation(Activation.IDENTITY).build(), yolo.build())
          .labels(Values.BOXES).labelColumns(6);
    }
    stack("ocnn", ROW, dense(4), new OCNNOutputLayer.Builder().hiddenLayerSize(3).nu(0.3).nIn(4)
        .activation(new ActivationSigmoid()).configureR(false).build()).upTo(Case.Depth.TRUE_GRADIENT);
    stack("space_to_batch", IMAGE, new SpaceToBatchLayer.Builder(new int[] {3, 2}, new int[][] {{0, 1}, {2, 0}}).build(),
        new ConvolutionLayer.Builder(1, 1).nOut(2).build()).upTo(Case.Depth.OUTPUT);
  }

  private static void capsules() {
    for (boolean plain : new boolean[] {true, false}) {
      PrimaryCapsules.Builder primary = new PrimaryCapsules.Builder(3, 2).kernelSize(3, 2);
      if (!plain) {
        primary.useLeakyReLU(0.2).hasBias(false).stride(1, 2).padding(1, 0);
      }
      stack(plain ? "capsules" : "capsules_other_settings", IMAGE, primary.build(),
          new CapsuleLayer.Builder(2, 4, plain ? 3 : 2).hasBias(!plain).build(), new CapsuleStrengthLayer.Builder().build(),
          output()).upTo(Case.Depth.TRUE_GRADIENT);
    }
  }

  private static void attention() {
    for (boolean projects : new boolean[] {true, false}) {
      String suffix = projects ? "" : "_unprojected";
      int heads = projects ? 2 : 1;
      int size = projects ? 4 : 2;
      Case recurrent = stack("recurrent_attention" + suffix, SEQUENCE, new RecurrentAttentionLayer.Builder().nIn(2).nOut(size)
          .nHeads(heads).projectInput(projects).build(), rnnOutput()).upTo(Case.Depth.TRUE_GRADIENT);
      if (projects) {
        recurrent.masks(PADDED);
      }
      add("attention_vertex" + suffix, () -> new Network(defaults().graphBuilder()
          .addInputs("in").setInputTypes(SEQUENCE)
          .addLayer("queries", lstm(2), "in").addLayer("keys", lstm(projects ? 3 : 2), "in")
          .addVertex("attention", new AttentionVertex.Builder().nInQueries(2).nInKeys(projects ? 3 : 2).nInValues(2)
              .nOut(size).nHeads(heads).projectInput(projects).build(), "queries", "keys", "in")
          .addLayer("out", rnnOutput(), "attention").setOutputs("out").build()))
          .input(2, 5).upTo(Case.Depth.TRUE_GRADIENT);
    }
  }

  private static void options() {
    stack("precise_gelu", ROW, dense(4), new ActivationLayer(new ActivationGELU(true)), output())
        .upTo(Case.Depth.TRUE_GRADIENT);
    stack("dilated_locally_connected2d", IMAGE, new LocallyConnected2D.Builder().kernelSize(2, 2).dilation(2, 1).nOut(2)
        .build(), output()).upTo(Case.Depth.TRUE_GRADIENT);
    stack("dilated_locally_connected1d", SEQUENCE, new LocallyConnected1D.Builder().kernelSize(2).dilation(2).nOut(2)
        .convolutionMode(ConvolutionMode.Truncate).build(), rnnOutput()).upTo(Case.Depth.TRUE_GRADIENT);
    add("global_pool_of_one_axis", () -> new Network(defaults().list()
        .layer(new ConvolutionLayer.Builder(1, 1).nIn(2).nOut(3).build())
        .layer(new GlobalPoolingLayer.Builder(PoolingType.AVG).poolingDimensions(2).build()).build()))
        .input(2, 5, 4).upTo(Case.Depth.OUTPUT);
    add("column_major_reshape", () -> new Network(defaults().graphBuilder().addInputs("in").setInputTypes(IMAGE)
        .addLayer("conv", new ConvolutionLayer.Builder(2, 2).nOut(2).build(), "in")
        .addVertex("reshape", new ReshapeVertex('f', new int[] {-1, 4, 6}, null), "conv").setOutputs("reshape")
        .validateOutputLayerConfig(false).build())).input(2, 5, 4).upTo(Case.Depth.OUTPUT);
    stack("composite_reconstruction", ROW, new VariationalAutoencoder.Builder().nOut(2).encoderLayerSizes(3)
        .decoderLayerSizes(2).reconstructionDistribution(new CompositeReconstructionDistribution.Builder()
            .addDistribution(2, new GaussianReconstructionDistribution(Activation.TANH))
            .addDistribution(1, new BernoulliReconstructionDistribution()).build()).build(), output());
    stack("minimize_false", defaults().minimize(false), ROW, dense(4), output());
    stack("multiplied_weight_noise", defaults().weightNoise(new WeightNoise(new UniformDistribution(0.8, 1.2), false)),
        ROW, dense(4), output()).upTo(Case.Depth.SCORE);
    // DL4J adds the noise of biases in inference too, so it is made too small to show.
    stack("bias_noise", defaults().weightNoise(new WeightNoise(new UniformDistribution(0, 1e-12), true, true)), ROW,
        dense(4), output()).upTo(Case.Depth.SCORE);
    stack("unsupported_prelu_activation", ROW, dense(4), new ActivationLayer(new ActivationPReLU(Nd4j.ones(4).mul(0.2), null)), output());
  }
}
