#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/ir.h"
#include "dl4cpp/nd/ops/math.h"
#include "ops/neural/channels.h"

namespace dl4cpp::nd::compiler {
namespace {

/// The axis of an op's weights that runs over its output channels, or -1 if it has none.
int64_t outputAxisOf(const Op& op) { return op.name == "convolution" ? 0 : op.name == "linear" ? 1 : -1; }

bool scales(const Op& op) { return op.name == "mul" || op.name == "div"; }
bool commutes(const Op& op) { return op.name == "mul" || op.name == "add"; }
bool isAffine(const Op& op) { return scales(op) || op.name == "add" || op.name == "sub"; }

/// Whether a value of shape `vector`, broadcast to `shape`, changes along nothing but the channels.
bool isPerChannel(const Shape& vector, const Shape& shape) {
  const int64_t added = std::ssize(shape) - std::ssize(vector);
  return added >= 0 && std::ranges::all_of(allAxes(std::ssize(vector)), [&](int64_t axis) {
           return vector[axis] == 1 || (axis + added == 1 && vector[axis] == shape[1]);
         });
}

class Folder {
 public:
  Folder(Dataflow& flow, Trace& trace) : flow_(flow), trace_(trace), readers_(flow.readers()) { catchUp(); }

  void run() {
    for (const Node& node : std::exchange(flow_.nodes, {})) {
      if (!isAffine(*node.op) || !(fold(node, 0) || (commutes(*node.op) && fold(node, 1)))) append(node);
    }
  }

 private:
  void catchUp() {
    flow_.values.insert(flow_.values.end(), trace_.values().begin() + std::ssize(flow_.values), trace_.values().end());
    while (settled_.size() < flow_.values.size()) settled_.push_back(flow_.isSettledSource(std::ssize(settled_)));
    producers_.resize(flow_.values.size(), kAbsent);
  }

  bool isSettled(int value) const { return value == kAbsent || settled_[value]; }

  void append(const Node& node) {
    const bool settled = (node.op->elementwise || node.op->view) &&
                         std::ranges::all_of(node.inputs, [&](int input) { return isSettled(input); });
    for (const int output : node.outputs) {
      settled_[output] = settled;
      producers_[output] = static_cast<int>(flow_.nodes.size());
    }
    flow_.nodes.push_back(node);
  }

  /// Replaces `node` with a copy of the layer that feeds it at `side`, on other weights.
  bool fold(const Node& node, size_t side) {
    const int value = node.inputs[side];
    const int operand = node.inputs[1 - side];
    if (producers_[value] == kAbsent || readers_[value].size() != 1 || !isSettled(operand)) return false;
    const Node layer = flow_.nodes[producers_[value]];
    const int64_t axis = outputAxisOf(*layer.op);
    if (axis < 0 || !isSettled(layer.inputs[1]) || !isSettled(layer.inputs[2])) return false;
    const Spec output = flow_.values[value].spec;
    if (!isPerChannel(flow_.values[operand].spec.shape, output.shape)) return false;

    // 0 / 0 and 0 times infinity in the weights would be NaN where the plain result is infinite.
    if (const Trace::Value& given = flow_.values[operand]; given.source == Trace::Source::Constant) {
      const auto isOrdinary = [](double number) { return std::isnormal(number); };
      if (scales(*node.op) && !std::ranges::all_of(given.array.toVector(), isOrdinary)) return false;
    }

    const size_t first = trace_.nodes().size();
    const Tensor vector = trace_.tensorOf(operand).reshape({-1});
    Tensor weights = trace_.tensorOf(layer.inputs[1]);
    Tensor bias = trace_.tensorOf(layer.inputs[2]);
    if (scales(*node.op)) weights = (*node.op)({weights, along(vector, weights.rank(), axis)});
    if (!scales(*node.op) && !bias.defined()) bias = zeros({output.shape[1]}, output.dtype);
    if (bias.defined()) bias = (*node.op)({bias, vector});

    Node folded = layer;
    folded.inputs = {layer.inputs[0], trace_.valueOf(weights), trace_.valueOf(bias)};
    folded.outputs = node.outputs;
    catchUp();
    for (size_t index = first; index < trace_.nodes().size(); ++index) append({trace_.nodes()[index]});
    append(folded);
    return true;
  }

  Dataflow& flow_;
  Trace& trace_;
  std::vector<std::vector<int>> readers_;
  std::vector<bool> settled_;
  std::vector<int> producers_;
};

}  // namespace

void foldIntoWeights(Dataflow& flow, Trace& trace) {
  Folder(flow, trace).run();
  prune(flow);
}

}  // namespace dl4cpp::nd::compiler
