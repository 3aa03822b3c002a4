#pragma once

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop {

struct GraphPart {
  std::string output;                        ///< The part ends in this value.
  std::optional<std::string> freezeThrough;  ///< The weights that lead to this value are not trained.
  /// These say where the inputs and the output have their channels. Without one, the shape decides.
  std::vector<std::pair<std::string, data::Layout>> layouts;
  // A file does not say which of its constants were learnt. These correct the guess, in either direction.
  std::vector<std::string> parameters;
  std::vector<std::string> buffers;
};

/// Names the variables and constants that `networkOf` makes parameters, in their order.
std::vector<std::string> parametersOf(const nd::Graph& graph, const GraphPart& part);

/// Returns a network whose one layer, "graph", is a part of a graph of ops, such as an imported one. Its parameters are
/// the graph's variables and the constants that serve as weights. `nn::TransferLearning` adds a loss or more layers.
[[nodiscard]] nn::ComputationGraph networkOf(const nd::Graph& graph, const GraphPart& part);

/// Names the value that the last dense layer before `output` reads, where a new head can start.
std::string featuresBefore(const nd::Graph& graph, const std::string& output);

}  // namespace dl4cpp::interop
