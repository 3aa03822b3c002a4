#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/eval/classification.h"
#include "dl4cpp/eval/regression.h"
#include "dl4cpp/nn/config.h"
#include "dl4cpp/nn/listeners.h"

namespace dl4cpp::nn {

class Cluster;

using NamedTensors = std::map<std::string, nd::Tensor>;

/// Where training stands. All count from 0.
struct Progress {
  void fields(Fields& f);
  bool operator==(const Progress&) const = default;

  int64_t iteration = 0;
  int64_t epoch = 0;
  int64_t batch = 0;  ///< Batches of this epoch that are done.
};

/// A network: a config, its parameters and its updater state. Many threads may call the const methods at once.
///
/// Inputs and labels of any numeric dtype are cast, and results have the network's. A parameter is named by its layer
/// and its own name, as in `dense_1_W`. The flat vectors are copies, in DL4J's order.
class ComputationGraph {
 public:
  /// Draws the parameters from the config's seed.
  explicit ComputationGraph(const GraphConfig& config);
  /// Takes these parameters, as `setParam` would, and draws only the others.
  ComputationGraph(const GraphConfig& config, const NamedTensors& parameters);
  ComputationGraph(ComputationGraph&&) noexcept;
  ComputationGraph& operator=(ComputationGraph&&) noexcept;
  ~ComputationGraph();

  /// An independent network with the same parameters, updater state, progress, preprocessing, accumulation and cluster,
  /// but no listeners.
  ComputationGraph clone() const;
  ComputationGraph convertDataType(nd::DataType dtype) const;

  /// As it was given, with the names that `GraphConfig::named` fills in.
  const GraphConfig& config() const;
  nd::DataType dataType() const;
  const std::vector<LayerInfo>& layers() const;
  std::string summary() const;

  // Inference.

  nd::Tensors output(const nd::Tensors& inputs, const nd::Tensors& masks = {}) const;
  /// Also zeroes what the label masks hide.
  nd::Tensors output(const data::MultiDataSet& batch) const;
  nd::Tensor outputSingle(const nd::Tensor& input, const nd::Tensor& mask = {}) const;
  /// The activations of every input and layer.
  NamedTensors feedForward(const nd::Tensors& inputs, const nd::Tensors& masks = {}, bool training = false) const;

  /// Goes on from the state that the call before left. Takes sequences, or single steps without a time axis.
  nd::Tensors rnnTimeStep(const nd::Tensors& inputs);
  void rnnClearPreviousState();
  /// Named as parameters are, such as `lstm_h`.
  NamedTensors rnnGetPreviousState() const;
  void rnnSetPreviousState(const NamedTensors& state);

  /// The losses over the batch size, plus the penalties. With `training`, as the next step would see it.
  double score(const data::DataSet& batch, bool training = false) const;
  double score(const data::MultiDataSet& batch, bool training = false) const;
  /// The mean over all examples.
  double score(data::DataSetIterator& batches) const;
  double score(data::MultiDataSetIterator& batches) const;
  /// [B]: the loss of each example, with the whole penalty added to each if asked.
  nd::Tensor scoreExamples(const data::DataSet& batch, bool withPenalties = false) const;
  nd::Tensor scoreExamples(const data::MultiDataSet& batch, bool withPenalties = false) const;

  /// Of the first output, over all batches.
  eval::Evaluation evaluate(data::DataSetIterator& batches) const;
  eval::Evaluation evaluate(data::MultiDataSetIterator& batches) const;
  eval::RegressionEvaluation evaluateRegression(data::DataSetIterator& batches) const;
  eval::RegressionEvaluation evaluateRegression(data::MultiDataSetIterator& batches) const;
  /// Adds all batches to an evaluation of any kind, for the output at `index`.
  void doEvaluation(data::DataSetIterator& batches, eval::Evaluator& evaluation) const;
  void doEvaluation(data::MultiDataSetIterator& batches, eval::Evaluator& evaluation, size_t index = 0) const;

  // Training. A score that is not finite throws a NumericError; by then it has spoilt the parameters.

  /// One step, or one for each piece under truncated BPTT.
  void fit(const data::DataSet& batch);
  void fit(const data::MultiDataSet& batch);
  /// Goes on from `progress()` until `epochs` more epochs have ended.
  void fit(data::DataSetIterator& batches, int64_t epochs = 1);
  void fit(data::MultiDataSetIterator& batches, int64_t epochs = 1);
  /// For a listener: makes `fit` return once the batch is done. The next `fit` takes up the epoch from there.
  void stopFitting();

