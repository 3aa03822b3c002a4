import java.io.IOException;
import java.util.List;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** LearnedSelfAttentionLayer, which DL4J has been unable to run since M1. Takes the archive to write. */
public final class Main {
  public static void main(String[] args) throws IOException {
    Nd4j.setDefaultDataTypes(DataType.DOUBLE, DataType.DOUBLE);
    Recorder.write(args[0], List.of(
        of("learned_self_attention",
            new LearnedSelfAttentionLayer.Builder().nOut(4).nHeads(2).nQueries(3).projectInput(true).build()),
        of("learned_self_attention_unprojected",
            new LearnedSelfAttentionLayer.Builder().nIn(2).nOut(2).nHeads(1).nQueries(3).projectInput(false).build())), null);
  }

  private static Case of(String name, Layer layer) {
    return new Case(name, () -> new Network(
        new NeuralNetConfiguration.Builder().seed(1).dataType(DataType.DOUBLE).activation(Activation.TANH).list()
            .layer(layer).layer(new RnnOutputLayer.Builder(LossFunction.MSE).nOut(2).build())
            .setInputType(InputType.recurrent(2, 5)).build()))
        .input(2, 5).upTo(Case.Depth.TRUE_GRADIENT);
  }
}
