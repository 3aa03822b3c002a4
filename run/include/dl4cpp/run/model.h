#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/eval/report.h"
#include "dl4cpp/interop/onnx.h"
#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/computation_graph.h"
#include "dl4cpp/run/config.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

/// What another framework's file may leave open.
struct ImportOptions {
  std::string
      dl4jRelease;  ///< Such as `beta7`, for a DL4J model whose meaning depends on a release that it does not tell.
  std::string tfSignature;  ///< This is the signature of a SavedModel to take, in place of its default.
};

struct ReadOptions {
  std::optional<std::string> encoding;  ///< A table or a text is in this encoding, by any name that iconv knows.
  Observer* observer = nullptr;
  // These two are for predictions.
  std::vector<std::string> keep;  ///< Each prediction has its cells in these columns of the table.
  bool future = false;            ///< A forecast is made only from the end of each series.
};

class Engine;

/// A network of layers or a graph of ops, with the signature that says what its inputs and outputs mean.
/// A model never changes, so its copies share it and any number of threads may use it at once.
///
///     const run::Model model = run::Model::open("runs/penguins");
///     std::cout << model.predict(data::Rows{{{"island", "Dream"}, {"body_mass_g", 3800}}})[0].label;
class Model {
 public:
  using Names = std::vector<std::string>;

  /// Opens a run folder, or a dl4cpp, DL4J, Keras, TensorFlow, ONNX or Hugging Face model. The format is told from the
  /// content.
  static Model open(const std::filesystem::path& path, const ImportOptions& options = {});
  /// Returns the file that `open` would read: the model of a run folder, or else `path` itself.
  static std::filesystem::path fileOf(const std::filesystem::path& path);
  /// A run that was refitted has learnt from its config's held-out sets. This returns its model from before that if
  /// `path` is such a run or its model, and otherwise `path` itself.
  static std::filesystem::path beforeRefit(const std::filesystem::path& path);
  /// Tells a model, even a damaged one, from text such as a config.
  static bool isModel(const std::filesystem::path& path);

  explicit Model(nn::ComputationGraph network);
  /// The graph is a handle, and must not be changed while the model is in use.
  explicit Model(nd::Graph graph);

  const data::Signature& signature() const;
  /// Returns this model with the facts that `stated` knows in place of its own. For a graph of ops, the inputs and
  /// outputs that `stated` lists are the ones that are fed and read.
  [[nodiscard]] Model withSignature(const data::Signature& stated) const;
  /// Returns a model whose answers are the values of an inner layer or node, as amounts, such as for embeddings. Those
  /// of a layer with pixels are flattened, channels first.
  [[nodiscard]] Model withOutput(const std::string& name) const;
  [[nodiscard]] Model convertDataType(nd::DataType dtype) const;

  // These take raw examples: a file or folder, rows of named cells, images or text. A config stands for its test set,
  // or else its validation set.

  /// Answers for every example, in order. Labels need not be there.
  data::Predictions predict(const data::Examples& examples, const ReadOptions& options = {}) const;
  data::Predictions predict(const Config& config, const ReadOptions& options = {}) const;

  /// Passes on the same answers a batch at a time, so that they need not fit in memory.
  using Consumer = std::function<void(data::Predictions)>;
  void predictBatches(const data::Examples& examples, const Consumer& consume, const ReadOptions& options = {}) const;
  void predictBatches(const Config& config, const Consumer& consume, const ReadOptions& options = {}) const;

  /// Measures the model on examples that have labels.
  eval::Report evaluate(const data::Examples& examples, const ReadOptions& options = {}) const;
  eval::Report evaluate(const Config& config, const ReadOptions& options = {}) const;

  /// Passes tensors through as they are, without the signature. `outputs` may name inner layers or nodes, and by
  /// default are the model's own.
  nd::NamedTensors run(const nd::NamedTensors& inputs, const Names& outputs = {}) const;
  /// These name the tensors of `run`, in the model's order.
  Names inputs() const;
  Names outputs() const;

  /// Lists the layers or ops, and the signature.
  std::string summary() const;
  /// Writes a dl4cpp model file, a graph file for a graph of ops, or ONNX if the name ends in `.onnx`. Each holds the
  /// signature. A name that promises another format is refused.
  void save(const std::filesystem::path& file) const;
  void saveOnnx(const std::filesystem::path& file, const interop::OnnxOptions& options = {}) const;
  /// Writes a zip for DL4J, as `save` does under such a name, and returns how DL4J will treat the model differently.
  std::vector<std::string> saveDl4j(const std::filesystem::path& file) const;

  /// One of these is null.
  const nn::ComputationGraph* network() const;
  const nd::Graph* graph() const;

  /// This is for the library's own use.
  const Engine& engine() const { return *engine_; }

 private:
  explicit Model(std::shared_ptr<const Engine> engine) : engine_(std::move(engine)) {}

  std::shared_ptr<const Engine> engine_;
};

}  // namespace dl4cpp::run
