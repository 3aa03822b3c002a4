#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/examples.h"
#include "dl4cpp/data/predictions.h"
#include "dl4cpp/data/signature.h"

// This is the way from a user's data to batches for a model, and from its outputs back to the user's terms.
namespace dl4cpp::data {

/// One features array of the batches.
struct InputInfo {
  std::string name;  ///< This is empty unless the config names the input.
  /// One example is {size}, {size, length} for a sequence (length -1 if it varies), {channels, height, width} for an
  /// image, or has the shape of the user's array. For a model that takes channels last, they come last here too.
  nd::Shape shape;
  /// The features of a text stand for these characters, as one-hot rows or, in a shape of {1, length}, as indexes.
  std::vector<std::string> vocabulary;
  int64_t indices = 0;  ///< If the features are indices of categories or of tokens, there are so many.
};

/// This function hears of what was read in a way that the user may not expect, such as rows left out.
using Warn = std::function<void(const std::string&)>;

/// The batches of one source. `batches` is null where there is no such source.
struct Part {
  std::unique_ptr<MultiDataSetIterator> batches;
  int64_t examples = 0;
  /// Of examples that are read for evaluation, the model has been trained on so many, or on copies of them.
  int64_t trainedOn = 0;
  /// This is set where the examples have settled facts that the model's signature lacks, as folders do its classes.
  std::optional<Signature> signature;
  /// This gives an example's cells in the columns that were asked to be kept, if any were.
  std::function<std::vector<std::string>(const Provenance&)> keptCells;
  /// A part of a config's data has this, which gives the same examples in other batches without reading them anew.
  /// Unless they are `streamed`, each part that it gives may be used on a thread of its own.
  std::function<Part(const Batching&, const std::optional<Augment>&)> rebatch;
  bool streamed = false;
};

/// A batch and a model's outputs for it.
struct BatchOutputs {
  MultiDataSet batch;
  nd::Tensors outputs;
  /// An output with quantiles has the first and the last here, as [examples, 2, amounts], and its median in `outputs`.
  nd::Tensors intervals;
};

struct CompiledSignature;

/// A Signature that is ready to use: it turns raw data into a model's tensors, and the model's outputs into answers.
/// A model file stores it as `toNode(preprocessing)`. Copies share one immutable state, and any number of threads may
/// use one at once.
class Preprocessing {
 public:
  explicit Preprocessing(Signature signature);
  /// This describes a model that was trained elsewhere, with the conventions of `Signature::withDefaults`. It opens
  /// arrays, images, and tables of numbers by position.
  explicit Preprocessing(std::vector<InputInfo> inputs = {}, std::vector<OutputInfo> outputs = {},
                         const Normalizer& normalizer = {});

  const Signature& signature() const;

  /// These two are empty if the signature says no more of its inputs, or of its outputs, than how they are scaled.
  const std::vector<InputInfo>& inputs() const;
  /// Throws if an output's task is unknown.
  const std::vector<OutputInfo>& outputs() const;
  const Normalizer& normalizer() const;

  /// Returns one that prepares features as this does and knows no labels, for a model whose outputs were replaced.
  [[nodiscard]] Preprocessing withoutOutputs() const;

  struct Options {
    /// For prediction this is false: labels need not be there and are not read, and no example is left out.
    bool labels = true;
    int64_t batchSize = 256;
    nd::DataType dtype = nd::DataType::Float32;  ///< This means the same as in OpenOptions.
    Warn warn;
    /// A table or a text is in this encoding, under any name that iconv knows, unless its source states its own.
    std::optional<std::string> encoding;
    /// The examples are a test set, so those that the model has been trained on are left out, unless all are.
    bool heldOut = false;
    std::vector<std::string> keep;  ///< The Part can tell the cells in these columns of a table.
    bool future = false;            ///< Of each series, only the last window is taken.
  };

  /// Returns the examples in their order, prepared as in training and laid out as the model takes them. The batches
  /// do not refer to `examples`. IDX and npy labels are found beside the features by name (`images` to `labels`, `x`
  /// to `y`), or given as `features.npy,labels.npy`.
  Part open(const Examples& examples, const Options& options) const;
  Part open(const Source& source, const Options& options) const;
  Part open(const Examples& examples) const { return open(examples, Options()); }
  Part open(const Source& source) const { return open(source, Options()); }

  /// Returns the answers in a model's `outputs` for a `batch` that `open` gave.
  Predictions answers(const MultiDataSet& batch, const nd::Tensors& outputs) const;

  /// Returns a batch and the model's outputs for it as the evaluators take them: with channels first, and with logits
  /// turned into calibrated probabilities. Amounts and features stay scaled.
  BatchOutputs forEvaluation(MultiDataSet batch, nd::Tensors outputs) const;

  // These two take channels first, as `forEvaluation` gives them.

  /// Returns a model's output, or a batch's labels, in the user's units.
  [[nodiscard]] nd::Tensor revertLabels(const nd::Tensor& values, size_t output = 0) const;
  /// Returns a batch's features as they were read, such as RGB pixels from 0 to 255.
  [[nodiscard]] nd::Tensor revertFeatures(const nd::Tensor& values, size_t input = 0) const;

 private:
  std::shared_ptr<const CompiledSignature> compiled_;
};

struct OpenOptions {
  Batching batching;  ///< Only training batches are shuffled. The seed also decides splits and augmentation.
  /// This is the network's dtype. Batches for the half types stay float32, which keeps indexes exact.
  nd::DataType dtype = nd::DataType::Float32;
  ModelHints model;
  /// This is used instead of fitting one, to go on training a model on the features that it knows. Of a model that was
  /// trained elsewhere, the scaling, the channel order and the meaning of its outputs are kept, and the rest is fitted.
  std::optional<Preprocessing> fitted;
  Warn warn;

  /// What the data are opened for, where `fitted` comes from training. What that training saw is never held out.
  enum class Use : uint8_t {
    Train,     ///< The model is trained further. The config's keys are obeyed, or refused if they contradict it.
    Resume,    ///< The run that fitted it goes on, with the split that it began with.
    Evaluate,  ///< Only the held-out parts are needed.
  };
  Use use = Use::Train;
  /// The run that is resumed had so many training examples. That helps to tell how version 0.1 split them.
  std::optional<int64_t> trainingExamples;
  /// With this, the test set is that one of the config's `folds`, counted from 0, and the config's own is left out.
  std::optional<int64_t> fold;
};

/// The examples of a config's `data` section, and what was learnt from them.
struct Splits {
  Preprocessing preprocessing;
  Part train;
  Part validation;
  Part test;
};

/// Reads and checks every source, and fits the preprocessing on the training examples alone.
Splits open(const DataConfig& config, const OpenOptions& options);
inline Splits open(const DataConfig& config) { return open(config, {}); }

}  // namespace dl4cpp::data

/// It is stored as its Signature. The form in model files of version 1 is read too.
template <>
struct dl4cpp::Codec<dl4cpp::data::Preprocessing> {
  static void read(const Node& node, data::Preprocessing& preprocessing);
  static Node write(const data::Preprocessing& preprocessing);
  static Node schema() { return Node::map(); }
};
