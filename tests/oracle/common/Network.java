import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;

/** DL4J's two kinds of network behind one interface. Every call copies its batch, since layers write to inputs. */
final class Network {
  final Model model;

  Network(MultiLayerConfiguration config) {
    model = new MultiLayerNetwork(config);
    model.init();
  }

  Network(ComputationGraphConfiguration config) {
    model = new ComputationGraph(config);
    model.init();
  }

  Network(ComputationGraph graph) {
    model = graph;
  }

  /** Opens a saved network of the same kind as another. */
  Network(Network like, InputStream saved) throws IOException {
    model = like.model instanceof ComputationGraph
        ? ModelSerializer.restoreComputationGraph(saved)
        : ModelSerializer.restoreMultiLayerNetwork(saved);
  }

  INDArray[] output(MultiDataSet batch) {
    MultiDataSet copy = copy(batch);
    if (model instanceof ComputationGraph graph) {
      graph.setLayerMaskArrays(copy.getFeaturesMaskArrays(), null);
      INDArray[] outputs = graph.output(false, copy.getFeatures());
      graph.clearLayerMaskArrays();
      return outputs;
    }
    INDArray output = stack().output(copy.getFeatures(0), false, copy.getFeaturesMaskArray(0), null);
    return new INDArray[] {output.rank() == 1 ? output.reshape(-1, 1) : output};
  }

  double score(MultiDataSet batch, boolean training) {
    return model instanceof ComputationGraph graph
        ? graph.score(copy(batch), training)
        : stack().score(single(batch), training);
  }

  /** Summed over the examples and without penalties, as backpropagation leaves it. */
  INDArray gradient(MultiDataSet batch) {
    MultiDataSet copy = copy(batch);
    if (model instanceof ComputationGraph graph) {
      graph.setInputs(copy.getFeatures());
      graph.setLabels(copy.getLabels());
      graph.setLayerMaskArrays(copy.getFeaturesMaskArrays(), copy.getLabelsMaskArrays());
      graph.computeGradientAndScore();
      graph.clearLayerMaskArrays();
    } else {
      stack().setInput(copy.getFeatures(0));
      stack().setLabels(copy.getLabels(0));
      stack().setLayerMaskArrays(copy.getFeaturesMaskArray(0), copy.getLabelsMaskArray(0));
      stack().computeGradientAndScore();
      stack().clearLayerMaskArrays();
    }
    return model.getGradientsViewArray().dup();
  }

  /** Trains for one epoch of this one batch. Returns a score per iteration: truncated BPTT makes several. */
  List<Double> fitEpoch(MultiDataSet batch) {
    List<Double> scores = new ArrayList<>();
    model.setListeners(new BaseTrainingListener() {
      @Override
      public void iterationDone(Model trained, int iteration, int epoch) {
        scores.add(trained.score());
      }
    });
    if (model instanceof ComputationGraph graph) {
      graph.fit(copy(batch));
      graph.incrementEpochCount();
    } else {
      stack().fit(single(batch));
      stack().incrementEpochCount();
    }
    return scores;
  }

  /** Null when no updater keeps state. */
  INDArray updaterState() {
    return (model instanceof ComputationGraph graph ? graph.getUpdater() : stack().getUpdater()).getStateViewArray();
  }

  static DataSet single(MultiDataSet batch) {
    MultiDataSet copy = copy(batch);
    return new DataSet(
        copy.getFeatures(0), copy.getLabels(0), copy.getFeaturesMaskArray(0), copy.getLabelsMaskArray(0));
  }

  static MultiDataSet copy(MultiDataSet batch) {
    return new MultiDataSet(
        copy(batch.getFeatures()), copy(batch.getLabels()),
        copy(batch.getFeaturesMaskArrays()), copy(batch.getLabelsMaskArrays()));
  }

  private static INDArray[] copy(INDArray[] arrays) {
    return arrays == null
        ? null
        : java.util.Arrays.stream(arrays).map(array -> array == null ? null : array.dup()).toArray(INDArray[]::new);
  }

  private MultiLayerNetwork stack() {
    return (MultiLayerNetwork) model;
  }
}
