#pragma once

#include <span>

#include "compiler/kept.h"
#include "engine/backend.h"
#include "engine/trace.h"

// The compiler's two forms of a program, and the passes over them in the order that they run.
namespace dl4cpp::nd::compiler {

inline constexpr int kAbsent = Trace::kAbsent;

struct Node : Trace::Node {
  Program program;  ///< For elementwise ops, once they are grouped.
};

/// Ops on values. Nodes are in an order that they can run in.
struct Dataflow {
  std::vector<Trace::Value> values;
  std::vector<Node> nodes;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Trace::Update> updates;
  bool stateIsSettled = false;  ///< Whether the state that is not updated here changes only now and then.

  /// Whether a constant, state or input is the same from call to call.
  bool isSettledSource(int value) const;

  /// For each value, the nodes that read it, once per read. An output or an update counts as the node past the last.
  std::vector<std::vector<int>> readers() const;
};

/// Drops the nodes that no output or update needs.
void prune(Dataflow& flow);

/// Keeps one of each set of equal scalar constants, and of equal ops on the same values.
void shareDuplicates(Dataflow& flow);

/// Moves the permutation after a fused op past the elementwise ops that follow it, and drops pairs that cancel. The new
/// ops are recorded in `trace`.
void sinkPermutations(Dataflow& flow, Trace& trace);

/// Moves a settled scale or shift of each channel, such as that of a trained batch normalisation, into the weights and
/// bias of the layer before. The new ops are recorded in `trace`, which `flow` came from.
void foldIntoWeights(Dataflow& flow, Trace& trace);

/// Hints, by the attribute "sparse", that a product's activations or gradient should be half zeros or more, since they
/// come from a ReLU or from the gradient of a ReLU or of max pooling.
void markSparse(Dataflow& flow);

/// Lets kernels take over the cheap ops around them, such as the ReLU after a convolution.
void fuseEpilogues(Dataflow& flow);

/// Gives every elementwise node a program; with `fuse`, one program for each chain of them.
void groupElementwise(Dataflow& flow, bool fuse);

/// Moves each `tap` to just after the node that computes its input.
void hoistTaps(Dataflow& flow);

/// A piece of memory.
struct Buffer {
  enum class Kind : uint8_t { Arena, Input, Output, Array, Kept };

  Kind kind = Kind::Arena;
  int64_t bytes = 0;     ///< In the arena.
  int64_t position = 0;  ///< The offset in the arena, or the number of the input or output.
  Tensor array;          ///< A constant or state.
  bool isConstant = false;
  std::shared_ptr<Kept> kept;
};

/// A kernel call. Its arguments' layouts are within the buffers that it names, inputs first.
struct Step {
  Call call;
  std::vector<int> buffers;
  Kernel kernel;
  int scratch = kAbsent;

  /// Whether its tasks' scratch memory lies in its own, being too large to stay in cache between kernels.
  bool holdsTaskScratch() const { return kernel.scratch.eachTask > int64_t{1} << 20; }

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
  size_t preamble = 0;  ///< How many steps, from the first, serve only to fill the kept buffers.
  std::vector<std::optional<Spec>> outputs;
  int64_t arenaBytes = 0;
  int64_t taskScratch = 0;  ///< Where in the arena the tasks' own scratch memory starts.
  int64_t taskStride = 0;

  /// For each buffer, the steps that use it, in order and once per use.
  std::vector<std::vector<int>> uses() const;
};

/// Chooses a layout for every value. Views vanish, and a copy appears wherever a kernel needs another layout.
Schedule assignLayouts(const Dataflow& flow);

/// Has elementwise steps write new state over the old, and runs them as soon as nothing else needs the old.
void updateInPlace(Schedule& schedule);

/// Has elementwise steps write over an intermediate that they are the last to read.
void reuseInputs(Schedule& schedule);

/// Makes one step of two where one kernel can run the other stretch by stretch: a product and its GELU, a convolution
/// and its pooling, a weight gradient and its update.
void chainSteps(Schedule& schedule);

/// As `reuseInputs`, for the other kernels that allow it. It comes after chaining, which it would get in the way of.
void overwriteInputs(Schedule& schedule);

/// Also adds a step for each packing that a kernel asks for.
void prepareKernels(Schedule& schedule);

/// Makes a preamble of the steps that read only settled values, and keeps what the other steps need from them.
void keepSettled(Schedule& schedule, KeptStore& store);

/// Gives every intermediate an offset in one arena. Those that are never alive together share memory.
void planArena(Schedule& schedule);

}  // namespace dl4cpp::nd::compiler
