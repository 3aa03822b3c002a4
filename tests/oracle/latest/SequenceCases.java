import static org.deeplearning4j.nn.conf.ConvolutionMode.*;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping1D;
import org.deeplearning4j.nn.conf.layers.misc.RepeatVector;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.conf.layers.util.*;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossSparseMCXENT;

/** Layers on sequences, with and without masks. */
final class SequenceCases extends Catalogue {
  private static final InputType SEQUENCE = InputType.recurrent(2, 5);

  static void add() {
    recurrent();
    wrappers();
    convolutional();
    attention();
    outputs();
    layouts();
  }

  private static void recurrent() {
    Map<String, Supplier<Layer>> cells = new TreeMap<>(Map.of(
        "simple_rnn", SequenceCases::simpleRnn,
        "lstm", () -> lstm(3),
        "graves_lstm", () -> new GravesLSTM.Builder().nOut(2).build(),
        "graves_bidirectional", () -> new GravesBidirectionalLSTM.Builder().nOut(2).build(),
        "bidirectional", () -> new Bidirectional(lstm(2))));
    cells.forEach((name, cell) -> {
      stack(name, defaults().l2(0.01).l1Bias(0.01), SEQUENCE, cell.get(), rnnOutput());
      stack(name + "_padded", SEQUENCE, cell.get(), rnnOutput()).masks(PADDED);
      stack(name + "_gaps", SEQUENCE, cell.get(), rnnOutput()).masks(GAPS).upTo(Case.Depth.TRUE_GRADIENT);
    });
    stack("lstm_other_activations", SEQUENCE, new LSTM.Builder().nOut(2).activation(Activation.SOFTSIGN)
        .gateActivationFunction(Activation.HARDSIGMOID).build(), rnnOutput());
    stack("lstm_stacked", defaults().updater(new Adam(0.05)), SEQUENCE, lstm(2), lstm(2), rnnOutput());

    // With the recurrent layer frozen, DL4J's fault in the backward pass cannot show, and the curves must agree.
    add("truncated_bptt", () -> new Network(defaults().updater(new Adam(0.05))
        .list(new LSTM.Builder().nOut(2).updater(new Sgd(0)).build(), rnnOutput()).setInputType(SEQUENCE)
        .backpropType(BackpropType.TruncatedBPTT).tBPTTLength(2).build())).input(2, 5).masks(PADDED);
  }

