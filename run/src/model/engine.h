#pragma once

#include <mutex>

#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

/// What a `Model` needs of a network of layers or a graph of ops.
class Engine {
 public:
  virtual ~Engine() = default;

  /// It is made on first use, because passing tensors through needs none.
  const data::Preprocessing& preprocessing() const {
    std::call_once(prepared_, [this] { preprocessing_.emplace(signature()); });
    return *preprocessing_;
  }

  /// Returns the dtype in which to read examples. Throws if the model cannot take raw examples.
  virtual nd::DataType batchType() const = 0;
  /// Returns a tensor for each output of the signature, given a batch that the signature made.
  virtual nd::Tensors forward(const data::MultiDataSet& batch) const = 0;

  virtual Model::Names inputs() const = 0;
  virtual Model::Names outputs() const = 0;
  virtual nd::NamedTensors run(const nd::NamedTensors& inputs, const Model::Names& outputs) const = 0;

  virtual std::shared_ptr<const Engine> withSignature(const data::Signature& stated) const = 0;
  /// Lists the layers or ops.
  virtual std::string summary() const = 0;
  virtual void save(const std::filesystem::path& file) const = 0;

  virtual const nn::ComputationGraph* network() const { return nullptr; }
  virtual const nd::Graph* graph() const { return nullptr; }

 private:
  virtual data::Signature signature() const = 0;

  mutable std::once_flag prepared_;
  mutable std::optional<data::Preprocessing> preprocessing_;
};

std::shared_ptr<const Engine> engineFor(nn::ComputationGraph network);
/// Without a signature, the graph has that of its extras, if any.
std::shared_ptr<const Engine> engineFor(nd::Graph graph, std::optional<data::Signature> stated = {});

}  // namespace dl4cpp::run
