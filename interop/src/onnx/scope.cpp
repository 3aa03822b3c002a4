#include "onnx/scope.h"

#include "dl4cpp/nd/internal/graph_building.h"
#include "errors.h"
#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

Tensor integer(int64_t value) { return scalar(value, DataType::Int64); }

/// The op has no input from which its result would change, or none at all.
bool needsSeed(const NodeDef& node) {
  return node.op.starts_with("Random") || node.op == "Multinomial" || node.op == "Bernoulli" ||
         (node.op == "Dropout" && node.inputs.size() == 3);
}

/// Returns entry `index` of a list that is all zeros by default.
int64_t entryOf(const NodeDef& node, std::string_view attribute, size_t index) {
  if (!node.attributes.has(attribute)) return 0;
  require(index < node.attributes.integers(attribute).size(), attribute, " is too short");
  return node.attributes.integers(attribute)[index];
}

}  // namespace

Tensor constantOf(const NodeDef& node) {
  require(node.attributes.items().size() == 1, "a constant must have one value");
  const Attribute::Value& value = node.attributes.items()[0].value;
  if (const auto* number = std::get_if<int64_t>(&value)) return integer(*number);
  if (const auto* number = std::get_if<double>(&value)) return scalar(*number, DataType::Float32);
  if (const auto* text = std::get_if<std::string>(&value)) return array(Names{*text}, {});
  if (const auto* numbers = std::get_if<Shape>(&value)) return array(*numbers);
  return std::get<Tensor>(value);
}

Tensors Scope::add(const GraphDef& def, const Tensors& inputs) {
  require(def.inputs.size() == inputs.size(), "its body takes ", def.inputs.size(), " inputs, not ", inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) values_[def.inputs[i].name] = inputs[i];
  for (const NodeDef& node : def.nodes) {
    inPart("node", node.name(), [&] {
      const Tensors results = resultsOf(node);
      require(results.size() >= node.outputs.size(), "it gives ", results.size(), " outputs, not ",
              node.outputs.size());
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        const std::string& name = node.outputs[i];
        if (!name.empty()) values_[name] = outer_ == nullptr ? graph_.setName(results[i], name) : results[i];
      }
    });
  }
  Tensors outputs;
  for (const ValueDef& output : def.outputs) outputs.push_back(valueOf(output.name));
  return outputs;
}

Tensor Scope::valueOf(const std::string& name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  require(outer_ != nullptr, "no node before it gives ", quote(name));
  return outer_->valueOf(name);
}

Tensors Scope::call(const GraphDef& body, const Tensors& inputs) const {
  return Scope(graph_, opset_, this).add(body, inputs);
}

Tensor Scope::emit(std::string_view op, const Tensors& inputs, Attributes attributes) const {
  attributes.set({"opset", opset_}).set({"outputs", 1});
  return addNode(graph_, *findOpFor(op), inputs, attributes, str(op, '#', values_.size()))[0];
}

Tensors Scope::resultsOf(const NodeDef& node) {
  if (node.op == "Constant") return {constantOf(node)};
  Tensors inputs;
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? Tensor() : valueOf(name));
  if (needsSeed(node)) inputs.push_back(seedOf(graph_));
  if (inputs.empty()) inputs.emplace_back();

  if (node.op == "Loop") return addLoop(node, inputs);
  if (node.op == "Scan") return addScan(node, inputs);
  const std::string name = node.name() + '#';
  if (node.op == "If") {
    const auto branch = [&](const char* attribute) {
      return [&, attribute] { return call(node.body(attribute), {}); };
    };
    return addCond(graph_, inputs[0], branch("then_branch"), branch("else_branch"), name);
  }
  const Attributes attributes = node.attributes.with({"opset", opset_}).with({"outputs", node.outputs.size()});
  return addNode(graph_, *findOpFor(node.op), inputs, attributes, outer_ == nullptr ? name : node.name());
}

