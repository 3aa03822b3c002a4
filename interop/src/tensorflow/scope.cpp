#include "tensorflow/scope.h"

#include <algorithm>

#include "dl4cpp/nd/internal/graph_building.h"
#include "errors.h"
#include "tensorflow/attributes.h"
#include "tensorflow/mapper.h"

// The names that the importer makes up have a '#', which TensorFlow's never do.
namespace dl4cpp::interop::tensorflow {
namespace {

bool isOneOf(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, op) > 0;
}

const std::vector<std::string>& functionsOf(const NodeDef& node, const char* attribute) {
  const auto found = node.functions.find(attribute);
  require(found != node.functions.end(), "attribute ", quote(attribute), " names no function");
  return found->second;
}

/// tf.nn.silu has a custom gradient only to save memory. It is that of the product x sigmoid(beta x) before the node.
bool endsSilu(const NodeTable& table, const NodeTable::Node& node) {
  if (!node.is("IdentityN")) return false;
  const NodeTable::Node& product = table[node.input(0).node];
  if (!product.is("Mul") || !table[product.input(1).node].is("Sigmoid")) return false;
  return node.inputs.size() > 1 && node.inputs[1].node == product.input(0).node;
}

Tensor truth() { return ones({}, DataType::Bool); }

}  // namespace

void Scope::add(const std::vector<int>& nodes) {
  for (const int node : table_.inOrder(nodes, [&](int other) { return needs(other); })) {
    if (results_.contains(node)) continue;
    import_.budget.spend({.nodes = 1, .nodeBytes = costOf(*table_[node].def).nodeBytes + std::ssize(prefix_)});
    results_[node] = inPart("node", table_[node].def->name, [&] { return resultOf(node); });
  }
}

Scope Scope::inner(const NodeTable& table, std::string prefix, bool isBody) const {
  require(depth_ < kMaxBodyDepth, "loops, branches and calls are nested past the limit of ", kMaxBodyDepth);
  Scope scope(import_, table);
  scope.prefix_ = std::move(prefix);
  scope.isBody_ = isBody_ || isBody;
  scope.depth_ = depth_ + 1;
  return scope;
}

std::vector<int> Scope::needs(int node) const {
  if (results_.contains(node)) return {};
  if (table_[node].is("Exit")) return table_.frameOf(table_.mergeBehind(node)).enters;
  if (table_.isLoopSwitch(node)) return {table_[node].input(0).node};
  return table_.sourcesOf(node);
}

Tensor Scope::valueAt(const Port& port) const {
  const Tensors& outputs = outputsOf(port.node);
  if (port.output < std::ssize(outputs) && outputs[port.output].defined()) return outputs[port.output];
  throw InputError(str("node ", quote(table_[port.node].def->name), " has no output ", port.output));
}

Tensors Scope::controlsOf(const Node& node) const {
  Tensors guards;
  for (const int control : node.controls) std::ranges::copy(results_.at(control).guards, std::back_inserter(guards));
  return guards;
}

Tensors Scope::inputsOf(const Node& node) {
  Tensors inputs;
  for (const Port& port : node.inputs) inputs.push_back(valueAt(port));
  if (!inputs.empty()) inputs[0] = after(inputs[0], controlsOf(node), node.def->name + "#after");
  return inputs;
}

bool Scope::isGuarded(int node) const {
  return std::ranges::any_of(needs(node), [&](int source) { return !results_.at(source).guards.empty(); });
}

Tensors Scope::emit(std::string_view op, const Tensors& inputs, const std::string& name, const Attributes& attributes) {
  return addNode(import_.graph, *findMapper(op)->op, inputs, attributes, prefix_ + name);
}

Tensor Scope::after(const Tensor& value, Tensors guards, const std::string& name) {
  if (guards.empty()) return value;
  guards.insert(guards.begin(), value);
  return emit("Identity", guards, name)[0];
}

