#pragma once

#include <span>
#include <unordered_map>

#include "dl4cpp/nd/graph.h"
#include "onnx/model_def.h"

namespace dl4cpp::interop::onnx {

/// Adds the nodes of a graph, or of a branch or a loop's body, to an `nd::Graph`. A body sees the values around it.
class Scope {
 public:
  Scope(nd::Graph& graph, int64_t opset, const Scope* outer = nullptr) : graph_(graph), opset_(opset), outer_(outer) {}

  /// Adds the nodes, given the inputs, and returns the outputs.
  nd::Tensors add(const GraphDef& def, const nd::Tensors& inputs);

 private:
  nd::Tensor valueOf(const std::string& name) const;
  nd::Tensors call(const GraphDef& body, const nd::Tensors& inputs) const;
  /// Applies one of ONNX's ops for the importer's own purposes. Such a node has a '#' in its name.
  nd::Tensor emit(std::string_view op, const nd::Tensors& inputs, nd::Attributes attributes = {}) const;

  nd::Tensors resultsOf(const NodeDef& node);
  nd::Tensors addLoop(const NodeDef& node, const nd::Tensors& inputs) const;
  nd::Tensors addScan(const NodeDef& node, const nd::Tensors& inputs) const;

  /// One pass takes its number and the carried values. It gives the condition to go on, the next carried values, and
  /// one item for each of the outputs that are stacked.
  using Pass = std::function<nd::Tensors(const nd::Tensor& number, const nd::Tensors& carried)>;
  /// Returns the last carried values, of which the first is the condition, and then a list for each of `stacked`.
  nd::Tensors repeat(const nd::Tensor& count, const nd::Tensors& carried, std::span<const ValueDef> stacked,
                     const Pass& pass) const;
  nd::Tensor stackOf(const nd::Tensor& list, const ValueDef& item, int64_t axis) const;

  nd::Graph& graph_;
  int64_t opset_;
  const Scope* outer_;
  std::unordered_map<std::string, nd::Tensor> values_;
};

/// Returns the value of a "Constant" node.
nd::Tensor constantOf(const NodeDef& node);

}  // namespace dl4cpp::interop::onnx
