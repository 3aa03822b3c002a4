#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/eval/classification.h"
#include "dl4cpp/eval/regression.h"
#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/config.h"
#include "dl4cpp/nn/iterator_ref.h"
#include "dl4cpp/nn/listeners.h"

namespace dl4cpp::nn {

class Cluster;

using NamedTensors = std::map<std::string, nd::Tensor>;

/// Tells how many steps, epochs and batches training has finished.
struct Progress {
  void fields(Fields& f);
  bool operator==(const Progress&) const = default;

  int64_t iteration = 0;
  int64_t epoch = 0;
  int64_t batch = 0;  ///< This counts only the batches of the current epoch.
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

  /// Gives an independent network with the same parameters, gradient, updater state, progress, preprocessing,
  /// accumulation and cluster, but no listeners.
  [[nodiscard]] ComputationGraph clone() const;
  [[nodiscard]] ComputationGraph convertDataType(nd::DataType dtype) const;

  /// Gives the config as it was passed in, with the names that `GraphConfig::named` fills in.
  const GraphConfig& config() const;
  nd::DataType dataType() const;
  const std::vector<LayerInfo>& layers() const;
  std::string summary() const;

  // Inference. In training mode, a method's first call at an iteration has the random draws of the next step, and
  // each further call has new ones. `setProgress(progress())` starts them over.

  [[nodiscard]] nd::Tensors output(const nd::Tensors& inputs, const nd::Tensors& masks = {}) const;
  template <std::same_as<nd::Tensor> Tensor>
  [[nodiscard]] nd::Tensor output(const Tensor& input) const {
    return outputSingle(input);
  }
  /// These are `output` as a function, which also takes symbolic tensors. In an `nd::Function` the network's parameters
  /// are read at every call, and an `nd::Graph` gets a copy of them as constants. Gradients pass through it.
  [[nodiscard]] nd::Tensors operator()(const nd::Tensors& inputs, const nd::Tensors& masks = {}) const;
  template <std::same_as<nd::Tensor> Tensor>
  [[nodiscard]] nd::Tensor operator()(const Tensor& input) const {
    return (*this)(nd::Tensors{input}).at(0);
  }
  /// Applies the network within `graph`, where its trained parameters become variables named as in `name/dense_1_W`.
  /// A second use of the same name shares them.
  [[nodiscard]] nd::Tensors addTo(nd::Graph& graph, const std::string& name, const nd::Tensors& inputs) const;
  /// Gives the outputs for a batch, with zeros wherever its label masks hide them.
  [[nodiscard]] nd::Tensors output(const data::MultiDataSet& batch) const;
  [[nodiscard]] nd::Tensor outputSingle(const nd::Tensor& input, const nd::Tensor& mask = {}) const;
  /// Gives the outputs as the labels that they predict. They differ only under a loss such as `mixture_density`, whose
  /// outputs describe a distribution: then this is its mean.
  [[nodiscard]] nd::Tensors expectedLabels(const nd::Tensors& inputs, const nd::Tensors& masks = {}) const;
  /// Gives the activations of every input and layer.
  [[nodiscard]] NamedTensors feedForward(const nd::Tensors& inputs, const nd::Tensors& masks = {},
                                         bool training = false) const;

  /// Gives the gradients of sum(activation * error), over the layers that have `errors`, with respect to every input
  /// and layer. Each has the layout of `feedForward`, but for inputs and outputs, which keep their own.
  [[nodiscard]] NamedTensors activationGradients(const nd::Tensors& inputs, const NamedTensors& errors,
                                                 const nd::Tensors& masks = {}) const;
  /// Gives those of the sum of the examples' losses, but for the layers that have the losses.
  [[nodiscard]] NamedTensors activationGradients(const data::MultiDataSet& batch) const;
  [[nodiscard]] NamedTensors activationGradients(const data::DataSet& batch) const {
    return activationGradients(data::toMultiDataSet(batch));
  }

  /// Goes on from the state that the call before left. It takes sequences, or single steps without a time axis.
  nd::Tensors rnnTimeStep(const nd::Tensors& inputs);
  void rnnClearPreviousState();
  /// Gives copies of the recurrent state, under names such as `lstm_h`.
  [[nodiscard]] NamedTensors rnnGetPreviousState() const;
  void rnnSetPreviousState(const NamedTensors& state);

