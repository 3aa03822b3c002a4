#include <algorithm>
#include <functional>

#include "dl4cpp/nd/ops/math.h"
#include "engine/scan.h"

namespace dl4cpp::nd {
namespace {

/// Builds the backward scan. Its body is the gradient of the forward body, recorded in the same trace. That reads each
/// value that the forward scan gave as a result from there, and computes the others again.
class BackwardScan {
 public:
  explicit BackwardScan(const Backward& backward)
      : b_(backward),
        forward_(backward.attributes.scanBody("body")),
        trace_(*forward_.trace),
        scan_(ScanBuilder::from(backward.inputs, backward.attributes)) {
    scan_.reverse = !scan_.reverse;
    scan_.carries.clear();
    scan_.next.clear();
    for (size_t i = forward_.carries; i < forward_.outputs.size(); ++i) {
      scan_.sequences.push_back({forward_.outputs[i], b_.outputs[i]});
    }
  }

  Tensors run() {
    const Tensors found = stepGradients();
    std::vector<Deferred> gradients(found.size());
    for (size_t i = 0; i < forward_.carries; ++i) {
      if (!isFloating(b_.input(i).dtype())) continue;
      gradients[i] = finalOf(scan_.next.size());
      scan_.next.push_back(trace_.valueOf(found[i].defined() ? found[i] : zerosOf(specOf(b_.input(i)))));
    }
    for (size_t i = forward_.carries; i < found.size(); ++i) {
      if (!found[i].defined()) continue;
      const int value = trace_.valueOf(found[i]);
      gradients[i] = forward_.isSequence(i) ? stacked(value) : summed(value);
    }
    scan_.saveForGradient();
    outputs_ = scan_.apply();

    Tensors leaving;
    for (const Deferred& gradient : gradients) leaving.push_back(gradient ? gradient() : Tensor());
    return leaving;
  }

 private:
  /// Gives a tensor once the scan has been applied.
  using Deferred = std::function<Tensor()>;

  /// Adds an input for each gradient that arrives, and returns one step's gradient of each input of the forward body.
  Tensors stepGradients() {
    std::vector<int> ends;
    Tensors seeds;
    for (size_t i = 0; i < forward_.outputs.size(); ++i) {
      const Spec spec = trace_.spec(forward_.outputs[i]);
      const Tensor& arriving = b_.gradients[i];
      const bool isCarry = i < forward_.carries;
      if (isCarry ? !isFloating(spec.dtype) : !arriving.defined()) continue;
      ends.push_back(forward_.outputs[i]);
      seeds.push_back(trace_.input(spec));
      (isCarry ? scan_.carries : scan_.sequences)
          .push_back({trace_.valueOf(seeds.back()), arriving.defined() ? arriving : zerosOf(spec)});
    }
    std::vector<int> sources;
    for (size_t i = 0; i < forward_.inputs.size(); ++i) {
      const bool isWanted = isFloating(b_.input(i).dtype()) && (i < forward_.carries || b_.wanted[i]);
      sources.push_back(isWanted ? forward_.inputs[i] : Trace::kAbsent);
    }
    return trace_.backpropagate(ends, seeds, sources);
  }

  Deferred finalOf(size_t carry) {
    return [this, carry] { return outputs_[carry]; };
  }

  Deferred stacked(int value) {
    const auto given = std::ranges::find(scan_.sequences, value, &ScanBuilder::Input::value);
    if (given != scan_.sequences.end()) return [outer = given->outer] { return outer; };
    return [this, index = scan_.resultFor(value)] { return outputs_[scan_.carries.size() + index]; };
  }

  /// Gives the steps of `value` one after another along its axis 0.
  Deferred concatenated(int value) {
    Shape shape = trace_.spec(value).shape;
    shape[0] *= scan_.steps;
    return [shape, whole = stacked(value)] { return whole().reshape(shape); };
  }

  /// Gives the sum of `value` over the steps. Where a step sums over its batch, as a weight gradient does, one call
  /// after the loop sums over the batches of all steps.
  Deferred summed(int value) {
    const int producer = trace_.values()[value].node;
    if (producer < 0) return accumulated(value);
    const Trace::Node node = trace_.nodes()[producer];
    const auto isAlike = [&](int input) { return trace_.spec(input) == trace_.spec(value); };
    const bool isLinear = node.op->view || (node.op->name == "add" && std::ranges::all_of(node.inputs, isAlike));
    const bool sumsBatch = node.op->traits.sumsOverBatch && node.op->traits.sumsOverBatch(node.attributes);
    if (!isLinear && !sumsBatch) return accumulated(value);

    std::vector<Deferred> operands;
    for (const int input : node.inputs) operands.push_back(isLinear ? summed(input) : concatenated(input));
    return [node, operands] {
      Tensors inputs;
      for (const Deferred& operand : operands) inputs.push_back(operand());
      return (*node.op)(inputs, node.attributes);
    };
  }

  Deferred accumulated(int value) {
    const Tensor total = trace_.input(trace_.spec(value));
    scan_.carries.push_back({trace_.valueOf(total), zerosOf(specOf(total))});
    scan_.next.push_back(trace_.valueOf(total + trace_.tensorOf(value)));
    return finalOf(scan_.next.size() - 1);
  }

  const Backward& b_;
  const ScanBody& forward_;
  Trace& trace_;
  ScanBuilder scan_;
  Tensors outputs_;
};

}  // namespace

Tensors scanGradient(const Backward& backward) { return BackwardScan(backward).run(); }

}  // namespace dl4cpp::nd
