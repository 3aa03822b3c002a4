#include "graph/weights.h"

#include <algorithm>
#include <map>

#include "dl4cpp/interop/graph_network.h"
#include "dl4cpp/nd/internal/graph_parts.h"
#include "dl4cpp/nd/ops.h"

// A file does not say which of its constants were trained, so that is told from the ops that read them.
namespace dl4cpp::interop {
namespace {

using Names = std::set<std::string>;

/// Only a mask holds numbers of this size.
constexpr double kMaxWeight = 1e3;

/// A mask is of whole numbers, and a table of sines goes from exactly 0 to about 1. Training leaves neither, and only
/// an array that is the same throughout, such as a bias of zeros, starts so.
bool looksComputed(const nd::Tensor& values) {
  const auto holds = [](const nd::Tensor& truths) { return nd::all(truths).item<bool>(); };
  const double largest = nd::normMax(values).item();
  if (!(largest < kMaxWeight)) return true;
  if (largest == 0 || holds(nd::notEqual(values, 0))) return false;
  return (largest > 0.999 && largest <= 1) || holds(nd::equal(values, nd::round(values)));
}

/// Returns "MatMul" for both "onnx.MatMul" and "tf.MatMul".
std::string_view typeOf(const nd::GraphNode& node) { return node.op->name.substr(node.op->name.find('.') + 1); }

bool isOneOf(const nd::GraphNode& node, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, typeOf(node)) > 0;
}

bool isDense(const nd::GraphNode& node) {
  return isOneOf(node, {"Gemm", "MatMul", "BatchMatMulV2", "matmul", "linear"});
}

/// Returns whether a constant is a weight when a layer's op takes it as that input.
bool takesWeight(const nd::GraphNode& node, size_t input) {
  const std::string_view type = typeOf(node);
  if (type.find("BatchNorm") != std::string_view::npos || type.ends_with("Normalization"))
    return input == 1 || input == 2;
  if (isOneOf(node, {"GRU", "LSTM", "RNN"})) return input != 0 && input != 5 && input != 6;
  if (type.starts_with("Gather")) return input == 0;
  return isDense(node) || type.find("Conv") != std::string_view::npos || isOneOf(node, {"BiasAdd", "Einsum", "PRelu"});
}

/// What such an op takes is a weight, unless it is one number, or is a vector that normalizes the input.
bool combines(const nd::GraphNode& node) {
  return isOneOf(node, {"Add", "AddV2", "Concat", "ConcatV2", "Mul", "cond", "while"});
}

/// Returns whether an op on constants hands that input on, changed in no way that matters. TensorFlow spells out a
/// batch norm as x (gamma r) + (beta - mean gamma r).
bool handsOn(const nd::GraphNode& node, size_t input) {
  if (isOneOf(node, {"Concat", "ConcatV2", "Mul"})) return true;
  return input == 0 &&
         isOneOf(node, {"BroadcastTo", "Cast", "Expand", "ExpandDims", "Gather", "Identity", "Reshape", "Slice",
                        "Split", "Squeeze", "StridedSlice", "Sub", "Tile", "Transpose", "Unsqueeze"});
}

class WeightFinder {
 public:
  explicit WeightFinder(const nd::Graph& graph) {
    for (const std::string& name : graph.constants()) {
      const nd::Spec spec{graph.dtypeOf(name).value(), graph.shapeOf(name).value()};
      if (!nd::isFloating(spec.dtype) || spec.shape.empty() || nd::elementCount(spec.shape) == 0) continue;
      if (!looksComputed(graph.array(name))) sources_[name] = {name};
      axes_[name] = std::ssize(spec.shape) - std::ranges::count(spec.shape, 1);
    }
    for (const std::string& name : graph.variables()) {
      if (nd::isFloating(graph.array(name).dtype())) variables_.insert(name);
    }
    for (const std::string& name : graph.placeholders()) data_[name] = false;
  }

  /// Takes the nodes in order.
  void visit(const nd::GraphNode& node) {
    if (isOneOf(node, {"Shape", "Size"})) return;
    const auto isLearnt = [&](const std::string& input) { return data_.contains(input) && data_[input]; };
    const bool readsData = std::ranges::any_of(node.inputs, [&](const auto& input) { return data_.contains(input); });
    bool learnt = std::ranges::any_of(node.inputs, isLearnt);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (variables_.contains(node.inputs[i])) weights.insert(node.inputs[i]);
      for (const std::string& source : Names(sources_[node.inputs[i]])) {
        if (!readsData && handsOn(node, i)) {
          for (const std::string& output : node.outputs) sources_[output].insert(source);
        } else if (readsData && (takesWeight(node, i) || (combines(node) && axes_[source] > (learnt ? 0 : 1)))) {
          weights.insert(source);
          learnt = true;
        }
      }
    }
    for (const std::string& output : readsData ? node.outputs : nd::Graph::Names()) data_[output] = learnt;
  }

  bool isData(const std::string& value) const { return data_.contains(value); }

  Names weights;

 private:
  std::map<std::string, Names> sources_;  ///< A value that does not depend on the inputs may stand for these constants.
  std::map<std::string, bool> data_;      ///< These values depend on the inputs, and if true also on a weight.
  std::map<std::string, int64_t> axes_;   ///< A constant varies along so many axes.
  Names variables_;
};

}  // namespace

Names weightsBehind(const nd::Graph& graph, const std::string& output) {
  WeightFinder finder(graph);
  for (const nd::GraphNode& node : nd::nodesBehind(graph, output)) finder.visit(node);
  return finder.weights;
}

std::string featuresBefore(const nd::Graph& graph, const std::string& output) {
  WeightFinder finder(graph);
  std::string features;
  for (const nd::GraphNode& node : nd::nodesBehind(graph, output)) {
    finder.visit(node);
    if (isDense(node) && node.inputs.size() > 1 && finder.isData(node.inputs[0]) && !finder.isData(node.inputs[1])) {
      features = node.inputs[0];
    } else if (typeOf(node).find("Conv") != std::string_view::npos) {
      features.clear();
    }
  }
  if (!features.empty()) return features;
  throw InputError(
      {.name = "new_outputs"},
      "the graph does not end in a dense layer. Name a value with `cut_at`, and list the `layers` after it.");
}

}  // namespace dl4cpp::interop
