#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::cli {

/// What `run`, `summary` and `convert` need of a model, be it a network of layers or a graph of ops.
class Model {
 public:
  virtual ~Model() = default;

  /// In the order that tensors without names take.
  virtual std::vector<std::string> inputs() const = 0;
  virtual std::vector<std::string> outputs() const = 0;
  /// The `wanted` values, which may be inner ones. Throws for a name that is unknown or an input that is missing.
  virtual nd::Tensors run(const nn::NamedTensors& inputs, const std::vector<std::string>& wanted) = 0;

  virtual std::string summary() const = 0;
  virtual void save(const std::filesystem::path& file, std::optional<nd::DataType> dtype) const = 0;

  /// Null unless it is a network of layers.
  virtual nn::ComputationGraph* network() { return nullptr; }
};

std::unique_ptr<Model> asModel(nn::ComputationGraph network);
std::unique_ptr<Model> asModel(nd::Graph graph);

// These take a model, whose format is told from its content, or a run folder.

std::filesystem::path modelFileOf(const std::filesystem::path& model);
bool isModel(const std::filesystem::path& path);
std::unique_ptr<Model> openModel(const std::filesystem::path& path);
/// For the commands that need layers and losses.
nn::ComputationGraph openNetwork(const std::filesystem::path& path);

}  // namespace dl4cpp::cli