  /// Gives the losses over the batch size, plus the penalties.
  double score(const data::MultiDataSet& batch, bool training = false) const;
  /// Gives the mean loss of all examples, without the penalties, as validation needs it.
  double score(const IteratorRef& batches) const;
  /// Gives the sum of the l1, l2 and weight decay penalties.
  double penalty() const;
  /// Gives the loss of each example as a vector. With `withPenalties`, each gains the whole penalty.
  [[nodiscard]] nd::Tensor scoreExamples(const data::MultiDataSet& batch, bool withPenalties = false) const;

  /// These evaluate the first output over all batches.
  eval::Evaluation evaluate(const IteratorRef& batches) const;
  eval::RegressionEvaluation evaluateRegression(const IteratorRef& batches) const;
  /// Gives `score(batches)` and `evaluate(batches)` for the work of one. It evaluates no batch whose loss is NaN.
  std::pair<double, eval::Evaluation> scoreAndEvaluate(const IteratorRef& batches) const;
  /// Adds all batches to an evaluation of any kind, for the output at `index`.
  void doEvaluation(const IteratorRef& batches, eval::Evaluator& evaluation, size_t index = 0) const;

  // Training. A step whose score is not finite throws a NumericError, and leaves the parameters, the running
  // statistics, the updater state and the progress as they were.

  /// Makes one step, or under truncated BPTT one for each segment.
  void fit(const data::MultiDataSet& batch);
  void fit(const nd::Tensor& features, const nd::Tensor& labels) { fit(data::DataSet{features, labels}); }
  /// Goes on from `progress()` until `epochs` more epochs have ended. An epoch that was stopped counts as the first.
  void fit(const IteratorRef& batches, int64_t epochs = 1);
  /// A listener calls this to make `fit` return, on every rank, once the batch is done and all listeners have heard
  /// of it. The next `fit` resumes from there. If that batch is an epoch's last, the epoch ends first.
  void stopFitting();

  /// Makes a step accumulate its gradients over this many micro-batches, which takes less memory.
  void setAccumulation(int64_t microBatches);
  /// Gives every rank the parameters, updater state and progress of rank 0. From then on, each passes its share of a
  /// batch to `fit` and `pretrain`, and its share of the data to `score`, `evaluate`, `scoreAndEvaluate` and
  /// `evaluateRegression` of an iterator, and gets the result for the whole. All ranks must make these calls, in one
  /// order.
  void distribute(Cluster& cluster);

  /// These train one layer, such as an autoencoder, on its own loss. They do not use labels.
  void pretrainLayer(const std::string& layer, const data::MultiDataSet& batch);
  void pretrainLayer(const std::string& layer, const IteratorRef& batches, int64_t epochs = 1);
  /// Pretrains each layer that can be pretrained, in turn.
  void pretrain(const IteratorRef& batches, int64_t epochs = 1);

  /// Gives the score of the last step or `computeGradientAndScore`.
  double score() const;
  const Progress& progress() const;
  void setProgress(const Progress& progress);
  /// Gives what schedules go by. It lasts until the network is next trained.
  Clock clock() const;
  /// Counts an epoch and tells the listeners, as `fit` over an iterator does. A loop of your own calls it for the sake
  /// of schedules that go by epochs.
  void endEpoch();
  /// Listeners are called in the order in which they were added.
  void addListener(std::shared_ptr<TrainingListener> listener);
  /// These call a function after every step, and return the listener that does so.
  const TrainingListener& addListener(std::invocable<ComputationGraph&, const Step&> auto onStep) {
    const auto listener = std::make_shared<StepListener>(std::move(onStep));
    addListener(listener);
    return *listener;
  }
  const TrainingListener& addListener(std::invocable<const Step&> auto onStep) {
    return addListener([onStep](ComputationGraph& /*net*/, const Step& step) mutable { onStep(step); });
  }
  void removeListener(const TrainingListener& listener);
  void clearListeners();
  /// Sets the rate of every updater that has one, and keeps their state. The step is compiled again, so use a schedule
  /// for a rate that changes often.
  void setLearningRate(const Schedule& rate);
  /// Replaces the score of the epoch that has just ended, which a `plateau` schedule goes by. It is the training
  /// score unless a listener gives another, as a run does that of validation.
  void setEpochScore(double score);
  /// Gives the bytes that a training step on such a batch needs beyond the parameters and the updater state.
  int64_t workingBytes(const data::MultiDataSet& batch) const;

