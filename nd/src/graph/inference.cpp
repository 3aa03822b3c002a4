#include "graph/inference.h"

#include <algorithm>
#include <set>

#include "dl4cpp/nd/execution.h"
#include "engine/trace.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

using Trial = InferredValue::Trial;
using Trials = std::vector<std::optional<Trial>>;  ///< A node's inputs and outputs may be absent.

/// They divide in many ways, and are large enough to outlast a few strided convolutions.
constexpr std::array<int64_t, 2> kStandInSizes{480, 960};
constexpr int64_t kLargestKeptArray = 256;
constexpr int64_t kLargestStandInArray = 1 << 22;

Trial withStandIns(Spec spec, int round) {
  std::ranges::replace(spec.shape, -1, kStandInSizes[round]);
  return {std::move(spec)};
}

Trial trialOf(const Tensor& tensor) {
  const bool isKept = !tensor.isSymbolic() && !tensor.impl().items && tensor.size() <= kLargestKeptArray;
  return {specOf(tensor), isKept ? tensor : Tensor()};
}

/// Makes ones in the first round and varied values in the second, so that sizes which depend on values disagree.
Tensor standInArray(const Spec& spec, int round) {
  const int64_t count = elementCount(spec.shape);
  if (count > kLargestStandInArray) return {};
  if (spec.dtype != DataType::String) {
    const double first = spec.dtype == DataType::Bool ? 0 : 2;
    const Tensor values = round == 0 ? ones({count}) : arange(first, first + static_cast<double>(count));
    return values.castTo(spec.dtype).reshape(spec.shape);
  }
  std::vector<std::string> texts(count);
  for (int64_t i = 0; i < count; ++i) texts[i] = str(i * round);
  return array(texts, spec.shape);
}

/// Returns the op's outputs for such inputs. `needsValues` is set if it asked for the value of one.
Trials attempt(const Subgraph::Node& node, const Trials& inputs, int round, bool& needsValues) {
  const bool feed = needsValues;
  const auto trace = std::make_shared<Trace>();
  Tensors operands;
  for (const auto& input : inputs) {
    operands.push_back(!input ? Tensor()
                       : input->array.defined()
                           ? input->array
                           : trace->input(input->spec, feed ? standInArray(input->spec, round) : Tensor()));
  }
  Trials outputs;
  if (node.op->evaluate != nullptr) {
    // Running it could take any time.
    needsValues = true;
    require(node.op->infer != nullptr, node.op->name, " gives shapes that depend on values");
    for (const Spec& spec : node.op->infer(operands, node.attributes)) outputs.emplace_back(withStandIns(spec, round));
  } else {
    try {
      for (const Tensor& output : nd::apply(*node.op, operands, node.attributes)) {
        outputs.push_back(output.defined() ? std::optional(trialOf(output)) : std::nullopt);
        if (feed && output.defined()) outputs.back()->array = {};
      }
    } catch (const InputError&) {
      needsValues = feed || trace->needsInterpreter();
      if (feed || !needsValues) throw;
      return attempt(node, inputs, round, needsValues);
    }
  }
  outputs.resize(node.outputCount);
  return outputs;
}

/// Tries a node's op in both rounds.
class NodeInference {
 public:
  NodeInference(const Subgraph::Node& node, const std::vector<const InferredValue*>& inputs) : node_(node) {
    for (int round = 0; round < 2; ++round) {
      for (const InferredValue* input : inputs) {
        inputs_[round].push_back(input != nullptr ? std::optional(input->trials[round]) : std::nullopt);
      }
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (size_t axis = 0; inputs[i] != nullptr && axis < inputs[i]->spec.shape.size(); ++axis) {
        const int64_t size = inputs[i]->spec.shape[axis];
        if (size < 0) unknownSizes_.emplace_back(i, axis);
        if (size >= 0) knownSizes_.insert(size);
      }
    }
  }

  std::vector<InferredValue> run() {
    try {
      return outcome(inputs_);
    } catch (const InputError& error) {
      if (auto inferred = withOneSizePinned()) return *inferred;
      InferredValue failed = InferredValue::unknown(error.what());
      if (unknownSizes_.empty() && !needsValues_) failed.error = std::current_exception();
      return {static_cast<size_t>(node_.outputCount), failed};
    }
  }

