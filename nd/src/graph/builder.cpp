#include "graph/builder.h"

#include <map>
#include <utility>

#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

class BodyBuilder;
thread_local BodyBuilder* openBody = nullptr;

class BodyBuilder final : public Builder {
 public:
  BodyBuilder() : Builder([this](size_t position) { return inferArgument(position); }) {}

  Tensor addState(const Tensor& initial) {
    ++stateSize_;
    return tensorOf(addArgument(initial, str("state_", origins_.size())));
  }

  void setOutputs(const Tensors& outputs) {
    for (const Tensor& output : outputs) graph_.outputs.push_back(valueOf(output));
  }

  Tensors captured() const { return {origins_.begin() + stateSize_, origins_.end()}; }

  int depth() const override { return 1; }

  Tensor evaluate(int value) override {
    throw InputError(str(quote(graph_.values[value].name), " is inside a branch or a loop, so it has no one value"));
  }

 private:
  int addArgument(const Tensor& origin, const std::string& name) {
    origins_.push_back(origin);
    return addSource({.role = Subgraph::Role::Argument, .name = name});
  }

  int adopt(const Tensor& foreign) override {
    const auto [entry, isNew] = captures_.try_emplace({foreign.impl().recorder.get(), foreign.impl().value});
    if (isNew) entry->second = addArgument(foreign, str("outer_", origins_.size() - stateSize_));
    return entry->second;
  }

  InferredValue inferArgument(size_t position) {
    const Tensor& origin = origins_[position];
    auto* outer = dynamic_cast<Builder*>(origin.impl().recorder.get());
    if (outer == nullptr) return InferredValue::of(specOf(origin));
    InferredValue inferred = outer->infer(origin.impl().value);
    if (position < stateSize_) {
      for (InferredValue::Trial& trial : inferred.trials) trial.array = {};
    }
    return inferred;
  }

  Tensors origins_;  ///< Each argument stands for one of these.
  size_t stateSize_ = 0;
  std::map<std::pair<const Recorder*, int>, int> captures_;
};

/// Makes a body the one that this thread records into, until the scope ends.
class OpenBody {
 public:
  explicit OpenBody(BodyBuilder& body) : outer_(std::exchange(openBody, &body)) {}
  ~OpenBody() { openBody = outer_; }
  OpenBody(const OpenBody&) = delete;
  OpenBody& operator=(const OpenBody&) = delete;

 private:
  BodyBuilder* outer_;
};

}  // namespace

Body::Body(const Tensors& state, const LoopBody& code) {
  const auto builder = std::make_shared<BodyBuilder>();
  const OpenBody open(*builder);
  Tensors arguments;
  for (const Tensor& initial : state) arguments.push_back(builder->addState(initial));
  builder->setOutputs(code(arguments));
  graph = std::make_shared<const Subgraph>(builder->graph());
  captured = builder->captured();
}

Builder& Builder::innermost() {
  require(openBody != nullptr || depth() == 0,
          "a value from inside a branch or a loop was used outside it. Return it from there instead.");
  return openBody != nullptr ? *openBody : *this;
}

Tensors Builder::add(const Op& op, const Tensors& inputs, const Attributes& attributes, const std::string& name) {
  if (Builder& target = innermost(); &target != this) return target.add(op, inputs, attributes, name);
  std::vector<int> values;
  for (const Tensor& input : inputs) values.push_back(valueOf(input));
  std::string unique = name.empty() ? str(op.name, '_', graph_.nodes.size()) : name;
  while (names_.contains(unique)) unique += '_';

  const Subgraph::Node& node = graph_.addNode(op, std::move(values), attributes, unique);
  Tensors outputs;
  for (int value = node.firstOutput; value < node.firstOutput + node.outputCount; ++value) {
    while (!names_.emplace(graph_.values[value].name, value).second) graph_.values[value].name += '_';
    outputs.push_back(tensorOf(value));
  }
  return outputs;
}

Tensors Builder::record(const Op& op, Tensors inputs, const Attributes& attributes) {
  Builder& target = innermost();
  Tensors outputs = target.add(op, inputs, attributes);
  if (const std::exception_ptr error = target.infer(outputs[0].impl().value).error) {
    target.removeLastNode();
    std::rethrow_exception(error);
  }
  return outputs;
}

void Builder::removeLastNode() {
  for (int i = 0; i < graph_.nodes.back().outputCount; ++i) {
    names_.erase(graph_.values.back().name);
    graph_.values.pop_back();
  }
  graph_.nodes.pop_back();
  inference_.shrink();
}

Tensors Builder::gradients(const Tensor& y, const Tensors& xs) {
  if (&innermost() != this || depth() > 0) {
    throw UnsupportedError("gradients: cannot be taken inside a branch or a loop");
  }
  const InferredValue& result = infer(valueOf(y));
  for (const int64_t size : result.spec.shape) {
    require(size == 1 || size == -1, "gradients: needs a scalar, not ", result.spec, ". Take its sum or mean.");
  }
  Tensors inputs{y};
  for (const Tensor& x : xs) {
    require(x.isSymbolic(), "gradients: an array is no part of the graph. Make it a variable.");
    inputs.push_back(x);
  }
  return xs.empty() ? xs : add(gradientsOp(), inputs, {{"outputs", xs.size()}});
}

const InferredValue& Builder::infer(int value) {
  const std::scoped_lock lock(inferenceMutex_);
  return inference_[value];
}

const Spec& Builder::spec(int value) {
  const InferredValue& known = infer(value);
  require(known.isKnown(), "the dtype and shape of ", quote(graph_.values[value].name),
          " are not known before it runs: ", known.whyUnknown);
  return known.spec;
}

Tensor Builder::tensorOf(int value) { return symbolic(shared_from_this(), value); }

int Builder::valueOf(const Tensor& tensor) {
  if (!tensor.defined()) return Subgraph::kAbsent;
  const Tensor::Impl& impl = tensor.impl();
  if (tensor.isSymbolic()) return impl.recorder.get() == this ? impl.value : adopt(tensor);
  return addSource({.role = Subgraph::Role::Constant, .array = impl.literal || impl.items ? tensor : tensor.dup()});
}

int Builder::addSource(Subgraph::Value value) {
  const std::string name = value.name;
  if (!name.empty()) requireFree(name);
  const int index = graph_.addSource(std::move(value));
  if (!name.empty()) names_[name] = index;
  return index;
}

void Builder::requireFree(const std::string& name) const {
  require(!name.empty(), "a name cannot be empty");
  require(!names_.contains(name), "the graph already has a value named ", quote(name));
}

void Builder::rename(int value, const std::string& name) {
  std::string& current = graph_.values[value].name;
  if (current == name) return;
  requireFree(name);
  names_.erase(current);
  names_[current = name] = value;
}

void Builder::reset(Subgraph graph) {
  graph_ = std::move(graph);
  for (int value = 0; value < std::ssize(graph_.values); ++value) {
    const std::string& name = graph_.values[value].name;
    if (name.empty()) continue;
    requireFree(name);
    names_[name] = value;
  }
}

}  // namespace dl4cpp::nd