Tensors Scope::repeat(const Tensor& count, const Tensors& carried, std::span<const ValueDef> stacked,
                      const Pass& pass) const {
  // The state is the number of the pass, the carried values and the lists.
  const ptrdiff_t lists = 1 + std::ssize(carried);
  Tensors state{integer(0)};
  std::ranges::copy(carried, std::back_inserter(state));
  for (const ValueDef& item : stacked)
    state.push_back(emit("SequenceEmpty", {{}}, {{"dtype", numberOf(item.dtype.value_or(DataType::Float32))}}));

  const auto goesOn = [&](const Tensors& now) {
    return count.defined() ? emit("And", {now[1], emit("Less", {now[0], count})}) : now[1];
  };
  const auto body = [&](const Tensors& now) {
    Tensors next = pass(now[0], {now.begin() + 1, now.begin() + lists});
    next.insert(next.begin(), emit("Add", {now[0], integer(1)}));
    require(next.size() == now.size(), "its body gives the wrong number of outputs");
    for (size_t i = lists; i < now.size(); ++i) next[i] = emit("SequenceInsert", {now[i], next[i]});
    return next;
  };
  const Tensors last = addWhile(graph_, state, goesOn, body, str("Loop#", values_.size()));
  return {last.begin() + 1, last.end()};
}

Tensor Scope::stackOf(const Tensor& list, const ValueDef& item, int64_t axis) const {
  Shape ifEmpty = joined({0}, item.shape.value_or(Shape()));
  std::ranges::replace(ifEmpty, -1, 0);
  return emit("ConcatFromSequence", {list}, {{"axis", axis}, {"new_axis", 1}, {"shape_if_empty", ifEmpty}});
}

Tensors Scope::addLoop(const NodeDef& node, const Tensors& inputs) const {
  const GraphDef& body = node.body("body");
  require(inputs.size() >= 2 && body.outputs.size() >= inputs.size() - 1, "its body gives too few outputs");
  require(inputs[0].defined() || inputs[1].defined(), "with neither a count nor a condition it would never end");
  const Tensor truth = ones({}, DataType::Bool);
  Tensors carried(inputs.begin() + 1, inputs.end());
  if (!inputs[1].defined()) carried[0] = truth;
  const auto stacked = std::span(body.outputs).subspan(carried.size());

  Tensors last = repeat(inputs[0], carried, stacked, [&](const Tensor& number, Tensors arguments) {
    arguments.insert(arguments.begin(), number);
    Tensors results = call(body, arguments);
    if (!inputs[1].defined()) results[0] = truth;
    return results;
  });
  for (size_t i = 0; i < stacked.size(); ++i)
    last[carried.size() + i] = stackOf(last[carried.size() + i], stacked[i], 0);
  return {last.begin() + 1, last.end()};
}

Tensors Scope::addScan(const NodeDef& node, const Tensors& inputs) const {
  const GraphDef& body = node.body("body");
  const int64_t scanned = node.attributes.integer("num_scan_inputs");
  const int64_t states = std::ssize(inputs) - scanned;
  require(scanned > 0 && states >= 0 && states <= std::ssize(body.outputs), "it cannot scan ", scanned, " inputs");
  const auto reversed = [&](const Tensor& x, int64_t axis) {
    return emit("Slice", {x, integer(-1), integer(std::numeric_limits<int64_t>::min()), integer(axis), integer(-1)});
  };
  Tensors sequences(inputs.begin() + states, inputs.end());
  for (size_t i = 0; i < sequences.size(); ++i) {
    if (entryOf(node, "scan_input_directions", i) != 0)
      sequences[i] = reversed(sequences[i], entryOf(node, "scan_input_axes", i));
  }
  const Tensor count = emit("Gather", {emit("Shape", {sequences[0]}), integer(entryOf(node, "scan_input_axes", 0))});
  Tensors carried{ones({}, DataType::Bool)};
  carried.insert(carried.end(), inputs.begin(), inputs.begin() + states);
  const auto stacked = std::span(body.outputs).subspan(states);

  Tensors last = repeat(count, carried, stacked, [&](const Tensor& number, const Tensors& now) {
    Tensors arguments(now.begin() + 1, now.end());
    for (size_t i = 0; i < sequences.size(); ++i)
      arguments.push_back(emit("Gather", {sequences[i], number}, {{"axis", entryOf(node, "scan_input_axes", i)}}));
    Tensors results = call(body, arguments);
    results.insert(results.begin(), now[0]);
    return results;
  });
  for (size_t i = 0; i < stacked.size(); ++i) {
    const int64_t axis = entryOf(node, "scan_output_axes", i);
    Tensor& output = last[carried.size() + i];
    output = stackOf(output, stacked[i], axis);
    if (entryOf(node, "scan_output_directions", i) != 0) output = reversed(output, axis);
  }
  return {last.begin() + 1, last.end()};
}

}  // namespace dl4cpp::interop::onnx
