import java.util.Random;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.convolutional.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Draws layers that suit an input. */
final class RandomLayers {
  private final Random random;

  RandomLayers(Random random) {
    this.random = random;
  }

  @SafeVarargs
  final <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  int upTo(int max) {
    return 1 + random.nextInt(max);
  }

  Layer hidden(InputType input) {
    if (random.nextInt(4) == 0) {
      return anywhere(input);
    }
    return switch (input.getType()) {
      case RNN -> onSequences();
      case CNN -> onImages();
      case CNN3D -> onVolumes();
      default -> random.nextInt(3) == 0 ? new BatchNormalization.Builder().build() : dense();
    };
  }

  /** Layers whose treatment of masked steps is DL4J's. */
  Layer masked() {
    return any(this::recurrent, this::recurrent, this::dense, () -> new Bidirectional(recurrent()),
        () -> new ActivationLayer(Activation.ELU));
  }

  Layer last(InputType input) {
    Activation squash = oneOf(Activation.SOFTMAX, Activation.SIGMOID, Activation.IDENTITY);
    Supplier<Layer> rows = () -> new OutputLayer.Builder(LossFunction.MSE).activation(squash).nOut(2).build();
    return switch (input.getType()) {
      case RNN -> any(() -> new RnnOutputLayer.Builder(LossFunction.MSE).activation(squash).nOut(2).build(),
          () -> new RnnLossLayer.Builder(LossFunction.MSE).activation(squash).build());
      case CNN -> any(rows, rows, () -> new CnnLossLayer.Builder(LossFunction.MSE).activation(squash).build());
      default -> rows.get();
    };
  }

  @SafeVarargs
  private Layer any(Supplier<Layer>... makers) {
    return oneOf(makers).get();
  }

  private Activation activation() {
    return oneOf(Activation.TANH, Activation.RELU, Activation.SOFTMAX, Activation.SOFTMAX, Activation.ELU,
        Activation.HARDSIGMOID, Activation.LEAKYRELU, Activation.SOFTSIGN, Activation.SWISH, Activation.IDENTITY);
  }

  private ConvolutionMode mode() {
    return oneOf(ConvolutionMode.Same, ConvolutionMode.Truncate);
  }

  private Layer dense() {
    return new DenseLayer.Builder().nOut(upTo(4)).activation(activation()).hasBias(random.nextBoolean()).build();
  }

  private Layer anywhere(InputType input) {
    // On images, what DL4J's softmax gives depends on how the layer before has laid out its memory.
    Activation activation = input.getType() == InputType.Type.CNN ? Activation.ELU : activation();
    return any(() -> new ActivationLayer(activation), () -> new DropoutLayer.Builder(0.5).build(), () -> prelu(input));
  }

  private Layer prelu(InputType input) {
    long[] shape = input.getShape();
    long[] shared = java.util.stream.LongStream.rangeClosed(1, shape.length).filter(axis -> random.nextInt(3) > 0).toArray();
    PReLULayer.Builder builder = new PReLULayer.Builder().inputShape(shape);
    return (shared.length > 0 ? builder.sharedAxes(shared) : builder).build();
  }

  private Layer recurrent() {
    return any(() -> new LSTM.Builder().nOut(upTo(3)).activation(activation()).build(),
        () -> new GravesLSTM.Builder().nOut(upTo(3)).build(),
        () -> new SimpleRnn.Builder().nOut(upTo(3)).activation(activation()).build());
  }

  private Layer globalPooling() {
    return new GlobalPoolingLayer.Builder(oneOf(PoolingType.values())).pnorm(2).build();
  }

  /** BatchNormalization is left out: on a sequence, DL4J takes the examples for the channels. */
  private Layer onSequences() {
    Supplier<Layer> convolution = () -> new Convolution1DLayer.Builder(upTo(3), upTo(2), upTo(2) - 1).nOut(upTo(3))
        .convolutionMode(mode()).activation(activation()).build();
    return any(this::recurrent, this::dense, this::globalPooling, convolution, convolution,
        () -> new Bidirectional(oneOf(Bidirectional.Mode.values()), recurrent()),
        () -> new LastTimeStep(recurrent()),
        () -> new Subsampling1DLayer.Builder(pooling(), 1 + upTo(2), upTo(2)).convolutionMode(mode()).build(),
        () -> new LocallyConnected1D.Builder().kernelSize(upTo(2)).nOut(upTo(3)).convolutionMode(mode())
            .activation(activation()).build(),
        () -> new Upsampling1D.Builder(2).build(),
        () -> new ZeroPadding1DLayer(upTo(2), upTo(2) - 1),
        () -> new Cropping1D(1, upTo(2) - 1));
  }

  private SubsamplingLayer.PoolingType pooling() {
    return oneOf(SubsamplingLayer.PoolingType.MAX, SubsamplingLayer.PoolingType.AVG, SubsamplingLayer.PoolingType.AVG);
  }

  private Layer onImages() {
    Supplier<Layer> convolution = () -> new ConvolutionLayer.Builder(upTo(3), upTo(3)).stride(upTo(2), upTo(2))
        .dilation(upTo(2), 1).nOut(upTo(3)).convolutionMode(mode()).activation(activation()).build();
    return any(convolution, convolution, this::dense, this::globalPooling,
        () -> new SubsamplingLayer.Builder(pooling()).kernelSize(1 + upTo(2), 1 + upTo(2)).stride(upTo(2), upTo(2))
            .convolutionMode(ConvolutionMode.Same).build(),
        () -> new SubsamplingLayer.Builder(pooling()).kernelSize(2, 3).stride(upTo(2), 1).padding(upTo(2) - 1, 1).build(),
        () -> new Deconvolution2D.Builder(2, upTo(3)).stride(upTo(2), 1).nOut(upTo(3)).convolutionMode(mode())
            .activation(activation()).build(),
        () -> new DepthwiseConvolution2D.Builder(2, upTo(2)).depthMultiplier(upTo(2)).convolutionMode(mode())
            .activation(activation()).build(),
        () -> new SeparableConvolution2D.Builder(upTo(2), 2).depthMultiplier(upTo(2)).nOut(upTo(3))
            .convolutionMode(mode()).activation(activation()).build(),
        () -> new LocallyConnected2D.Builder().kernelSize(2, 2).nOut(upTo(2)).convolutionMode(mode())
            .activation(activation()).build(),
        () -> new BatchNormalization.Builder().build(),
        () -> new LocalResponseNormalization.Builder().n(3).alpha(0.3).build(),
        () -> new SpaceToDepthLayer.Builder(2).build(),
        () -> new Upsampling2D.Builder(2).build(),
        () -> new ZeroPaddingLayer.Builder(1, 0, upTo(2), 1).build(),
        () -> new Cropping2D(0, 1, 1, 0));
  }

  private Layer onVolumes() {
    return any(this::dense, this::globalPooling,
        () -> new Convolution3D.Builder(2, upTo(2), 2).nOut(upTo(3)).dataFormat(Convolution3D.DataFormat.NCDHW)
            .convolutionMode(mode()).activation(activation()).build(),
        () -> new Subsampling3DLayer.Builder(oneOf(Subsampling3DLayer.PoolingType.values())).kernelSize(2, 2, 2)
            .stride(1, upTo(2), 1).convolutionMode(mode()).build(),
        () -> new ZeroPadding3DLayer.Builder(1, 0, 0, 1, 1, 0).build());
  }
}
