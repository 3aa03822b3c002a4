#pragma once

#include <set>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {

/// Builds a new network from a trained one, which is left as it is. Layers that are kept keep their parameters, unless
/// their shapes change; updater state and progress start afresh. The preprocessing is kept too, but without its labels
/// if the outputs change.
///
/// The inherited setters replace the network's defaults and the kept layers' own settings, except that a layer which
/// names its activation keeps it.
class TransferLearning : public SettingsSetters<TransferLearning> {
 public:
  explicit TransferLearning(const ComputationGraph& original);

  Settings& settings() { return overrides_; }
  TransferLearning& seed(uint64_t value);

  /// Freezes this layer and all that lead to it.
  TransferLearning& setFeatureExtractor(const std::string& layer);
  TransferLearning& freeze(const std::string& layer);
  TransferLearning& unfreeze(const std::string& layer);

  /// Gives a layer another `nOut` and new parameters.
  TransferLearning& nOutReplace(const std::string& layer, int64_t nOut, std::optional<WeightInit> init = {});
  /// Gives each output layer new parameters, and sizes it for the labels that `preprocessing` describes.
  TransferLearning& newOutputs(const data::Preprocessing& preprocessing);
  /// Puts a new layer in the place of another, with its name and connections.
  TransferLearning& replaceLayer(const std::string& name, AnyLayer layer);
  /// Removes a layer. Those that read it read its first input instead.
  TransferLearning& removeLayer(const std::string& name);
  /// Adds a layer. Without inputs, it reads the last layer. An output that it reads hands that role on to it, and any
  /// other layer with a loss becomes one more output.
  TransferLearning& addLayer(std::string name, AnyLayer layer, std::vector<std::string> inputs = {});
  /// Keeps only this layer and those that lead to it, and makes it the output.
  TransferLearning& cutAt(const std::string& layer);
  /// Has each kept layer that can learn by LoRA do so, unless it is frozen, and freezes the other kept ones.
  TransferLearning& lora(const Lora& settings);
  TransferLearning& setOutputs(std::vector<std::string> names);

  [[nodiscard]] ComputationGraph build() const;

 private:
  Vertex& vertex(const std::string& name);
  /// Names this layer and all that lead to it.
  std::set<std::string> leadingTo(const std::string& layer);

  GraphConfig config_;
  std::vector<std::string> outputs_;  ///< These are the outputs of the original network.
  Settings overrides_;
  NamedTensors parameters_;
  std::optional<data::Preprocessing> preprocessing_;
  std::set<std::string> renewed_;  ///< These layers get new parameters.
  std::set<std::string> adapted_;  ///< These keep their parameters, and gain those of LoRA.
  std::set<std::string> added_;    ///< These were given whole, so their own settings win over `overrides_`.
};

}  // namespace dl4cpp::nn
