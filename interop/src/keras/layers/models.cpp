#include <algorithm>

#include "dl4cpp/nn/layers/arrays.h"
#include "keras/shapes.h"
#include "keras/table.h"

// These map models and wrappers, which hold other layers.
namespace dl4cpp::interop::keras {
namespace {

Values sequential(LayerCall& call) {
  Values values = call.inputs();
  values[0].mask = call.mask();
  for (const Member& member : call.layer().members) values = call.runInner(member, member.name, values);
  return values;
}

/// Returns the tensors for a Functional model's inputs, with their masks. A dict gives them by key or by name.
Values modelInputs(const LayerCall& call) {
  const Layer& model = call.layer();
  std::vector<std::string> keys = model.inputKeys;
  for (size_t i = 0; model.inputKeys.empty() && i < model.inputs.size(); ++i) {
    keys.push_back(model.members[model.inputs[i].member].name);
  }
  const auto inOrder = [&](const Node* given) {
    std::vector<const Node*> parts;
    for (const std::string& key : keys) parts.push_back(given->find(key));
    if (std::ranges::count(parts, nullptr) == 0) return parts;
    parts.clear();
    if (isTensorNode(*given) || isConstantNode(*given) || given->isScalar()) return std::vector{given};
    for (const Node& part : given->isList() ? given->items() : given->entries()) parts.push_back(&part);
    return parts;
  };

  const Node* given = call.argument("inputs", 0);
  if (given == nullptr) throw InputError("it has no input.");
  Values inputs;
  for (const Node* part : inOrder(given)) std::ranges::copy(call.tensors(part), std::back_inserter(inputs));
  const Node* masks = call.argument("mask");
  const std::vector<const Node*> parts = masks != nullptr ? inOrder(masks) : std::vector<const Node*>();
  for (size_t i = 0; i < std::min(parts.size(), inputs.size()); ++i) {
    for (const Value& mask : call.tensors(parts[i])) inputs[i] = withMask(inputs[i], mask);
  }
  return inputs;
}

/// Makes each call of a Functional model once all that it reads is there.
class Walk {
 public:
  explicit Walk(LayerCall& call) : call_(call), members_(call.layer().members) {
    const std::vector<Reference>& ends = call.layer().inputs;
    const Values inputs = modelInputs(call);
    if (inputs.size() != ends.size()) {
      throw InputError(str("the model has ", ends.size(), " inputs, but is given ", inputs.size(), '.'));
    }
    for (size_t i = 0; i < ends.size(); ++i) {
      const Member& member = members_[ends[i].member];
      const bool isInput = member.layer->type == "InputLayer";
      results_[keyOf(ends[i])] = isInput ? call.runInner(member, member.name, {inputs[i]}) : Values{inputs[i]};
    }
  }

  Value valueOf(const Reference& wanted) {
    // The walk is depth first without recursion, since a chain of layers may be long. A call that is met while open is
    // a cycle.
    std::vector<Key> path{keyOf(wanted)};
    std::set<Key> open{path[0]};
    while (!results_.contains(path[0])) {
      const Key key = path.back();
      const Member& member = members_[key.first];
      if (key.second >= member.calls.size()) {
        throw InputError(str("layer ", quote(member.name), " is read, but is not one of the model's inputs."));
      }
      const Invocation& invocation = member.calls[key.second];
      size_t& ready = ready_[key];
      while (ready < invocation.tensors.size() && results_.contains(keyOf(invocation.tensors[ready]))) ++ready;
      if (ready < invocation.tensors.size()) {
        path.push_back(keyOf(invocation.tensors[ready]));
        if (open.insert(path.back()).second) continue;
        throw InputError(str("layer ", quote(member.name), ": its inputs lead round in a circle."));
      }
      Values tensors;
      for (const Reference& reference : invocation.tensors) tensors.push_back(resultOf(reference));
      results_[key] = call_.runInner(member, member.name, invocation.arguments, std::move(tensors));
      path.pop_back();
    }
    return resultOf(wanted);
  }

 private:
  using Key = std::pair<size_t, size_t>;

  static Key keyOf(const Reference& reference) { return {reference.member, reference.call}; }

  const Value& resultOf(const Reference& reference) const {
    const Values& values = results_.at(keyOf(reference));
    if (reference.tensor >= values.size()) {
      throw InputError(str("layer ", quote(members_[reference.member].name), " has no output ", reference.tensor, '.'));
    }
    return values[reference.tensor];
  }

