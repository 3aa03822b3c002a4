import static org.deeplearning4j.nn.conf.ConvolutionMode.*;
import static org.deeplearning4j.nn.conf.layers.Convolution3D.DataFormat.*;

import java.util.List;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.dropout.SpatialDropout;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.convolutional.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Layers on images and volumes. Each sits behind a convolution, whose gradient shows what the layer passes back. */
final class ImageCases extends Catalogue {
  private static final InputType IMAGE = InputType.convolutional(5, 4, 2);
  private static final InputType VOLUME = InputType.convolutional3D(NCDHW, 3, 4, 2, 1);

  static void add() {
    convolutions();
    otherLayers();
    volumes();
    channelsLast();
  }

  private static void convolutions() {
    image("conv2d", new ConvolutionLayer.Builder(3, 2).stride(2, 1).padding(1, 0).nOut(3).build());
    image("conv2d_same", new ConvolutionLayer.Builder(2, 3).stride(2, 2).convolutionMode(Same).nOut(2).build());
    image("conv2d_dilated",
        new ConvolutionLayer.Builder(2, 2).dilation(3, 2).convolutionMode(Strict).hasBias(false).nOut(2).build());
    image("deconv2d", new Deconvolution2D.Builder(3, 2).stride(2, 1).padding(1, 0).nOut(1).build());
    image("deconv2d_same", new Deconvolution2D.Builder(3, 3).stride(2, 1).convolutionMode(Same).nOut(1).build());
    image("depthwise", new DepthwiseConvolution2D.Builder(3, 2).stride(2, 2).depthMultiplier(3).build());
    image("separable", new SeparableConvolution2D.Builder(3, 2).stride(2, 1).depthMultiplier(2).nOut(3).build());
    // Layers built on SameDiff give twice the gradient, for their parameters and for their input.
    for (ConvolutionMode mode : List.of(Truncate, Same)) {
      stack("locally_connected2d_" + lower(mode), InputType.convolutional(3, 3, 1), mix(),
          new LocallyConnected2D.Builder().kernelSize(2, 2).convolutionMode(mode).nOut(2).build(), imageLoss())
          .upTo(Case.Depth.TRUE_GRADIENT);
    }
    image("locally_connected2d_oblong",
        new LocallyConnected2D.Builder().kernelSize(3, 2).stride(1, 2).convolutionMode(Truncate).nOut(1).build())
        .upTo(Case.Depth.TRUE_GRADIENT);
    stack("locally_connected2d_adam", defaults().updater(new Adam(0.05)).l2(0.1), IMAGE,
        new LocallyConnected2D.Builder().kernelSize(3, 3).convolutionMode(Truncate).nOut(2).build(), output());
    stack("lenet", defaults().updater(new Adam(0.05)).l2(0.01), InputType.convolutionalFlat(5, 4, 1),
        new ConvolutionLayer.Builder(2, 2).nOut(2).activation(Activation.RELU).build(),
        new SubsamplingLayer.Builder(PoolingType.MAX).build(), dense(3), output());
    add("lenet_on_rows", () -> new Network(defaults().list(mix(), output())
        .setInputType(InputType.convolutionalFlat(3, 2, 2)).build())).input(12);
  }

