#include <algorithm>
#include <map>

#include "compiler/ir.h"
#include "tensor/impl.h"

namespace dl4cpp::nd::compiler {
namespace {

/// Says where a value lies.
struct Place {
  int buffer = kAbsent;
  Argument argument;
};

/// A broadcast value does not count as constant: computing with it costs less than caching a result for every shape.
bool isBroadcast(const Layout& layout) {
  return std::ranges::any_of(allAxes(std::ssize(layout.shape)),
                             [&](int64_t axis) { return layout.shape[axis] > 1 && layout.strides[axis] == 0; });
}

/// Walks the nodes once. Each kernel sees how its inputs lie and says how its outputs will, so a layout such as
/// channels-last spreads from a convolution through every op that does not mind it.
class Placement {
 public:
  Placement(const Dataflow& flow, const Backend& backend)
      : flow_(flow), backend_(backend), places_(flow.values.size()) {}

  Schedule run() && {
    for (size_t i = 0; i < flow_.inputs.size(); ++i) {
      const int input = flow_.inputs[i];
      if (input == kAbsent) continue;
      places_[input] = external(Buffer::Kind::Input, i, input);
      places_[input].argument.isConstant = flow_.isConstantSource(input);
    }
    for (const Node& node : flow_.nodes) {
      if (node.op->view) {
        placeView(node);
      } else {
        placeCall(node);
      }
    }
    deliverOutputs();
    deliverUpdates();
    return std::move(schedule_);
  }

 private:
  int addBuffer(Buffer buffer) {
    schedule_.buffers.push_back(std::move(buffer));
    return static_cast<int>(schedule_.buffers.size()) - 1;
  }

  Argument rowMajor(int value) const { return argumentOf(flow_.values[value].spec); }

  Place external(Buffer::Kind kind, size_t index, int value) {
    return {addBuffer({.kind = kind, .position = static_cast<int64_t>(index)}), rowMajor(value)};
  }

  Place inArray(int value) {
    const Tensor& array = flow_.values[value].array;
    const bool isState = flow_.values[value].source == Trace::Source::State;
    return {addBuffer({.kind = Buffer::Kind::Array, .array = array, .isState = isState}),
            {true, array.dtype(), layoutOf(array), flow_.isConstantSource(value) && !isBroadcast(layoutOf(array))}};
  }

  Place inArena(const Argument& argument) {
    int64_t bytes = 0;
    require(!__builtin_mul_overflow(argument.size(), sizeOf(argument.dtype), &bytes) && bytes < kEnd / 1024,
            "a value of shape ", argument.shape(), " is too large for any memory");
    return {addBuffer({.bytes = bytes}), argument};
  }

  Place placeOf(int value) {
    if (value == kAbsent) return {};
    if (places_[value].buffer == kAbsent) places_[value] = inArray(value);
    return places_[value];
  }

  void copy(const Place& from, const Place& to) {
    if (to.argument.size() == 0) return;
    schedule_.steps.push_back({.call = {.op = &castOp(), .inputs = {from.argument}, .outputs = {to.argument}},
                               .buffers = {from.buffer, to.buffer}});
  }

  /// Gives `value` in the layout `wanted`, copied at most once however many kernels ask.
  Place inLayout(int value, const Argument& wanted) {
    Place from = placeOf(value);
    if (from.argument.layout == wanted.layout) return from;
    for (const Place& place : copies_[value]) {
      if (place.argument.layout == wanted.layout) return place;
    }
    const Place to = inArena({true, wanted.dtype, wanted.layout, from.argument.isConstant});
    copy(from, to);
    return copies_[value].emplace_back(to);
  }

  void placeView(const Node& node) {
    Place place = placeOf(node.inputs[0]);
    if (!node.op->view(place.argument.layout, node.attributes))
      place = inLayout(node.inputs[0], rowMajor(node.inputs[0]));
    place.argument.layout = node.op->view(place.argument.layout, node.attributes).value();
    place.argument.isConstant &= !isBroadcast(place.argument.layout);
    places_[node.outputs[0]] = place;
  }

  /// Has the backend choose the layouts of a node's call, supposing that its first input lies as `first` says.
  Call callOf(const Node& node, const Argument& first) {
    Call call{.op = node.op,
              .attributes = node.attributes,
              .program = node.program,
              .epilogue = node.epilogue,
              .density = node.density};
    for (const int input : node.inputs) call.inputs.push_back(call.inputs.empty() ? first : placeOf(input).argument);
    for (const int output : node.outputs) call.outputs.push_back(rowMajor(output));
    backend_.chooseLayouts(call);
    return call;
  }

  /// A kernel that cannot take its first input as it lies may be content with a copy that another has asked for.
  Call callOf(const Node& node) {
    const Argument own = placeOf(node.inputs.at(0)).argument;
    Call call = callOf(node, own);
    if (call.inputs[0].layout == own.layout) return call;
    for (const Place& place : copies_[node.inputs[0]]) {
      Call other = callOf(node, place.argument);
      if (other.inputs[0].layout == place.argument.layout) return other;
    }
    return call;
  }

  void placeCall(Node node) {
    // A kernel gets the operands of its epilogue after the op's own inputs.
    for (std::optional<int>* operand : {&node.epilogue.addend, &node.epilogue.reluMask}) {
      if (!*operand) continue;
      node.inputs.push_back(**operand);
      *operand = static_cast<int>(node.inputs.size()) - 1;
    }
    Step step{.call = callOf(node)};
    Call& call = step.call;
    const bool isConstant = node.op->elementwise && std::ranges::all_of(call.inputs, &Argument::isConstant);
    for (Argument& output : call.outputs) output.isConstant = isConstant;

    for (size_t i = 0; i < node.inputs.size(); ++i)
      step.buffers.push_back(inLayout(node.inputs[i], call.inputs[i]).buffer);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      places_[node.outputs[i]] = inArena(call.outputs[i]);
      step.buffers.push_back(places_[node.outputs[i]].buffer);
    }
    if (std::ranges::any_of(call.outputs, [](const Argument& output) { return output.size() > 0; })) {
      schedule_.steps.push_back(std::move(step));
    }
  }

  void deliverOutputs() {
    for (size_t i = 0; i < flow_.outputs.size(); ++i) {
      const int value = flow_.outputs[i];
      schedule_.outputs.push_back(value == kAbsent ? std::nullopt : std::optional(flow_.values[value].spec));
      if (value != kAbsent) copy(placeOf(value), external(Buffer::Kind::Output, i, value));
    }
  }

  void deliverUpdates() {
    // A new value that is a view of some state has to be read before any state is written.
    std::vector<Place> sources;
    for (const Trace::Update& update : flow_.updates) {
      const Place source = placeOf(update.value);
      const bool isSafe = schedule_.buffers[source.buffer].kind == Buffer::Kind::Arena;
      sources.push_back(isSafe ? source : inArena(rowMajor(update.value)));
      if (!isSafe) copy(source, sources.back());
    }
    for (size_t i = 0; i < sources.size(); ++i) copy(sources[i], placeOf(flow_.updates[i].state));
  }

  const Dataflow& flow_;
  const Backend& backend_;
  Schedule schedule_;
  std::vector<Place> places_;
  std::map<int, std::vector<Place>> copies_;  ///< These hold a value in other layouts.
};

}  // namespace

Schedule assignLayouts(const Dataflow& flow, const Backend& backend) { return Placement(flow, backend).run(); }

}  // namespace dl4cpp::nd::compiler
