#include "dl4cpp/nd/internal/recording.h"

#include "engine/scan.h"

namespace dl4cpp::nd {
namespace {

/// Some values of a trace, as a function of others.
struct Part {
  std::shared_ptr<Trace> trace;
  std::vector<int> inputs;
  std::vector<int> outputs;
};

Part traced(const Function::Body& body, const Specs& specs) {
  Part part{std::make_shared<Trace>()};
  Tensors inputs;
  for (const Spec& spec : specs)
    part.inputs.push_back(part.trace->valueOf(inputs.emplace_back(part.trace->input(spec))));
  for (const Tensor& output : body(*part.trace, inputs)) part.outputs.push_back(part.trace->valueOf(output));
  return part;
}

/// Applies the ops again in a new trace, each as `lower` says. Returns whether it changed any.
bool lowerOnce(Part& part, const Lowering& lower) {
  const Part old = part;
  Specs specs;
  for (const int input : old.inputs) specs.push_back(old.trace->spec(input));
  bool changed = false;
  const auto replay = [&](Tracer& tracer, const Tensors& inputs) {
    std::map<int, Tensor> known{{Trace::kAbsent, {}}};
    const auto learn = [&](const std::vector<int>& values, const Tensors& tensors) {
      for (size_t i = 0; i < std::min(values.size(), tensors.size()); ++i) known[values[i]] = tensors[i];
    };
    // Constants stay symbolic, so that no op on them is folded away.
    const auto recall = [&](const std::vector<int>& values) {
      Tensors tensors;
      for (const int value : values) {
        if (!known.contains(value)) known[value] = dynamic_cast<Trace&>(tracer).lift(old.trace->values()[value].array);
        tensors.push_back(known[value]);
      }
      return tensors;
    };
    learn(old.inputs, inputs);
    for (const Trace::Node* node : old.trace->nodesBetween(old.inputs, old.outputs)) {
      const Tensors operands = recall(node->inputs);
      const std::optional<Tensors> lowered = lower(tracer, *node->op, operands, node->attributes);
      changed |= lowered.has_value();
      learn(node->outputs, lowered ? *lowered : nd::apply(*node->op, operands, node->attributes));
    }
    return recall(old.outputs);
  };
  part = traced(replay, specs);
  return changed;
}

Recording recordingOf(Part part, const Lowering& lower) {
  for (bool changed = lower != nullptr; changed;) changed = lowerOnce(part, lower);
  Recording recording{.inputs = part.inputs, .outputs = part.outputs};
  for (const Trace::Value& value : part.trace->values())
    recording.values.push_back({value.spec, value.source == Trace::Source::Node ? Tensor() : value.array});
  for (const Trace::Node* node : part.trace->nodesBetween(part.inputs, part.outputs)) {
    Recording::Node& own = recording.nodes.emplace_back(node->op, node->inputs, node->outputs, node->attributes);
    if (node->op != &findOp("scan")) continue;
    const ScanBody& body = node->attributes.scanBody("body");
    own.body = std::make_shared<Recording>(recordingOf({body.trace, body.inputs, body.outputs}, lower));
    own.attributes.set({"carries", body.carries}).set({"sequences", body.sequences});
  }
  return recording;
}

}  // namespace

Recording record(const Function::Body& body, const Specs& inputs, const Lowering& lower) {
  return recordingOf(traced(body, inputs), lower);
}

}  // namespace dl4cpp::nd
