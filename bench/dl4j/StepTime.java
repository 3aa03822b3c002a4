import java.util.Arrays;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Prints the median time of DL4J's training step (forward, backward, Adam; float32). The script `compare` runs it. */
public final class StepTime {
  private static final double WARM_UP_SECONDS = 4;
  private static final int STEPS = 31;

  public static void main(String[] names) {
    for (String name : names) {
      double milliseconds = switch (name) {
        case "mlp" -> time(128, InputType.feedForward(784), dense(512), dense(256), classifier());
        case "lenet" -> time(64, InputType.convolutional(28, 28, 1),
            convolution(20), maxPool(), convolution(50), maxPool(), dense(500), classifier());
        case "lstm" -> time(32, InputType.recurrent(77, 50), lstm(), lstm(),
            new RnnOutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).nOut(77).build());
        default -> throw new IllegalArgumentException("unknown network " + name + ": use mlp, lenet or lstm");
      };
      System.out.printf("{\"network\": \"%s\", \"step_ms\": %.3f}%n", name, milliseconds);
    }
  }

  private static double time(int batchSize, InputType type, Layer... layers) {
    MultiLayerNetwork net = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
        .seed(1).activation(Activation.RELU).updater(new Adam(0.001)).list(layers).setInputType(type).build());
    net.init();
    long[] shape = type.getShape(true);
    shape[0] = batchSize;
    INDArray features = Nd4j.randn(shape);
    INDArray scores = Nd4j.rand(net.output(features).shape());
    INDArray oneHot = scores.eq(scores.max(true, 1).broadcast(scores.shape())).castTo(scores.dataType());
    DataSet batch = new DataSet(features, oneHot);

    for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_SECONDS * 1e9; ) {
      net.fit(batch);
    }
    double[] times = new double[STEPS];
    for (int step = 0; step < STEPS; step++) {
      long start = System.nanoTime();
      net.fit(batch);
      times[step] = (System.nanoTime() - start) / 1e6;
    }
    Arrays.sort(times);
    return times[STEPS / 2];
  }

  private static Layer dense(int size) {
    return new DenseLayer.Builder().nOut(size).build();
  }

  private static Layer convolution(int channels) {
    return new ConvolutionLayer.Builder(5, 5).nOut(channels).build();
  }

  private static Layer maxPool() {
    return new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 2).stride(2, 2).build();
  }

  private static Layer lstm() {
    return new LSTM.Builder().nOut(200).activation(Activation.TANH).build();
  }

  private static Layer classifier() {
    return new OutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).nOut(10).build();
  }
}
