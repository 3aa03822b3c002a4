import java.util.List;
import org.deeplearning4j.nn.conf.distribution.NormalDistribution;
import org.deeplearning4j.nn.conf.dropout.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.variational.*;
import org.deeplearning4j.nn.conf.weightnoise.*;
import org.nd4j.linalg.activations.*;
import org.nd4j.linalg.activations.impl.*;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.*;

/** Layers, activations and losses on rows of features. */
final class FlatCases extends Catalogue {
  private static final InputType ROW = InputType.feedForward(3);

  static void add() {
    layers();
    randomLayers();
    activations();
    losses();
  }

  private static void layers() {
    stack("dense", ROW, dense(4), output());
    stack("dense_float32", defaults().dataType(DataType.FLOAT).updater(new Adam(0.05)), ROW, dense(4), output());
    stack("dense_float16", defaults().dataType(DataType.HALF), ROW, dense(4), output()).upTo(Case.Depth.OUTPUT);
    stack("dense_no_bias", ROW, new DenseLayer.Builder().nOut(4).hasBias(false).build(),
        new OutputLayer.Builder(LossFunction.MSE).activation(Activation.TANH).nOut(2).hasBias(false).build());
    stack("dense_layer_norm", ROW, new DenseLayer.Builder().nOut(4).hasLayerNorm(true).build(), output());
    stack("no_loss", ROW, dense(4), dense(2)).upTo(Case.Depth.OUTPUT);
    stack("activation_layer", ROW, dense(4), new ActivationLayer(Activation.SIGMOID), output());
    stack("loss_layer", ROW, dense(3),
        new LossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).build()).labels(Values.CLASSES);
    stack("elementwise_multiplication", ROW, dense(3),
        new ElementWiseMultiplicationLayer.Builder().nIn(3).nOut(3).build(), output());
    stack("prelu", ROW, dense(4), new PReLULayer.Builder().inputShape(4).build(), output());
    for (boolean bias : List.of(false, true)) {
      add(bias ? "embedding_bias" : "embedding", () -> new Network(defaults()
          .list(new EmbeddingLayer.Builder().nOut(3).hasBias(bias).activation(Activation.TANH).build(), output())
          .setInputType(InputType.feedForward(4)).build())).input(1).features(Values.INDICES);
    }
    stack("batch_norm", defaults().updater(new Adam(0.05)).l2(0.01), ROW,
        dense(4), new BatchNormalization.Builder().build(), output());
    stack("batch_norm_variance", ROW,
        dense(4), new BatchNormalization.Builder().useLogStd(false).decay(0.7).eps(1e-3).build(), output());
    stack("batch_norm_locked", ROW, dense(4), new BatchNormalization.Builder().lockGammaBeta(true).build(), output());
    stack("frozen", defaults().updater(new Adam(0.05)).l2(0.1), ROW, new FrozenLayer(dense(4)), dense(3), output());
    stack("frozen_with_backprop", defaults().updater(new Adam(0.05)), ROW,
        dense(3), new FrozenLayerWithBackprop(dense(4)), output());
    stack("frozen_batch_norm", ROW, new FrozenLayer(new BatchNormalization.Builder().build()), dense(3), output());
    stack("center_loss", ROW, dense(2), new CenterLossOutputLayer.Builder(LossFunction.MCXENT).lambda(0.3)
        .activation(Activation.SOFTMAX).nOut(3).build()).labels(Values.CLASSES).upTo(Case.Depth.SCORE);
    stack("autoencoder", defaults().updater(new Adam(0.05)).l2(0.1), ROW,
        new AutoEncoder.Builder().nOut(2).corruptionLevel(0.2).build(), output());
    for (ReconstructionDistribution distribution : List.of(new GaussianReconstructionDistribution(),
        new BernoulliReconstructionDistribution(), new ExponentialReconstructionDistribution())) {
      stack("vae_" + lower(distribution.getClass().getSimpleName().replace("ReconstructionDistribution", "")),
          defaults().updater(new Adam(0.05)).l2(0.1), ROW,
          new VariationalAutoencoder.Builder().encoderLayerSizes(3, 2).decoderLayerSizes(2).nOut(2)
              .pzxActivationFunction(Activation.SOFTSIGN).reconstructionDistribution(distribution).build(),
          output());
    }
  }

  private static void randomLayers() {
    for (IDropout noise : List.of(
        new Dropout(0.8), new AlphaDropout(0.8), new GaussianDropout(0.2), new GaussianNoise(0.2))) {
      stack(lower(noise.getClass().getSimpleName()), ROW, new DenseLayer.Builder().nOut(3).dropOut(noise).build(),
          new DropoutLayer.Builder(noise).build(), output()).upTo(Case.Depth.SCORE);
    }
    for (IWeightNoise noise : List.of(new DropConnect(0.8), new WeightNoise(new NormalDistribution(0, 0.1)))) {
      stack(lower(noise.getClass().getSimpleName()), defaults().weightNoise(noise), ROW, dense(3), output())
          .upTo(Case.Depth.SCORE);
    }
  }

  private static void activations() {
    for (Activation kind : Activation.values()) {
      activation(lower(kind), kind.getActivationFunction())
          .upTo(kind == Activation.RRELU ? Case.Depth.SCORE : Case.Depth.TRAINING);
    }
    activation("leakyrelu_alpha", new ActivationLReLU(0.3));
    activation("elu_alpha", new ActivationELU(0.5)).upTo(Case.Depth.TRUE_GRADIENT);
    activation("thresholdedrelu_theta", new ActivationThresholdedReLU(0.2));
    activation("relu_slope", new ActivationReLU(null, null, 0.2));
    activation("relu_bounded", new ActivationReLU(0.6, 0.1, 0.2)).upTo(Case.Depth.TRUE_GRADIENT);
  }

  private static Case activation(String name, IActivation function) {
    return stack("activation_" + name, ROW, new DenseLayer.Builder().nOut(5).activation(function).build(), output());
  }

  private static void losses() {
    INDArray weights = Nd4j.createFromArray(new double[][] {{0.5, 1, 2}});
    double[][] perExample = {{1}, {0}, {1}};
    double[][] perOutput = {{1, 0, 1}, {0, 1, 1}, {1, 1, 0}};
    loss("mcxent", new LossMCXENT(), Activation.SOFTMAX, Values.CLASSES);
    loss("mcxent_sigmoid", new LossMCXENT(), Activation.SIGMOID, Values.CLASSES);
    loss("mcxent_weighted", new LossMCXENT(weights), Activation.SOFTMAX, Values.CLASSES);
    loss("mcxent_masked", new LossMCXENT(), Activation.SOFTMAX, Values.CLASSES).labelsMask(perExample);
    loss("mcxent_unnormalized", new LossMCXENT(), Activation.SOFTMAX, Values.POSITIVE).upTo(Case.Depth.TRUE_GRADIENT);
    loss("sparse_mcxent", new LossSparseMCXENT(), Activation.SOFTMAX, Values.INDICES).labelColumns(1);
    loss("negative_log_likelihood", new LossNegativeLogLikelihood(), Activation.SOFTMAX, Values.CLASSES);
    loss("xent", new LossBinaryXENT(), Activation.SIGMOID, Values.BINARY);
    loss("xent_clipped", new LossBinaryXENT(0.4), Activation.SIGMOID, Values.BINARY).upTo(Case.Depth.TRUE_GRADIENT);
    loss("xent_softmax", new LossBinaryXENT(), Activation.SOFTMAX, Values.CLASSES).upTo(Case.Depth.TRUE_GRADIENT);
    loss("xent_weighted", new LossBinaryXENT(weights), Activation.SIGMOID, Values.BINARY).labelsMask(perOutput);
    loss("mse", new LossMSE(), Activation.TANH, Values.REAL);
    loss("mse_weighted", new LossMSE(weights), Activation.IDENTITY, Values.REAL).labelsMask(perOutput);
    loss("l2", new LossL2(), Activation.IDENTITY, Values.REAL);
    loss("l1", new LossL1(weights), Activation.IDENTITY, Values.REAL);
    loss("mae", new LossMAE(), Activation.IDENTITY, Values.REAL);
    loss("mape", new LossMAPE(), Activation.SIGMOID, Values.POSITIVE);
    loss("msle", new LossMSLE(), Activation.SIGMOID, Values.POSITIVE);
    loss("kld", new LossKLD(), Activation.SOFTMAX, Values.POSITIVE);
    loss("poisson", new LossPoisson(), Activation.SOFTPLUS, Values.INDICES);
    loss("cosine_proximity", new LossCosineProximity(), Activation.TANH, Values.REAL);
    loss("hinge", new LossHinge(), Activation.IDENTITY, Values.SIGNS);
    loss("squared_hinge", new LossSquaredHinge(), Activation.IDENTITY, Values.SIGNS);
    loss("wasserstein", new LossWasserstein(), Activation.IDENTITY, Values.SIGNS);
    loss("multi_label", new LossMultiLabel(), Activation.TANH, Values.BINARY);
    loss("f_measure", new LossFMeasure(2), Activation.SOFTMAX, Values.CLASSES, 2);
    loss("mixture_density", LossMixtureDensity.builder().gaussians(2).labelWidth(2).build(),
        Activation.IDENTITY, Values.REAL, 8).labelColumns(2);
  }

  private static Case loss(String name, ILossFunction loss, Activation activation, Values labels) {
    return loss(name, loss, activation, labels, 3);
  }

  private static Case loss(String name, ILossFunction loss, Activation activation, Values labels, int size) {
    return stack("loss_" + name, ROW, new OutputLayer.Builder(loss).activation(activation).nOut(size).build())
        .labels(labels);
  }
}