  // These make a step in two halves, between which gradients can be inspected, accumulated or averaged.

  void setInputs(const nd::Tensors& inputs, const nd::Tensors& masks = {});
  void setLabels(const nd::Tensors& labels, const nd::Tensors& masks = {});
  /// Runs the inputs and labels that were set forward and backward, in training mode. It changes no parameter.
  double computeGradientAndScore();
  double computeGradientAndScore(const data::MultiDataSet& batch);
  /// Does the same from an error given from outside: for each output, the gradient of the sum of the examples' losses.
  /// It has the random draws of the last `feedForward` in training mode. It returns the errors of the inputs.
  nd::Tensors backpropGradient(const nd::Tensors& errors);
  /// Gives the gradient of the score, penalties included. It has zeros for what is not trained.
  [[nodiscard]] nd::Tensor gradient() const;
  [[nodiscard]] NamedTensors gradientTable() const;
  void setGradient(const nd::Tensor& flat);
  /// Updates the parameters by `gradient()` as `fit` would, and counts an iteration.
  void applyGradient();

  // These take a batch with one input and one output.

  double score(const data::DataSet& batch, bool training = false) const {
    return score(data::toMultiDataSet(batch), training);
  }
  [[nodiscard]] nd::Tensor scoreExamples(const data::DataSet& batch, bool withPenalties = false) const {
    return scoreExamples(data::toMultiDataSet(batch), withPenalties);
  }
  void fit(const data::DataSet& batch) { fit(data::toMultiDataSet(batch)); }
  void pretrainLayer(const std::string& layer, const data::DataSet& batch) {
    pretrainLayer(layer, data::toMultiDataSet(batch));
  }
  int64_t workingBytes(const data::DataSet& batch) const { return workingBytes(data::toMultiDataSet(batch)); }
  double computeGradientAndScore(const data::DataSet& batch) {
    return computeGradientAndScore(data::toMultiDataSet(batch));
  }

  // Parameters and updater state.

  /// Gives the length of `params()`, which includes what is frozen and statistics such as BatchNorm's.
  int64_t numParams() const;
  [[nodiscard]] nd::Tensor params() const;
  void setParams(const nd::Tensor& flat);
  /// Gives `params()` with the moving averages of the layers that have an `emaDecay`. `setParams` starts those anew.
  [[nodiscard]] nd::Tensor averagedParams() const;
  bool hasAveragedParams() const;
  /// These give live views, as in DL4J: writing to one changes the network, and training changes what it shows. For a
  /// snapshot, call `dup` on it. Inference is slower while one is held, and a pointer into one lasts only that long.
  [[nodiscard]] NamedTensors paramTable();
  [[nodiscard]] nd::Tensor getParam(const std::string& name);
  /// Through a const network or reference they give copies, since other threads may be running it.
  [[nodiscard]] NamedTensors paramTable() const;
  [[nodiscard]] nd::Tensor getParam(const std::string& name) const;
  /// Copies `value` in. It has the parameter's shape, or is a row [1, n] for a vector.
  void setParam(const std::string& name, const nd::Tensor& value);

  [[nodiscard]] nd::Tensor updaterState() const;
  void setUpdaterState(const nd::Tensor& flat);
  /// Gives copies of the updater state, under names such as `dense_1_W_m`.
  [[nodiscard]] NamedTensors updaterStateTable() const;
  /// Sets the entries that are given.
  void setUpdaterStateTable(const NamedTensors& state);

  // The model file.

  /// The model file keeps this for programs that prepare the network's inputs. `output` and `fit` do not apply it.
  const std::optional<data::Preprocessing>& preprocessing() const;
  void setPreprocessing(std::optional<data::Preprocessing> preprocessing);
  /// The model file also keeps whatever is put here.
  Node& extras();
  const Node& extras() const;

  /// Writes the file atomically, so that a reader sees either all of the old one or all of the new.
  void save(const std::filesystem::path& file, bool withUpdaterState = true) const;
  [[nodiscard]] static ComputationGraph load(const std::filesystem::path& file);
  /// Tells whether the file is HDF5 and says that it holds a dl4cpp model.
  static bool isModelFile(const std::filesystem::path& file);

  struct Impl;
  /// These are for the library's own use.
  explicit ComputationGraph(std::unique_ptr<Impl> impl);
  Impl& impl() { return *impl_; }
  const Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace dl4cpp::nn