  private static void wrappers() {
    for (Bidirectional.Mode mode : Bidirectional.Mode.values()) {
      stack("bidirectional_" + lower(mode), defaults().updater(new Adam(0.05)), SEQUENCE,
          new Bidirectional(mode, simpleRnn()), rnnOutput());
    }
    stack("last_time_step", SEQUENCE, new LastTimeStep(lstm(2)), output());
    stack("last_time_step_padded", SEQUENCE, new LastTimeStep(lstm(2)), output()).featuresMask(PADDED);
    stack("last_time_step_gaps", SEQUENCE, new LastTimeStep(lstm(2)), output()).featuresMask(GAPS)
        .upTo(Case.Depth.TRUE_GRADIENT);
    stack("last_time_step_of_bidirectional", SEQUENCE, new LastTimeStep(new Bidirectional(simpleRnn())), output());
    stack("bidirectional_of_last_time_step", SEQUENCE, new Bidirectional(new LastTimeStep(
        new SimpleRnn.Builder().nOut(2).weightInit(WeightInit.XAVIER).activation(Activation.TANH).updater(new Sgd())
            .biasInit(0).build())), output()).withoutUpdaterState().upTo(Case.Depth.TRUE_GRADIENT);
    stack("time_distributed", SEQUENCE, new TimeDistributed(dense(3)), rnnOutput());
    stack("dense_between_recurrent", SEQUENCE, simpleRnn(), dense(3), simpleRnn(), rnnOutput()).masks(PADDED);
    stack("batch_norm_between_recurrent", SEQUENCE, simpleRnn(), dense(3), new BatchNormalization.Builder().build(),
        rnnOutput());
    stack("recurrent_on_rows", InputType.feedForward(3), dense(2), simpleRnn(), rnnOutput());
    add("embedding_at_each_step", () -> new Network(defaults()
        .list(new EmbeddingLayer.Builder().nIn(4).nOut(2).build(), new SimpleRnn.Builder().nIn(2).nOut(2).build(),
            new RnnOutputLayer.Builder(LossFunction.MSE).activation(Activation.TANH).nIn(2).nOut(2).build())
        .inputPreProcessor(0, new RnnToFeedForwardPreProcessor())
        .inputPreProcessor(1, new FeedForwardToRnnPreProcessor()).build())).input(1, 5).features(Values.INDICES);
    stack("bidirectional_pooled", defaults().updater(new Adam(0.05)), SEQUENCE, new Bidirectional(lstm(2)),
        new GlobalPoolingLayer(PoolingType.AVG), output()).featuresMask(PADDED);
    stack("mask_zero", InputType.recurrent(1, 5), new MaskZeroLayer(lstm(2), 0), rnnOutput())
        .features(Values.INDICES).upTo(Case.Depth.TRUE_GRADIENT);
    stack("mask_layer", SEQUENCE, simpleRnn(), new ActivationLayer(Activation.SIGMOID), new MaskLayer(), rnnOutput())
        .featuresMask(PADDED);
    stack("repeat_vector", InputType.feedForward(3), dense(2),
        new RepeatVector.Builder().repetitionFactor(3).build(), rnnOutput());
    for (PoolingType type : PoolingType.values()) {
      stack("global_pool1d_" + lower(type), SEQUENCE, simpleRnn(),
          new GlobalPoolingLayer.Builder(type).pnorm(3).build(), output()).featuresMask(PADDED);
    }
    for (int[] shape : new int[][] {{5}, {1, 5}}) {
      add("embedding_sequence_rank" + (shape.length + 1), () -> new Network(defaults()
          .list(new EmbeddingSequenceLayer.Builder().nIn(4).nOut(2).inputLength(5).build(),
              new RnnOutputLayer.Builder(LossFunction.MSE).activation(Activation.TANH).nIn(2).nOut(2).build())
          .build())).input(shape).features(Values.INDICES).masks(PADDED);
    }
  }