 private:
  std::vector<InferredValue> outcome(const std::array<Trials, 2>& inputs) {
    const Trials first = attempt(node_, inputs[0], 0, needsValues_);
    const Trials second = attempt(node_, inputs[1], 1, needsValues_);
    std::vector<InferredValue> inferred;
    for (size_t i = 0; i < first.size(); ++i) {
      inferred.push_back(first[i] && second[i] ? InferredValue{.spec = common(first[i]->spec, second[i]->spec),
                                                               .trials = {*first[i], *second[i]}}
                                               : InferredValue::unknown("it may be absent"));
    }
    return inferred;
  }

  /// An unknown size may have to equal a known one, as in a matmul of [-1, -1] by [4, 3].
  std::optional<std::vector<InferredValue>> withOneSizePinned() {
    for (const auto& [input, axis] : unknownSizes_) {
      for (const int64_t size : knownSizes_) {
        std::array<Trials, 2> inputs = inputs_;
        for (Trials& round : inputs) {
          round[input]->spec.shape[axis] = size;
          round[input]->array = {};
        }
        try {
          if (size != 1) return outcome(inputs);
        } catch (const InputError&) {
          continue;
        }
      }
    }
    return std::nullopt;
  }

  const Subgraph::Node& node_;
  std::array<Trials, 2> inputs_;
  std::vector<std::pair<size_t, size_t>> unknownSizes_;
  std::set<int64_t> knownSizes_;
  bool needsValues_ = false;
};

}  // namespace

Spec common(Spec a, const Spec& b) {
  require(a.dtype == b.dtype && a.shape.size() == b.shape.size(), "its dtype or rank may vary");
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) a.shape[axis] = -1;
  }
  return a;
}

InferredValue InferredValue::of(const Spec& spec) {
  return {.spec = spec, .trials = {withStandIns(spec, 0), withStandIns(spec, 1)}};
}
InferredValue InferredValue::ofConstant(const Tensor& array) {
  return {.spec = specOf(array), .trials = {trialOf(array), trialOf(array)}};
}
InferredValue InferredValue::unknown(std::string whyUnknown) { return {.whyUnknown = std::move(whyUnknown)}; }

const InferredValue& Inference::operator[](int value) {
  while (std::ssize(inferred_) <= value) {
    const Subgraph::Value& next = graph_.values[inferred_.size()];
    if (next.role != Subgraph::Role::Result) {
      inferred_.push_back(ofSource(next));
    } else {
      std::ranges::move(ofOutputs(graph_.nodes[next.node]), std::back_inserter(inferred_));
    }
  }
  return inferred_[value];
}

InferredValue Inference::ofSource(const Subgraph::Value& source) {
  switch (source.role) {
    case Subgraph::Role::Argument:
      return argument_(argumentsSeen_++);
    case Subgraph::Role::Constant:
      return InferredValue::ofConstant(source.array);
    case Subgraph::Role::Variable:
      return InferredValue::of(specOf(source.array));
    default:
      if (source.shape) return InferredValue::of({source.dtype, *source.shape});
      return InferredValue::unknown(str("placeholder ", quote(source.name), " takes any rank"));
  }
}

std::vector<InferredValue> Inference::ofOutputs(const Subgraph::Node& node) {
  std::vector<const InferredValue*> inputs;
  for (const int input : node.inputs) inputs.push_back(input == Subgraph::kAbsent ? nullptr : &inferred_[input]);

  std::vector<InferredValue> outputs;
  if (node.op == &gradientsOp()) {
    for (size_t i = 1; i < inputs.size() && inputs[i] != nullptr; ++i) {
      outputs.push_back(inputs[i]->isKnown() ? InferredValue::of(inputs[i]->spec) : *inputs[i]);
    }
    outputs.resize(node.outputCount, InferredValue::unknown("it is absent"));
    return outputs;
  }
  for (const InferredValue* input : inputs) {
    if (input != nullptr && !input->isKnown())
      outputs.assign(node.outputCount, InferredValue::unknown(input->whyUnknown));
  }
  // What is tried here is no part of any run, so it stays out of profiles and logs.
  const ExecutionScope quiet(ExecutionConfig{});
  return outputs.empty() ? NodeInference(node, inputs).run() : outputs;
}

}  // namespace dl4cpp::nd