Scope::Result Scope::resultOf(int number) {
  const Node& node = table_[number];
  const NodeDef& def = *node.def;
  const std::string& op = def.op;
  if (op == "NoOp" || op == NodeTable::kResults) {
    Tensors guards = controlsOf(node);
    if (guards.size() > 1) guards = {after(truth(), guards, def.name)};
    Tensors outputs;
    for (const Port& port : node.inputs) outputs.push_back(valueAt(port));
    return {outputs, guards};
  }
  // Seen from inside its loop, the Switch always goes on.
  if (table_.isLoopSwitch(number)) return {{Tensor(), valueAt(node.input(0))}};

  Tensors outputs;
  if (op == "Const") {
    outputs = {addConstant(node)};
  } else if (isOneOf(op, {"Placeholder", "PlaceholderV2"})) {
    outputs = {addPlaceholder(def)};
  } else if (isOneOf(op, {"Enter", "NextIteration", "LoopCond"})) {
    outputs = {after(valueAt(node.input(0)), controlsOf(node), def.name)};
  } else if (op == "Exit") {
    outputs = {addExit(number)};
  } else if (isOneOf(op, {"If", "StatelessIf"})) {
    outputs = addIf(node);
  } else if (isOneOf(op, {"Case", "StatelessCase"})) {
    outputs = addCase(node);
  } else if (isOneOf(op, {"While", "StatelessWhile"})) {
    outputs = addWhile(node);
  } else if (isOneOf(op, {"PartitionedCall", "StatefulPartitionedCall"})) {
    outputs = addCall(node, functionsOf(def, "f")[0]);
  } else {
    outputs = import_.support.isFunction(op) ? addCall(node, op) : addMapped(node);
  }

  // A Switch has run whichever way it went.
  if (op == "Switch") return {outputs, inputsOf(node)};
  const bool mayCheck = isOneOf(op, {"Assert", "CheckNumerics", "CheckNumericsV2", "EnsureShape", "Exit"}) ||
                        !def.functions.empty() || import_.support.isFunction(op);
  return {outputs, mayCheck || isGuarded(number) ? Tensors{outputs[0]} : Tensors()};
}

Tensor Scope::addConstant(const Node& node) {
  const Tensor& value = node.def->attributes.tensor("value");
  if (const Tensors guards = controlsOf(node); !guards.empty()) return after(value, guards, node.def->name);
  return isBody_ ? value : import_.graph.constant(prefix_ + node.def->name, value);
}

Tensor Scope::addPlaceholder(const NodeDef& node) {
  require(depth_ == 0, "a placeholder cannot be inside a function or a loop");
  const DataType dtype = node.attributes.dtype("dtype");
  return node.attributes.has("shape") ? import_.graph.placeholder(node.name, dtype, node.attributes.integers("shape"))
                                      : import_.graph.placeholder(node.name, dtype);
}

Tensors Scope::addMapped(const Node& node) {
  const NodeDef& def = *node.def;
  const Mapper* mapper = findMapper(def.op);
  require(mapper != nullptr, def.op, " is out of place");
  Attributes attributes;
  for (const Attribute& attribute : def.attributes.items()) {
    if (attribute.name != kCustomGradient || !endsSilu(table_, node)) attributes.set(attribute);
  }
  if (mapper->outputs.starts_with('*')) attributes.set({"outputs", attributes.integer(mapper->outputs.substr(1))});

  Tensors inputs;
  if (def.op == "Merge") {
    // It waits for its control inputs, but runs even if they are in a branch that is not taken.
    for (const Port& port : node.inputs) inputs.push_back(valueAt(port));
    attributes.set({"N", inputs.size()});
    std::ranges::copy(controlsOf(node), std::back_inserter(inputs));
  } else {
    inputs = inputsOf(node);
  }
  if (def.op.starts_with("Random") || def.op == "TruncatedNormal") inputs.push_back(seedOf(import_.graph));
  require(mapper->inputs < 0 ? !inputs.empty() : std::ssize(inputs) == mapper->inputs, def.op, " cannot take ",
          node.inputs.size(), " inputs");
  return emit(def.op, inputs, def.name, attributes);
}

/// A function without results gives one, so that what it checks can be waited for.
Tensors Scope::call(const std::string& function, const Tensors& arguments, const std::string& prefix, bool isBody) {
  const NodeTable& table = import_.support.function(function);
  Scope scope = inner(table, prefix, isBody);
  int count = 0;
  while (table[count].is(NodeTable::kArgument)) ++count;
  require(count == std::ssize(arguments), "the function ", quote(function), " takes ", count, " inputs, not ",
          arguments.size());
  for (int i = 0; i < count; ++i) scope.results_[i] = {{arguments[i]}};

  const int last = table.size() - 1;
  scope.add({last});
  Result result = scope.results_[last];
  if (result.outputs.empty()) result.outputs = {truth()};
  result.outputs[0] = scope.after(result.outputs[0], result.guards, "#checked");
  return result.outputs;
}