  LayerCall& call_;
  const std::vector<Member>& members_;
  std::map<Key, Values> results_;
  std::map<Key, size_t> ready_;
};

Values functional(LayerCall& call) {
  Walk walk(call);
  // Layers go in the order of the file where that is possible, since Keras runs them in that order.
  const std::vector<Member>& members = call.layer().members;
  for (size_t i = 0; i < members.size(); ++i) {
    if (!members[i].calls.empty()) walk.valueOf({.member = i});
  }
  Values outputs;
  for (const Reference& output : call.layer().outputs) outputs.push_back(walk.valueOf(output));
  if (outputs.empty()) throw InputError("the model has no outputs.");
  return outputs;
}

/// Folding the steps into the batch gives Keras's outputs, but not always its statistics and penalties.
void refuseTrainingOfSteps(LayerCall& call, const Layer& inner, const std::shared_ptr<const Value>& mask) {
  const auto takesStatistics = [](const Layer& layer) {
    return layer.type.ends_with("BatchNormalization") && layer.trainable;
  };
  const auto penalizes = [](const Layer& layer) {
    return layer.type == "ActivityRegularization" || layer.config.find("activity_regularizer") != nullptr;
  };
  const bool bySteps = call.keras3() || (mask && mask->rank() == 2);
  if (bySteps && !call.frozen() && anyLayer(inner, takesStatistics)) {
    call.refuseTraining("BatchNormalization of each step by itself, or of masked steps, in TimeDistributed");
  }
  if (anyLayer(inner, penalizes)) call.refuseTraining("activity_regularizer in TimeDistributed");
}

/// Returns the mask of TimeDistributed's output, given that of the layer inside it.
std::shared_ptr<const Value> maskOfSteps(LayerCall& call, const Value& x, const std::shared_ptr<const Value>& inner) {
  auto mask = call.mask();
  if (call.keras3()) return call.version().atLeast(3, 16) ? nullptr : mask;
  if (inner) return std::make_shared<Value>(call.add("masks", nn::UnfoldSteps(), {*inner, x}, inner->channelAxis + 1));
  // In Keras 2, a step is shown if any part of it is.
  while (mask && mask->rank() > 2) {
    const Value last = call.arranged(*mask, kLast);
    mask = std::make_shared<Value>(call.add("any", nn::Reduce(nn::Reduce::Op::Max, {1}), {last}, 1));
  }
  return mask;
}

Values timeDistributed(LayerCall& call) {
  const Member& inner = call.layer().members.at(0);
  const auto mask = call.mask();
  Value x = withMask(call.input(), nullptr);
  if (x.rank() < 3) throw InputError(str("its input has shape ", x.shape, ", and so no steps."));
  if (call.inputs().size() > 1) throw UnsupportedError("it has several inputs, and only one is supported.");
  refuseTrainingOfSteps(call, *inner.layer, mask);
  if (inner.layer->type == "Dense") {
    const Value y = call.hidingLogits(call.runInner(inner, "", {x}).at(0));
    return {withMask(y, call.version().atLeast(3, 16) ? nullptr : mask)};
  }

  if (x.channelAxis == 1) x = call.arranged(x, kLast);
  Value steps = call.add("steps", nn::FoldSteps(), {x}, x.channelAxis - 1);
  if (mask && mask->rank() > 2) {
    steps = withMask(steps, call.add("mask", nn::FoldSteps(), {call.arranged(*mask, kLast)}, kLast));
  }
  Values outputs = call.runInner(inner, inner.layer->config.text("name", "layer"), {steps});
  for (Value& y : outputs) {
    const auto shown = maskOfSteps(call, x, y.mask);
    y = withMask(call.add("sequence", nn::UnfoldSteps(), {y, x}, y.channelAxis + 1), shown);
  }
  return outputs;
}

Values bidirectional(LayerCall& call) {
  const Values inputs = call.inputs();
  const Values states =
      inputs.size() > 1 ? Values(inputs.begin() + 1, inputs.end()) : call.tensors(call.argument("initial_state", 1));
  const auto half = std::ssize(states) / 2;
  const auto run = [&](int64_t which, const char* name) {
    Values given(states.begin() + which * half, states.begin() + (which + 1) * half);
    given.insert(given.begin(), withMask(inputs[0], call.receivedMask()));
    return call.runInner(call.layer().members.at(which), name, given);
  };
  const Values forward = run(0, "forward");
  const Values backward = run(1, "backward");

  Values both{forward[0], backward[0]};
  const bool sequences = call.layer().members[0].layer->config.flag("return_sequences");
  if (sequences) both[1] = call.add("reversed", nn::Slice(both[1].vertexAxis(1)).step(-1), {both[1]});

  using Op = nn::ElementWise::Op;
  // A mode that is there but null merges nothing.
  const std::string mode =
      call.config().text("merge_mode", call.config().node().find("merge_mode") != nullptr ? "" : "concat");
  if (mode == "concat") {
    both = {concatenated(call, both, kLast)};
  } else if (mode == "sum" || mode == "mul" || mode == "ave") {
    both = {combined(call, mode == "sum" ? Op::Add : mode == "mul" ? Op::Product : Op::Average, both)};
  } else if (!mode.empty()) {
    throw InputError(unknownName("merge_mode", mode, {"concat", "sum", "mul", "ave"}));
  }
  for (Value& output : both) output.mask = sequences ? call.maskOfSequences() : nullptr;
  both.insert(both.end(), forward.begin() + 1, forward.end());
  both.insert(both.end(), backward.begin() + 1, backward.end());
  return both;
}

constexpr Mapper kModelsMappers[] = {
    {"Sequential", "its layers", sequential, Masks::Mapped},
    {"Functional", "its layers", functional, Masks::Mapped},
    {"InputLayer", "an input", [](LayerCall& call) { return call.inputs(); }, Masks::Mapped},
    {"TimeDistributed", "any layer or model, between `fold_steps` and `unfold_steps`", timeDistributed, Masks::Mapped},
    {"Bidirectional", "`NAME/forward`, `NAME/backward` and a merge", bidirectional, Masks::Mapped},
};

}  // namespace

std::span<const Mapper> modelMappers() { return kModelsMappers; }

}  // namespace dl4cpp::interop::keras
