#include <algorithm>

#include "dl4cpp/nd/internal/lists.h"
#include "engine/trace.h"
#include "graph/graph_impl.h"

namespace dl4cpp::nd {
namespace {

using Role = Subgraph::Role;

constexpr size_t kMaxFunctions = 64;

/// Returns a copy that the graph can keep.
Tensor ownCopy(const std::string& name, const Tensor& array) {
  require(array.defined() && !array.isSymbolic(), quote(name), " needs an array");
  return array.dup();
}

/// Throws unless `tensor` can stand for a placeholder, variable or constant.
void requireFit(const Subgraph::Value& value, const Tensor& tensor) {
  if (value.role == Role::Result) return;
  require(tensor.defined(), value.role, " ", quote(value.name), " was given an absent tensor");
  const Spec given = specOf(tensor);
  const Spec taken =
      value.role == Role::Placeholder ? Spec{value.dtype, value.shape.value_or(given.shape)} : specOf(value.array);
  const auto fits = [](int64_t size, int64_t allowed) { return allowed == -1 || size == allowed; };
  require(given.dtype == taken.dtype && std::ranges::equal(given.shape, taken.shape, fits), value.role, " ",
          quote(value.name), " takes ", taken, ", not ", given);
}

ExecutionResult resultOf(const Graph::Names& names, const Tensors& tensors) {
  std::vector<std::pair<std::string, ExecutionResult::Value>> outputs;
  for (size_t i = 0; i < names.size(); ++i) {
    outputs.emplace_back(names[i], tensors[i]);
    if (!isList(tensors[i])) continue;
    // The items may be views of feeds or variables.
    for (Tensor& item : outputs.back().second.emplace<Tensors>(itemsOf(tensors[i]))) {
      if (item.defined()) item = item.dup();
    }
  }
  return ExecutionResult(std::move(outputs));
}

}  // namespace

int Graph::Impl::adopt(const Tensor& /*foreign*/) {
  throw InputError("a value of another graph, or from inside a function, branch or loop, cannot be used here");
}

std::optional<int> Graph::Impl::lookUp(const std::string& name) const {
  auto found = names_.find(name);
  if (found == names_.end() && name.ends_with(":0")) found = names_.find(name.substr(0, name.size() - 2));
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

int Graph::Impl::find(const std::string& name) const {
  if (const auto value = lookUp(name)) return *value;
  Names known;
  for (const Subgraph::Value& value : graph_.values) {
    if (!value.name.empty()) known.push_back(value.name);
  }
  throw InputError(unknownName("graph value", name, known));
}

std::vector<int> Graph::Impl::find(const Names& names) const {
  std::vector<int> values;
  for (const std::string& name : names) values.push_back(find(name));
  return values;
}

Graph::Names Graph::Impl::namesOf(Role role) const {
  Names names;
  for (const Subgraph::Value& value : graph_.values) {
    if (value.role == role && !value.name.empty()) names.push_back(value.name);
  }
  return names;
}

Tensors Graph::Impl::gatherFeeds(const NamedTensors& feeds, Request& request) const {
  std::map<int, Tensor> byValue;
  for (const auto& [name, tensor] : feeds) {
    const int value = find(name);
    requireFit(graph_.values[value], tensor);
    require(byValue.emplace(value, tensor).second, quote(graph_.values[value].name), " is fed twice");
  }
  Tensors tensors;
  for (const auto& [value, tensor] : byValue) {
    request.fed.push_back(value);
    tensors.push_back(tensor);
  }
  return tensors;
}

SubgraphRunner Graph::Impl::runnerFor(const Request& request) const {
  SubgraphRunner runner(graph_, request.wanted, request.fed);
  if (request.differentiates) runner.differentiateBy(request.wanted);
  Names missing;
  for (const int source : runner.sources()) {
    if (!graph_.values[source].array.defined()) missing.push_back(quote(graph_.values[source].name));
  }
  require(missing.empty(), "no array was given for placeholder", missing.size() > 1 ? "s " : " ", join(missing));
  return runner;
}

Function Graph::Impl::functionFor(const Request& request) {
  const std::scoped_lock lock(functionsMutex_);
  if (const auto found = functions_.find(request); found != functions_.end()) return found->second;
  if (functions_.size() == kMaxFunctions) functions_.clear();
  const Function function([this, runner = runnerFor(request), differentiates = request.differentiates](
                              Tracer& tracer, const Tensors& inputs) {
    ++traceCount_;
    Tensors values = runner.run(inputs, &dynamic_cast<Trace&>(tracer));
    std::ranges::transform(values, values.begin(), withItemsEvaluated);
    return differentiates ? nd::gradients(values[0], {values.begin() + 1, values.end()}) : values;
  });
  return functions_.emplace(request, function).first->second;
}

void Graph::Impl::forgetFunctions() {
  const std::scoped_lock lock(functionsMutex_);
  functions_.clear();
  ++revision_;
}

Tensors Graph::Impl::run(const NamedTensors& feeds, Request request) {
  const Tensors inputs = gatherFeeds(feeds, request);
  const ExecutionScope scope(config_.value_or(nd::executionConfig()));
  return functionFor(request)(inputs);
}

Tensor Graph::Impl::evaluate(int value) { return run({}, {.wanted = {value}})[0]; }

Graph::Graph() : impl_(std::make_shared<Impl>()) {}

Variable Graph::placeholder(const std::string& name, DataType dtype) {
  impl_->requireFree(name);
  return impl_->tensorOf(impl_->addSource({.role = Role::Placeholder, .name = name, .dtype = dtype}));
}

Variable Graph::placeholder(const std::string& name, DataType dtype, Shape shape) {
  requirePlaceholderShape(name, shape);
  Variable value = placeholder(name, dtype);
  impl_->graph_.values.back().shape = std::move(shape);
  return value;
}

Variable Graph::variable(const std::string& name, const Tensor& array) {
  impl_->requireFree(name);
  return impl_->tensorOf(impl_->addSource({.role = Role::Variable, .name = name, .array = ownCopy(name, array)}));
}

Variable Graph::constant(const std::string& name, const Tensor& array) {
  impl_->requireFree(name);
  return impl_->tensorOf(impl_->addSource({.role = Role::Constant, .name = name, .array = ownCopy(name, array)}));
}

Variable Graph::setName(const Variable& value, const std::string& name) {
  require(value.defined(), "an absent tensor cannot be named ", quote(name));
  const int index = impl_->valueOf(value);
  impl_->rename(index, name);
  return impl_->tensorOf(index);
}

std::string Graph::nameOf(const Variable& value) const {
  require(value.isSymbolic(), "an array has no name in a graph");
  return impl_->graph_.values[impl_->valueOf(value)].name;
}

Variable Graph::operator[](const std::string& name) const { return impl_->tensorOf(impl_->find(name)); }
bool Graph::contains(const std::string& name) const { return impl_->lookUp(name).has_value(); }

std::optional<DataType> Graph::dtypeOf(const std::string& name) const {
  const int index = impl_->find(name);
  if (const Subgraph::Value& value = impl_->graph_.values[index]; value.role == Role::Placeholder) return value.dtype;
  const InferredValue& known = impl_->infer(index);
  return known.isKnown() ? std::optional(known.spec.dtype) : std::nullopt;
}

std::optional<Shape> Graph::shapeOf(const std::string& name) const {
  const InferredValue& known = impl_->infer(impl_->find(name));
  return known.isKnown() ? std::optional(known.spec.shape) : std::nullopt;
}

Graph::Names Graph::placeholders() const { return impl_->namesOf(Role::Placeholder); }
Graph::Names Graph::variables() const { return impl_->namesOf(Role::Variable); }
Graph::Names Graph::constants() const { return impl_->namesOf(Role::Constant); }

Graph::Names Graph::outputs() const {
  const Subgraph& graph = impl_->graph_;
  Names names;
  for (const int output : graph.outputs) names.push_back(graph.values[output].name);
  if (!names.empty()) return names;

  std::vector<bool> isRead(graph.values.size());
  for (const Subgraph::Node& node : graph.nodes) {
    for (const int input : node.inputs) {
      if (input != Subgraph::kAbsent) isRead[input] = true;
    }
  }
  for (size_t value = 0; value < isRead.size(); ++value) {
    if (graph.values[value].role == Role::Result && !isRead[value]) names.push_back(graph.values[value].name);
  }
  return names;
}

void Graph::setOutputs(const Names& names) { impl_->graph_.outputs = impl_->find(names); }

Tensor Graph::array(const std::string& name) const {
  const Subgraph::Value& value = impl_->graph_.values[impl_->find(name)];
  require(value.array.defined(), value.role, " ", quote(name), " holds no array");
  return value.role == Role::Variable ? value.array : value.array.dup();
}

void Graph::bind(const std::string& name, const Tensor& array) {
  Subgraph::Value& value = impl_->graph_.values[impl_->find(name)];
  require(value.role != Role::Result, quote(name), " is the result of an op. Feed it to a run instead.");
  requireFit(value, array);
  if (value.role == Role::Variable) {
    value.array.assign(ownCopy(name, array));
  } else {
    value.array = ownCopy(name, array);
    impl_->forgetFunctions();
  }
}

void Graph::convertToVariable(const std::string& constant) { impl_->convert(constant, Role::Constant, Role::Variable); }
void Graph::convertToConstant(const std::string& variable) { impl_->convert(variable, Role::Variable, Role::Constant); }

void Graph::Impl::convert(const std::string& name, Role from, Role to) {
  Subgraph::Value& value = graph_.values[find(name)];
  require(value.role == from, quote(name), " is a ", value.role, ", not a ", from);
  value.role = to;
  value.array = value.array.dup();
  forgetFunctions();
}

Tensor Graph::castForFeed(const std::string& name, const Tensor& tensor) const {
  const Subgraph::Value& value = impl_->graph_.values[impl_->find(name)];
  const bool converts =
      value.role == Role::Placeholder && isFloating(value.dtype) && tensor.dtype() != DataType::String;
  return converts ? tensor.castTo(value.dtype) : tensor;
}

ExecutionResult Graph::run(const NamedTensors& feeds, const Names& outputs) const {
  const Names names = outputs.empty() ? this->outputs() : outputs;
  return resultOf(names, impl_->run(feeds, {.wanted = impl_->find(names)}));
}

Tensor Graph::result(const NamedTensors& feeds) const {
  const Names names = outputs();
  require(!names.empty(), "the graph has no ops, and so no result");
  return run(feeds, {names.back()})[0];
}

ExecutionResult Graph::gradients(const std::string& y, const NamedTensors& feeds, Names with) const {
  if (with.empty()) {
    with = variables();
    std::erase_if(with, [&](const std::string& name) { return !isFloating(array(name).dtype()); });
  }
  std::vector<int> wanted = impl_->find(with);
  wanted.insert(wanted.begin(), impl_->find(y));
  return resultOf(with, impl_->run(feeds, {.wanted = wanted, .differentiates = true}));
}

Tensors Graph::trace(Tracer& tracer, const NamedTensors& feeds, const Names& outputs) const {
  Impl::Request request{.wanted = impl_->find(outputs)};
  const Tensors inputs = impl_->gatherFeeds(feeds, request);
  return impl_->runnerFor(request).run(inputs, &dynamic_cast<Trace&>(tracer));
}

void Graph::setExecutionConfig(std::optional<ExecutionConfig> config) { impl_->config_ = config; }
ExecutionConfig Graph::executionConfig() const { return impl_->config_.value_or(nd::executionConfig()); }
Node& Graph::extras() { return impl_->extras_; }
const Node& Graph::extras() const { return impl_->extras_; }
int64_t Graph::revision() const { return impl_->revision_; }
int64_t Graph::traceCount() const { return impl_->traceCount_; }

}  // namespace dl4cpp::nd