  private static void otherLayers() {
    for (PoolingType type : List.of(PoolingType.MAX, PoolingType.AVG, PoolingType.PNORM)) {
      image("pool2d_" + lower(type),
          new SubsamplingLayer.Builder(type).kernelSize(3, 2).stride(2, 1).padding(1, 1).pnorm(3).build());
      image("pool2d_same_" + lower(type),
          new SubsamplingLayer.Builder(type).kernelSize(2, 3).convolutionMode(Same).pnorm(2).build());
    }
    SubsamplingLayer.Builder countingPadding = new SubsamplingLayer.Builder(PoolingType.AVG).padding(1, 1);
    countingPadding.avgPoolIncludePadInDivisor(true);
    image("pool2d_avg_counting_padding", countingPadding.kernelSize(3, 3).build());
    image("pool2d_dilated", new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 2).dilation(2, 2).build());
    for (PoolingType type : PoolingType.values()) {
      stack("global_pool2d_" + lower(type), IMAGE, mix(), new GlobalPoolingLayer.Builder(type).pnorm(3).build(),
          output());
    }
    image("global_pool2d_keeping_axes", new GlobalPoolingLayer.Builder().collapseDimensions(false).build());
    image("upsampling2d", new Upsampling2D.Builder().size(new int[] {1, 2}).build());
    image("zero_padding2d", new ZeroPaddingLayer.Builder(1, 0, 0, 2).build());
    image("cropping2d", new Cropping2D(1, 2, 0, 1));
    stack("space_to_depth", InputType.convolutional(4, 2, 1), mix(), new SpaceToDepthLayer.Builder(2).build(),
        imageLoss());
    image("batch_norm2d", new BatchNormalization.Builder().build());
    stack("lrn", InputType.convolutional(2, 2, 1), new ConvolutionLayer.Builder(1, 1).nOut(6).build(),
        new LocalResponseNormalization.Builder().n(3).k(1.5).alpha(0.4).beta(0.6).build(), imageLoss())
        .upTo(Case.Depth.TRUE_GRADIENT);
    image("prelu2d", new PReLULayer.Builder().inputShape(2, 5, 4).build());
    image("prelu2d_shared", new PReLULayer.Builder().inputShape(2, 5, 4).sharedAxes(2, 3).build());
    image("spatial_dropout", new DropoutLayer.Builder(new SpatialDropout(0.8)).build()).upTo(Case.Depth.SCORE);
    stack("cnn_loss_softmax", InputType.convolutional(2, 3, 1), mix(),
        new CnnLossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).build()).labels(Values.CLASSES);
  }

  private static void volumes() {
    volume("conv3d", new Convolution3D.Builder(2, 3, 1).stride(1, 1, 2).dataFormat(NCDHW)
        .convolutionMode(Truncate).nOut(2).build());
    volume("conv3d_same", new Convolution3D.Builder(2, 2, 2).stride(2, 2, 1).dataFormat(NCDHW)
        .convolutionMode(Same).nOut(1).build());
    volume("deconv3d", new Deconvolution3D.Builder().kernelSize(2, 1, 2).dataFormat(NCDHW)
        .convolutionMode(Truncate).nOut(3).build());
    for (PoolingType type : List.of(PoolingType.MAX, PoolingType.AVG)) {
      volume("pool3d_" + lower(type), new Subsampling3DLayer.Builder(type).kernelSize(2, 3, 2).stride(2, 2, 1)
          .convolutionMode(Same).build());
    }
    volume("upsampling3d", new Upsampling3D.Builder().size(new int[] {1, 1, 2}).build());
    volume("zero_padding3d", new ZeroPadding3DLayer.Builder(1, 0, 0, 0, 0, 1).build());
    volume("cropping3d", new Cropping3D(1, 0, 1, 2, 0, 1));
    stack("conv3d_flattened", VOLUME, mix3d(), output()).upTo(Case.Depth.TRUE_GRADIENT);
    stack("global_pool3d", VOLUME, mix3d(), new GlobalPoolingLayer(PoolingType.AVG), output());
  }

  private static void channelsLast() {
    add("nhwc", () -> new Network(defaults()
        .list(new ConvolutionLayer.Builder(2, 2).nOut(3).dataFormat(CNN2DFormat.NHWC).build(),
            new BatchNormalization.Builder().build(), new ZeroPaddingLayer.Builder(0, 1).build(),
            new SubsamplingLayer.Builder(PoolingType.MAX).build(), output())
        .setInputType(InputType.convolutional(5, 4, 2, CNN2DFormat.NHWC)).build())).input(5, 4, 2);
    add("nhwc_global_pool", () -> new Network(defaults()
        .list(new ConvolutionLayer.Builder(2, 2).nOut(3).dataFormat(CNN2DFormat.NHWC).build(),
            new GlobalPoolingLayer(PoolingType.AVG), output())
        .setInputType(InputType.convolutional(5, 4, 2, CNN2DFormat.NHWC)).build())).input(5, 4, 2);
    add("ndhwc", () -> new Network(defaults()
        .list(new Convolution3D.Builder(2, 2, 1).dataFormat(NDHWC).convolutionMode(Truncate).nOut(2).build(), output())
        .setInputType(InputType.convolutional3D(NDHWC, 3, 2, 2, 3)).build())).input(3, 2, 2, 3);
  }

  private static Case image(String name, Layer layer) {
    return stack(name, IMAGE, mix(), layer, imageLoss());
  }

  private static Case volume(String name, Layer layer) {
    return stack(name, VOLUME, mix3d(), layer,
        new Cnn3DLossLayer.Builder(NCDHW).lossFunction(LossFunction.MSE).activation(Activation.IDENTITY).build());
  }

  private static Layer mix() {
    return new ConvolutionLayer.Builder(1, 1).nOut(2).build();
  }

  private static Layer mix3d() {
    return new Convolution3D.Builder(1, 1, 1).dataFormat(NCDHW).nOut(2).build();
  }

  private static Layer imageLoss() {
    return new CnnLossLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).build();
  }
}