  /// Makes a step work through its batch in this many pieces, one after another, which takes less memory.
  void setAccumulation(int64_t pieces);
  /// Gives every rank the parameters, updater state and progress of rank 0. From then on, each passes its share of a
  /// batch to `fit` and `pretrain`, and its share of the data to `score`, `evaluate` and `evaluateRegression` of an
  /// iterator, and gets the result for the whole. All ranks must make these calls, in one order.
  void distribute(Cluster& cluster);

  /// Trains one layer such as an autoencoder on its own loss, or each that can be in turn. Labels are not used.
  void pretrainLayer(const std::string& layer, const data::DataSet& batch);
  void pretrainLayer(const std::string& layer, const data::MultiDataSet& batch);
  void pretrainLayer(const std::string& layer, data::DataSetIterator& batches, int64_t epochs = 1);
  void pretrainLayer(const std::string& layer, data::MultiDataSetIterator& batches, int64_t epochs = 1);
  void pretrain(data::DataSetIterator& batches, int64_t epochs = 1);
  void pretrain(data::MultiDataSetIterator& batches, int64_t epochs = 1);

  /// Of the last step or `computeGradientAndScore`.
  double score() const;
  const Progress& progress() const;
  void setProgress(const Progress& progress);
  void addListener(std::shared_ptr<TrainingListener> listener);
  void clearListeners();
  /// For every updater that has one. The step is compiled again, so use a schedule for a rate that changes often.
  void setLearningRate(const Schedule& rate);
  /// Bytes that a training step on such a batch needs beyond the parameters and the updater state.
  int64_t workingBytes(const data::DataSet& batch) const;
  int64_t workingBytes(const data::MultiDataSet& batch) const;

  // A step in two halves, between which gradients can be inspected, accumulated or averaged.

  void setInputs(const nd::Tensors& inputs, const nd::Tensors& masks = {});
  void setLabels(const nd::Tensors& labels, const nd::Tensors& masks = {});
  /// On the inputs and labels that were set, in training mode. Changes no parameter.
  double computeGradientAndScore();
  double computeGradientAndScore(const data::DataSet& batch);
  double computeGradientAndScore(const data::MultiDataSet& batch);
  /// The gradient of the score, penalties included; zeros for what is not trained.
  nd::Tensor gradient() const;
  NamedTensors gradientTable() const;
  void setGradient(const nd::Tensor& flat);
  /// Updates the parameters by `gradient()` as `fit` would, and counts an iteration.
  void applyGradient();

  // Parameters and updater state.

  /// The length of `params()`, which includes what is frozen and statistics such as BatchNorm's.
  int64_t numParams() const;
  nd::Tensor params() const;
  void setParams(const nd::Tensor& flat);
  /// Live views, as in DL4J: writing to one changes the network, and training changes what it shows. For a snapshot,
  /// call `dup` on it. Inference is slower while one is held, and a pointer into one may be used only that long.
  NamedTensors paramTable();
  nd::Tensor getParam(const std::string& name);
  /// Through a const network or reference they are copies, since other threads may be running it.
  NamedTensors paramTable() const;
  nd::Tensor getParam(const std::string& name) const;
  /// Copies `value` in. It has the parameter's shape, or is a row [1, n] for a vector.
  void setParam(const std::string& name, const nd::Tensor& value);

  nd::Tensor updaterState() const;
  void setUpdaterState(const nd::Tensor& flat);
  /// Copies, named as in `dense_1_W_m`.
  NamedTensors updaterStateTable() const;
  /// Sets the entries that are given.
  void setUpdaterStateTable(const NamedTensors& state);

  // The model file.

  /// Kept in the file for those who feed the network. `output` and `fit` do not apply it.
  const std::optional<data::Preprocessing>& preprocessing() const;
  void setPreprocessing(std::optional<data::Preprocessing> preprocessing);
  /// Anything else to keep in the file.
  Node& extras();
  const Node& extras() const;

  /// Atomically.
  void save(const std::filesystem::path& file, bool withUpdaterState = true) const;
  static ComputationGraph load(const std::filesystem::path& file);
  /// Whether the file is HDF5 and says that it holds a dl4cpp model.
  static bool isModelFile(const std::filesystem::path& file);

  struct Impl;
  /// For the library's own use.
  explicit ComputationGraph(std::unique_ptr<Impl> impl);
  Impl& impl() { return *impl_; }
  const Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace dl4cpp::nn
