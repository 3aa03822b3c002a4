#pragma once

#include <set>
#include <span>

#include "backend/backend.h"
#include "engine/trace.h"

// The compiler's two forms of a program, and the passes that all backends share, in the order that they run.
namespace dl4cpp::nd::compiler {

struct CachedConstant;
class ConstantCache;

inline constexpr int kAbsent = Trace::kAbsent;

/// A traced op, with what the passes have added to it. These fields end up in its `Call`.
struct Node : Trace::Node {
  Program program;
  Epilogue epilogue;
  double density = 1;
};

/// Calls `visit` on each value that a node reads: its inputs that are present, and the operands of its epilogue.
template <class AnyNode, class Visit>
void forEachOperand(AnyNode& node, Visit visit) {
  for (auto& input : node.inputs) {
    if (input != kAbsent) visit(input);
  }
  if (node.epilogue.addend) visit(*node.epilogue.addend);
  if (node.epilogue.reluMask) visit(*node.epilogue.reluMask);
}

/// Ops on values. Nodes are in an order that they can run in.
struct Dataflow {
  Trace& trace;  ///< The program came from this trace, in which passes also record the ops that they add.
  const std::deque<Trace::Value>& values = trace.values();
  std::vector<Node> nodes;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Trace::Update> updates;
  std::set<int> invariants;  ///< These inputs and state are the same from call to call, as a constant is.

  bool isConstantSource(int value) const {
    return values[value].source == Trace::Source::Constant || invariants.contains(value);
  }

  /// Lists for each value the nodes that read it, once per read. A result counts as the node past the last.
  std::vector<std::vector<int>> readers() const;

  /// Calls `visit` on each output that is present, and on the new value of each update.
  template <class Visit>
  void forEachResult(Visit visit) {
    for (int& output : outputs) {
      if (output != kAbsent) visit(output);
    }
    for (Trace::Update& update : updates) visit(update.value);
  }
};

/// Drops the nodes that no output or update needs.
void prune(Dataflow& flow);

/// Has each scan give only the results that are read.
void pruneScans(Dataflow& flow);

/// Replaces each fused op that the backend does not support with its expansion.
void expandUnsupported(Dataflow& flow, const Backend& backend);

/// Keeps one of each set of equal scalar constants, and of equal ops on the same values.
void eliminateCommonSubexpressions(Dataflow& flow);

/// Moves the permutation after a fused op past the elementwise ops that follow it, and drops pairs that cancel.
void sinkPermutations(Dataflow& flow);

/// Moves a constant scale or shift of each channel, such as that of a trained batch normalisation, into the weights and
/// bias of the layer before.
void foldIntoWeights(Dataflow& flow);

/// Turns the elementwise nodes into programs, each of which holds up to `maxOps` connected ops.
void fuseElementwise(Dataflow& flow, size_t maxOps);

/// Moves each `tap` to just after the node that computes its input.
void hoistTaps(Dataflow& flow);

/// A block of memory.
struct Buffer {
  enum class Kind : uint8_t { Arena, Input, Output, Array, Cached };

  Kind kind = Kind::Arena;
  int64_t bytes = 0;     ///< This is its size in the arena.
  int64_t position = 0;  ///< This is its offset in the arena, or the number of the input or output.
  Tensor array;          ///< An `Array` is a constant or state.
  bool isState = false;
  std::shared_ptr<CachedConstant> cached;
};

/// A kernel call. Its arguments' layouts are within the buffers that it names, inputs first.
struct Step {
  Call call;
  std::vector<int> buffers;
  Kernel kernel;
  int scratch = kAbsent;
  PackedFormat packs;  ///< This is set in a step that packs an input for the next one.

  /// A tap may end the call by throwing, so no state is written before one and no step is chained across one.
  bool isTap() const { return call.op != nullptr && call.op->name == "tap"; }

  size_t inputCount() const { return call.inputs.size(); }
  std::span<const int> inputBuffers() const { return std::span(buffers).first(inputCount()); }
  std::span<const int> outputBuffers() const { return std::span(buffers).subspan(inputCount()); }
  const Argument& argument(size_t index) const {
    return index < inputCount() ? call.inputs[index] : call.outputs[index - inputCount()];
  }
};

/// Kernel calls on memory.
struct Schedule {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  size_t constantSteps = 0;  ///< This many steps, from the first, need not run at every call.
  std::vector<std::optional<Spec>> outputs;
  int64_t arenaBytes = 0;
  int64_t taskScratch = 0;  ///< The tasks' own scratch memory starts at this offset in the arena.
  int64_t taskStride = 0;

  /// Lists for each buffer the steps that use it, in order and once per use.
  std::vector<std::vector<int>> uses() const;
};

/// Chooses a layout for every value. Views vanish, and a copy appears wherever a kernel needs another layout.
Schedule assignLayouts(const Dataflow& flow, const Backend& backend);

/// Has elementwise steps write new state over the old, and runs them as soon as nothing else needs the old.
void updateInPlace(Schedule& schedule, const Backend& backend);

/// Has elementwise steps write over an intermediate that they are the last to read.
void reuseInputs(Schedule& schedule);

/// Does the same for the other kernels that allow it. It comes after the backend's passes, which it would hinder.
void overwriteInputs(Schedule& schedule, const Backend& backend);

/// Has steps write the outputs where they are wanted, and drops the copies that would deliver them.
void writeOutputsInPlace(Schedule& schedule);

/// Gives every step its kernel, and adds a step for each packing that a kernel asks for.
void prepareKernels(Schedule& schedule, const Backend& backend);

/// Moves the steps that read only constants to the front.
void hoistConstants(Schedule& schedule);

/// Caches what the other steps need from those.
void foldConstants(Schedule& schedule, const Backend& backend, ConstantCache& cache);

/// Gives every intermediate an offset in one arena. Those that are never alive together share memory.
void planArena(Schedule& schedule, const Backend& backend);

}  // namespace dl4cpp::nd::compiler
