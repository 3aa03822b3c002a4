import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.constraint.MaxNormConstraint;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.graph.rnn.LastTimeStepVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.conf.layers.variational.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;
import org.nd4j.linalg.schedule.*;

/**
 * Float32 models that every release from 1.0.0-alpha on can build, to cover the older file formats. Takes the archive to
 * write and, to go on from an older release's models, the archive that that release wrote.
 */
public final class Main {
  public static void main(String[] args) throws IOException {
    Recorder.write(args[0], List.of(
        new Case("perceptron", Main::perceptron).input(3).labels(Values.CLASSES)
            .normalizer(new NormalizerStandardize()),
        new Case("penalties", Main::penalties).input(3).labels(Values.CLASSES),
        new Case("convolutional", Main::convolutional).input(2, 5, 5).labels(Values.CLASSES),
        new Case("batch_norm", Main::batchNorm).input(3).labels(Values.CLASSES),
        new Case("recurrent", Main::recurrent).input(2, 4).labels(Values.CLASSES),
        // The latest release cannot go on from this one: M1 changed the order of its weights.
        new Case("conv1d", Main::conv1d).input(2, 4).upTo(Case.Depth.OUTPUT),
        new Case("branches", Main::branches).input(2, 4).labels(Values.CLASSES),
        new Case("random", Main::random).input(3).labels(Values.CLASSES).upTo(Case.Depth.SCORE)),
        args.length > 1 ? args[1] : null);
  }

  private static NeuralNetConfiguration.Builder defaults() {
    return new NeuralNetConfiguration.Builder().seed(1).activation(Activation.TANH).updater(new Adam(0.05));
  }

  private static DenseLayer dense(int size) {
    return new DenseLayer.Builder().nOut(size).build();
  }

  private static OutputLayer classifier() {
    return new OutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).nOut(3).build();
  }

  private static Network perceptron() {
    return new Network(defaults()
        .updater(new Nesterovs(new MapSchedule(ScheduleType.ITERATION, Map.of(0, 0.1, 2, 0.05)), 0.8))
        .constrainWeights(new MaxNormConstraint(0.6, 0))
        .list(new DenseLayer.Builder().nOut(4).activation(Activation.LEAKYRELU).build(), classifier())
        .setInputType(InputType.feedForward(3)).build());
  }

  private static Network penalties() {
    return new Network(defaults().updater(new Sgd(0.1)).l1(0.01).l2(0.1).l2Bias(0.05)
        .list(dense(4), new OutputLayer.Builder(new LossMCXENT(Nd4j.create(new double[][] {{0.5, 1, 2}})))
            .activation(Activation.SOFTMAX).nOut(3).build())
        .setInputType(InputType.feedForward(3)).build());
  }

  private static Network convolutional() {
    return new Network(defaults().convolutionMode(ConvolutionMode.Same)
        .list(
            new ConvolutionLayer.Builder(2, 2).nOut(2).build(),
            new ZeroPaddingLayer.Builder(1, 0).build(),
            new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(3, 3).stride(3, 3).build(),
            new Upsampling2D.Builder(2).build(),
            new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 2).stride(2, 2).build(),
            classifier())
        .setInputType(InputType.convolutional(5, 5, 2)).build());
  }

  private static Network batchNorm() {
    return new Network(defaults().updater(new Nesterovs(0.1, 0.9))
        .list(dense(4), new BatchNormalization.Builder().build(), classifier())
        .setInputType(InputType.feedForward(3)).build());
  }

  private static Network recurrent() {
    return new Network(defaults().updater(new RmsProp(0.01))
        .list(
            new GravesLSTM.Builder().nOut(2).build(),
            new Bidirectional(new SimpleRnn.Builder().nOut(2).build()),
            dense(3),
            new RnnOutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).nOut(3).build())
        .setInputType(InputType.recurrent(2)).build());
  }

  private static Network conv1d() {
    return new Network(defaults().convolutionMode(ConvolutionMode.Same)
        .list(
            new Convolution1DLayer.Builder(3).nOut(4).build(),
            new RnnOutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).nOut(3).build())
        .setInputType(InputType.recurrent(2, 4)).build());
  }

  /** Declared depth first and stored breadth first. */
  private static Network branches() {
    return new Network(defaults().graphBuilder().addInputs("in")
        .addLayer("lstm", new LSTM.Builder().nOut(2).build(), "in")
        .addVertex("last", new LastTimeStepVertex("in"), "lstm")
        .addLayer("deep", dense(3), "last")
        .addLayer("deeper", dense(2), "deep")
        .addLayer("shallow", dense(2), "last")
        .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "deeper", "shallow")
        .addLayer("out", classifier(), "sum", "deep")
        .setOutputs("out").setInputTypes(InputType.recurrent(2)).build());
  }

  private static Network random() {
    return new Network(defaults()
        .list(
            new VariationalAutoencoder.Builder().encoderLayerSizes(3).decoderLayerSizes(2).nOut(2)
                .reconstructionDistribution(new GaussianReconstructionDistribution()).build(),
            new DenseLayer.Builder().nOut(3).dropOut(0.8).build(),
            classifier())
        .setInputType(InputType.feedForward(3)).build());
  }
}