Tensors Scope::addCall(const Node& node, const std::string& function) {
  const std::string& name = node.def->name;
  Tensors results = call(function, inputsOf(node), str(prefix_, name, '#'), false);
  if (node.inputs.empty()) results[0] = after(results[0], controlsOf(node), name + "#after");
  return emit("IdentityN", results, name, {{"outputs", results.size()}});
}

Tensors Scope::addIf(const Node& node) {
  const NodeDef& def = *node.def;
  const Tensors inputs = inputsOf(node);
  const Tensors arguments = OpContext(inputs, def.attributes).from(1);
  const auto branch = [&](const char* attribute) {
    return [&, attribute] { return call(functionsOf(def, attribute)[0], arguments, "", true); };
  };
  const Tensor predicate = emit("ToBool", {inputs[0]}, def.name + "#predicate")[0];
  return addCond(import_.graph, predicate, branch("then_branch"), branch("else_branch"), prefix_ + def.name);
}

Tensors Scope::addCase(const Node& node) {
  const NodeDef& def = *node.def;
  const Tensors inputs = inputsOf(node);
  const Tensors arguments = OpContext(inputs, def.attributes).from(1);
  const std::vector<std::string>& branches = functionsOf(def, "branches");
  // An index out of range takes the last branch. As an unsigned number, a negative one is above all others.
  const Tensor index = emit("Cast", {inputs[0]}, def.name + "#index", {{"DstT", DataType::UInt32}})[0];
  const std::function<Tensors(size_t, size_t)> among = [&](size_t first, size_t end) {
    const size_t middle = (first + end) / 2;
    const auto half = [&](size_t from, size_t to) {
      return [&, from, to] { return to - from > 1 ? among(from, to) : call(branches[from], arguments, "", true); };
    };
    const Tensor isLow = emit("Less", {index, scalar(middle, DataType::UInt32)}, def.name + "#low")[0];
    return addCond(import_.graph, isLow, half(first, middle), half(middle, end), prefix_ + def.name);
  };
  return among(0, branches.size());
}

Tensors Scope::addWhile(const Node& node) {
  const NodeDef& def = *node.def;
  const auto condition = [&](const Tensors& state) {
    return emit("ToBool", {call(functionsOf(def, "cond")[0], state, "", true)[0]}, "#predicate")[0];
  };
  const auto body = [&](const Tensors& state) { return call(functionsOf(def, "body")[0], state, "", true); };
  return nd::addWhile(import_.graph, inputsOf(node), condition, body, prefix_ + def.name);
}

Tensor Scope::addExit(int exit) {
  const int merge = table_.mergeBehind(exit);
  const NodeTable::Frame& frame = table_.frameOf(merge);
  if (!frames_.contains(&frame)) frames_[&frame] = addFrame(frame);
  const Tensor last = frames_[&frame][std::ranges::find(frame.merges, merge) - frame.merges.begin()];
  return emit("Identity", {last}, table_[exit].def->name)[0];
}

Tensors Scope::addFrame(const NodeTable::Frame& frame) {
  Tensors initial;
  std::vector<int> next;
  for (const int merge : frame.merges) {
    initial.push_back(valueAt(table_[merge].inputs[0]));
    next.push_back(table_[merge].inputs[1].node);
  }
  // The condition and the body may share nodes, so each adds those that it needs.
  const auto part = [&](const Tensors& state, const std::vector<int>& wanted) {
    Scope scope = inner(table_, "", true);
    for (const int enter : frame.enters) scope.results_[enter] = {outputsOf(enter)};
    for (size_t i = 0; i < state.size(); ++i) scope.results_[frame.merges[i]] = {{state[i]}};
    scope.add(wanted);
    Tensors values;
    for (const int node : wanted) values.push_back(scope.valueAt({node}));
    return values;
  };
  return nd::addWhile(
      import_.graph, initial, [&](const Tensors& state) { return part(state, {frame.condition})[0]; },
      [&](const Tensors& state) { return part(state, next); },
      str(prefix_, table_[frame.condition].def->name, "#loop"));
}

}  // namespace dl4cpp::interop::tensorflow
