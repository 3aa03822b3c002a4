#include "compiler/plan.h"

#include <algorithm>

#include "engine/observe.h"
#include "tensor/impl.h"
#include "tensor/memory.h"
#include "threads/parallel.h"
#include "threads/team.h"

namespace dl4cpp::nd {
namespace {

using compiler::Buffer;
using compiler::kAbsent;
using compiler::Step;

Tensors tensorsAt(const std::vector<Argument>& arguments, std::byte* const* addresses) {
  Tensors tensors(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (argument.present)
      tensors[i] = Tensor::wrap(addresses[i], argument.dtype, argument.shape(), argument.layout.strides);
  }
  return tensors;
}

void runObserved(const Step& step, const Buffers& buffers) {
  const std::string_view name = step.call.program.instructions.size() > 1 ? "elementwise" : step.call.op->name;
  observe(name, step.kernel.name, tensorsAt(step.call.inputs, buffers.inputs),
          tensorsAt(step.call.outputs, buffers.outputs), [&] { step.kernel.run(buffers); });
}

}  // namespace

std::byte* Arena::reserve(int64_t bytes) {
  if (bytes > bytes_) {
    *this = {};  // Frees the old memory first.
    memory_ = allocateFromSystem(bytes);
    bytes_ = bytes;
  }
  return memory_.get();
}

Plan::Plan(compiler::Schedule schedule, compiler::KeptStore* store)
    : schedule_(std::move(schedule)), store_(store), bases_(schedule_.buffers.size()) {
  for (const Step& step : schedule_.steps) {
    firstBindings_.push_back(bindings_.size());
    for (size_t i = 0; i < step.buffers.size(); ++i) {
      hasDoubles_ |= step.argument(i).dtype == DataType::Float64 && step.call.op != &castOp();
      bindings_.push_back({step.buffers[i], step.argument(i).layout.offset * sizeOf(step.argument(i).dtype)});
    }
    bindings_.push_back({step.scratch, 0});
  }
  addresses_.resize(bindings_.size());
}

void Plan::provideOutputs(const Tensors& inputs, Tensors& outputs) const {
  outputs.resize(schedule_.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::optional<Spec>& spec = schedule_.outputs[i];
    Tensor& output = outputs[i];
    const auto overlaps = [&](const Tensor& other) { return other.defined() && mayOverlap(other, output); };
    if (!spec) {
      output = {};
    } else if (!output.defined() || output.dtype() != spec->dtype || output.shape() != spec->shape ||
               !output.isContiguous() || std::ranges::any_of(inputs, overlaps) ||
               std::any_of(outputs.data(), &output, overlaps)) {
      output = empty(spec->shape, spec->dtype);
    }
  }
}

void Plan::bind(const Tensors& inputs, const Tensors& outputs, std::byte* arena) {
  taskScratch_ = arena + schedule_.taskScratch;
  for (size_t i = 0; i < bases_.size(); ++i) {
    const Buffer& buffer = schedule_.buffers[i];
    switch (buffer.kind) {
      case Buffer::Kind::Arena:
        bases_[i] = arena + buffer.position;
        break;
      case Buffer::Kind::Input:
        bases_[i] = static_cast<std::byte*>(inputs[buffer.position].rawData());
        break;
      case Buffer::Kind::Output:
        bases_[i] = static_cast<std::byte*>(outputs[buffer.position].rawData());
        break;
      case Buffer::Kind::Array:
        bases_[i] = buffer.array.impl().buffer;
        break;
      case Buffer::Kind::Kept:
        bases_[i] = buffer.kept->memory.get();
        break;
    }
  }
  for (size_t i = 0; i < bindings_.size(); ++i) {
    addresses_[i] = bindings_[i].buffer == kAbsent ? nullptr : bases_[bindings_[i].buffer] + bindings_[i].offset;
  }
}

void Plan::runStep(size_t index, bool observed) const {
  const Step& step = schedule_.steps[index];
  std::byte* const* first = addresses_.data() + firstBindings_[index];
  Buffers buffers{first, first + step.inputCount(), first[step.buffers.size()], taskScratch_, schedule_.taskStride};
  if (step.holdsTaskScratch()) {
    buffers.taskScratch = buffers.scratch + step.kernel.scratch.shared;
    buffers.taskStride = step.kernel.scratch.eachTask;
  }
  if (observed) return runObserved(step, buffers);
  step.kernel.run(buffers);
}

void Plan::refresh(int64_t revision) {
  const std::scoped_lock lock(store_->mutex);
  const auto isCurrent = [&](const Buffer& buffer) { return buffer.kept && buffer.kept->revision == revision; };
  if (std::ranges::any_of(schedule_.buffers, [&](const Buffer& buffer) { return buffer.kept && !isCurrent(buffer); })) {
    for (size_t index = 0; index < schedule_.preamble; ++index) {
      // Other threads may be reading what is current.
      if (!isCurrent(schedule_.buffers[schedule_.steps[index].buffers.back()])) runStep(index, isObserved());
    }
    for (const Buffer& buffer : schedule_.buffers) {
      if (buffer.kept) buffer.kept->revision = revision;
    }
  }
  revision_ = revision;
}

void Plan::run(const Tensors& inputs, Tensors& outputs, Arena& arena, int64_t revision) {
  const auto hasGaps = [](const Tensor& input) { return input.defined() && !input.isContiguous(); };
  if (&inputs == &outputs || std::ranges::any_of(inputs, hasGaps)) {
    Tensors compact;
    for (const Tensor& input : inputs) compact.push_back(hasGaps(input) ? input.dup() : input);
    return run(compact, outputs, arena, revision);
  }
  provideOutputs(inputs, outputs);
  bind(inputs, outputs, arena.reserve(schedule_.arenaBytes));

  isolated([&] {
    std::optional<FlushDenormals> flush;
    if (!hasDoubles_) flush.emplace();
    if (schedule_.preamble > 0 && revision_ != revision) refresh(revision);
    const bool observed = isObserved();
    Team team;
    for (size_t index = schedule_.preamble; index < schedule_.steps.size(); ++index) runStep(index, observed);
  });
}

Plan compile(Trace& trace, std::vector<int> inputs, std::vector<int> outputs, const CompileOptions& options) {
  compiler::Dataflow flow{.values = {trace.values().begin(), trace.values().end()},
                          .inputs = std::move(inputs),
                          .outputs = std::move(outputs),
                          .updates = trace.updates(),
                          .stateIsSettled = options.stateIsSettled};
  for (const Trace::Node& node : trace.nodes()) flow.nodes.push_back({node});

  prune(flow);
  if (options.optimize) {
    shareDuplicates(flow);
    sinkPermutations(flow, trace);
    foldIntoWeights(flow, trace);
    markSparse(flow);
    fuseEpilogues(flow);
  }
  groupElementwise(flow, /*fuse=*/options.optimize);
  hoistTaps(flow);

  compiler::Schedule schedule = assignLayouts(flow);
  if (options.optimize) {
    updateInPlace(schedule);
    reuseInputs(schedule);
    chainSteps(schedule);
    overwriteInputs(schedule);
  }
  prepareKernels(schedule);
  if (options.optimize && options.store) keepSettled(schedule, *options.store);
  planArena(schedule);
  return {std::move(schedule), options.store};
}

}  // namespace dl4cpp::nd
