#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/config.h"
#include "dl4cpp/data/normalizer.h"

// From a user's files to batches for a network, and from its outputs back to the user's terms.
namespace dl4cpp::data {

/// One features array of the batches.
struct InputInfo {
  void fields(Fields& f);

  std::string name;  ///< Empty unless the config names it.
  /// Of one example: {size}, {size, length} for a sequence (length -1 if it varies), {channels, height, width} for an
  /// image, or that of the user's array.
  nd::Shape shape;
  /// The characters that a text's features stand for, as one-hot rows or, in a shape of {1, length}, as indexes.
  std::vector<std::string> vocabulary;
};

/// One labels array of the batches.
struct OutputInfo {
  void fields(Fields& f);

  std::string name;  ///< Empty unless the config names it.
  Task task = Task::Regression;
  int64_t size = 0;  ///< The units that the network's output needs. Two classes may share one, which is the second's.
  std::vector<std::string> names;  ///< Of the classes, or for regression of the columns.
  bool sequence = false;           ///< Whether each time step has a label.
  bool classNumbers = false;       ///< Whether axis 1 of the labels is one class number instead of a one-hot row.
};

/// What a loss wants its labels to be.
enum class LabelForm : uint8_t {
  Any,
  OneHot,       ///< mcxent, negative log likelihood
  ClassNumber,  ///< sparse mcxent
  Binary,       ///< xent: 0 or 1 for each unit
  Values,       ///< Any real numbers, which may therefore be normalized: mse or mae on an identity activation.
  RawValues,    ///< Numbers that must stay as they are: poisson, hinge, or a bounded activation.
};

/// What a model's config already says. It settles what the data leave open, such as whether whole numbers are classes
/// or amounts, and data that contradict it are refused. Where names match, arrays come in the model's order.
struct ModelHints {
  struct Input {
    std::string name;
    nd::Shape shape;  ///< As in InputInfo, or empty. Flat rows are reshaped to it, and images resized.
  };
  struct Output {
    std::string name;
    LabelForm form = LabelForm::Any;
    int64_t size = 0;  ///< n_out, or 0 where the data are to tell it.
    std::optional<bool> sequence;
  };

  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

/// Hears of what was read in a way that the user may not expect, such as rows left out.
using Warn = std::function<void(const std::string&)>;

/// The batches of one source. `batches` is null where there is no such source.
struct Part {
  std::unique_ptr<MultiDataSetIterator> batches;
  int64_t examples = 0;
};

struct OpenOptions;
struct Schema;
struct Splits;

/// All that was learnt from the training data: columns, vocabularies, fills, sizes, normalizer and class names. A model
/// file stores it as `toNode(preprocessing)`. Copies share one immutable state.
class Preprocessing {
 public:
  /// For a model that was trained elsewhere. It opens arrays, images, and tables of numbers by position.
  explicit Preprocessing(std::vector<InputInfo> inputs = {}, std::vector<OutputInfo> outputs = {},
                         Normalizer normalizer = {});

  const std::vector<InputInfo>& inputs() const;
  const std::vector<OutputInfo>& outputs() const;
  const Normalizer& normalizer() const;

  /// Prepares features as this does and knows no labels, for a model whose outputs were replaced.
  Preprocessing withoutOutputs() const;

  struct Options {
    /// False for prediction: labels need not be there and are not read, and no example is left out.
    bool labels = true;
    int64_t batchSize = 256;
    nd::DataType dtype = nd::DataType::Float32;  ///< As in OpenOptions.
    Warn warn;
  };

  /// The examples of a raw file or folder in their order, prepared as in training. The format is told from the content.
  /// IDX and npy labels are found beside the features by name (`images` to `labels`, `x` to `y`), or given as
  /// `features.npy,labels.npy`.
  Part open(const std::filesystem::path& data, const Options& options) const;
  Part open(const Source& source, const Options& options) const;
  Part open(const std::filesystem::path& data) const { return open(data, Options()); }
  Part open(const Source& source) const { return open(source, Options()); }

  /// A network's output, or a batch's labels, in the user's units.
  nd::Tensor revertLabels(const nd::Tensor& values, size_t output = 0) const;
  /// A batch's features as they were before normalizing, such as pixels from 0 to 255.
  nd::Tensor revertFeatures(const nd::Tensor& values, size_t input = 0) const;

 private:
  friend struct Codec<Preprocessing>;
  friend Splits open(const DataConfig& config, const OpenOptions& options);

  explicit Preprocessing(std::shared_ptr<const Schema> schema) : schema_(std::move(schema)) {}

  std::shared_ptr<const Schema> schema_;
};

struct OpenOptions {
  Batching batching;  ///< Only training batches are shuffled. The seed also decides splits and augmentation.
  /// The network's. Batches for the half types stay float32, which keeps indexes exact.
  nd::DataType dtype = nd::DataType::Float32;
  ModelHints model;
  /// Use this instead of fitting one, to go on training a model on the features that it knows.
  std::optional<Preprocessing> fitted;
  Warn warn;
};

/// What `open` gives.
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

template <>
struct dl4cpp::Codec<dl4cpp::data::Preprocessing> {
  static void read(const Node& node, data::Preprocessing& preprocessing);
  static Node write(const data::Preprocessing& preprocessing);
  static Node schema() { return Node::map(); }
};