  private static void convolutional() {
    for (ConvolutionMode mode : List.of(Truncate, Same, Causal)) {
      sequence("conv1d_" + lower(mode), conv1d(mode).stride(2).build());
      sequence("conv1d_dilated_" + lower(mode), conv1d(mode).dilation(2).build());
    }
    stack("conv1d_adam", defaults().updater(new Adam(0.05)), SEQUENCE, conv1d(Same).build(), rnnOutput());
    sequence("conv1d_padding", conv1d(Truncate).padding(1).build());
    stack("conv1d_padded", SEQUENCE, conv1d(Same).build(), conv1d(Truncate).build(),
        new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.AVG).kernelSize(2).stride(1).build(),
        new GlobalPoolingLayer(PoolingType.AVG), output()).featuresMask(PADDED);
    for (ConvolutionMode mode : List.of(Truncate, Same)) {
      sequence("pool1d_" + lower(mode), new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.MAX)
          .kernelSize(2).stride(2).convolutionMode(mode).build());
      sequence("locally_connected1d_" + lower(mode),
          new LocallyConnected1D.Builder().kernelSize(2).stride(2).convolutionMode(mode).nOut(2).build())
          .upTo(Case.Depth.TRUE_GRADIENT);
    }
    sequence("upsampling1d", new Upsampling1D.Builder(2).build());
    sequence("zero_padding1d", new ZeroPadding1DLayer(2, 1));
    sequence("cropping1d", new Cropping1D(1, 2));
  }

  private static void attention() {
    Supplier<Layer> heads = () -> new SelfAttentionLayer.Builder()
        .projectInput(true).nHeads(2).headSize(3).nOut(4).build();
    // Layers built on SameDiff give twice the gradient, for their parameters and for their input.
    stack("self_attention_first", defaults().l2(0.1), SEQUENCE, heads.get(), rnnOutput());
    sequence("self_attention", heads.get()).upTo(Case.Depth.TRUE_GRADIENT);
    sequence("self_attention_padded", heads.get()).masks(PADDED).upTo(Case.Depth.TRUE_GRADIENT);
    sequence("self_attention_unprojected",
        new SelfAttentionLayer.Builder().projectInput(false).nHeads(1).nIn(2).nOut(2).build())
        .upTo(Case.Depth.TRUE_GRADIENT);
  }

  private static void outputs() {
    sequence("rnn_output_features_mask_only", dense(2)).featuresMask(PADDED);
    sequence("rnn_output_labels_mask_only", dense(2)).labelsMask(GAPS);
    stack("rnn_output_softmax", SEQUENCE, simpleRnn(), new RnnOutputLayer.Builder(LossFunction.MCXENT)
        .activation(Activation.SOFTMAX).nOut(3).build()).labels(Values.CLASSES).masks(PADDED);
    stack("rnn_output_sparse", SEQUENCE, simpleRnn(), new RnnOutputLayer.Builder(new LossSparseMCXENT())
        .activation(Activation.SOFTMAX).nOut(3).build()).labels(Values.INDICES).labelColumns(1);
    stack("rnn_loss", SEQUENCE, simpleRnn(), new RnnLossLayer.Builder(LossFunction.MCXENT)
        .activation(Activation.SOFTMAX).build()).labels(Values.CLASSES).masks(PADDED);
  }

  private static void layouts() {
    add("nwc", () -> new Network(defaults()
        .list(new LSTM.Builder().nOut(3).dataFormat(RNNFormat.NWC).build(),
            new RnnOutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nOut(2)
                .dataFormat(RNNFormat.NWC).build())
        .setInputType(InputType.recurrent(2, 5, RNNFormat.NWC)).build())).input(5, 2);
    add("nwc_last_time_step", () -> new Network(defaults()
        .list(new LastTimeStep(new LSTM.Builder().nOut(3).dataFormat(RNNFormat.NWC).build()), output())
        .setInputType(InputType.recurrent(2, 5, RNNFormat.NWC)).build())).input(5, 2);
    add("nwc_conv1d", () -> new Network(defaults()
        .list(conv1d(Same).rnnDataFormat(RNNFormat.NWC).build(),
            new RnnOutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nOut(2)
                .dataFormat(RNNFormat.NWC).build())
        .setInputType(InputType.recurrent(2, 5, RNNFormat.NWC)).build())).input(5, 2).upTo(Case.Depth.TRUE_GRADIENT);
    add("video_dense", () -> new Network(defaults()
        .list(new ConvolutionLayer.Builder(2, 2).nIn(1).nOut(2).build(), new DenseLayer.Builder().nIn(4).nOut(2).build(),
            new RnnOutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nIn(2).nOut(2).build())
        .inputPreProcessor(0, new RnnToCnnPreProcessor(3, 2, 1))
        .inputPreProcessor(1, new CnnToFeedForwardPreProcessor(2, 1, 2))
        .inputPreProcessor(2, new FeedForwardToRnnPreProcessor()).build())).input(6, 4);
    add("video", () -> new Network(defaults()
        .list(new ConvolutionLayer.Builder(2, 2).nIn(1).nOut(2).build(),
            new SimpleRnn.Builder().nIn(4).nOut(2).build(),
            new RnnOutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nIn(2).nOut(2).build())
        .inputPreProcessor(0, new RnnToCnnPreProcessor(3, 2, 1))
        .inputPreProcessor(1, new CnnToRnnPreProcessor(2, 1, 2)).build())).input(6, 4);
  }

  private static Case sequence(String name, Layer layer) {
    return stack(name, SEQUENCE, simpleRnn(), layer, rnnOutput());
  }

  private static Layer simpleRnn() {
    return new SimpleRnn.Builder().nOut(2).build();
  }

  private static Convolution1DLayer.Builder conv1d(ConvolutionMode mode) {
    return new Convolution1DLayer.Builder().kernelSize(2).nOut(3).convolutionMode(mode);
  }
}
