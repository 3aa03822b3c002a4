#include "compiler/plan.h"

#include <algorithm>

#include "cpu/parallel.h"
#include "engine/observe.h"
#include "tensor/impl.h"
#include "tensor/memory.h"

namespace dl4cpp::nd {
namespace {

using compiler::Buffer;
using compiler::kAbsent;
using compiler::Step;

Tensors tensorsAt(const std::vector<Argument>& arguments, std::byte* const* addresses) {
  Tensors tensors(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (argument.present) tensors[i] = Tensor::wrap(addresses[i], argument.dtype, argument.shape(), argument.layout.strides);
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

Plan::Plan(compiler::Schedule schedule) : schedule_(std::move(schedule)), bases_(schedule_.buffers.size()) {
  for (const Step& step : schedule_.steps) {
    for (size_t i = 0; i < step.buffers.size(); ++i) {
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
    const auto isRead = [&](const Tensor& input) { return input.defined() && mayOverlap(input, output); };
    if (!spec) {
      output = {};
    } else if (!output.defined() || output.dtype() != spec->dtype || output.shape() != spec->shape ||
               !output.isContiguous() || std::ranges::any_of(inputs, isRead)) {
      output = empty(spec->shape, spec->dtype);
    }
  }
}

void Plan::bind(const Tensors& inputs, const Tensors& outputs, std::byte* arena) {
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
    }
  }
  for (size_t i = 0; i < bindings_.size(); ++i) {
    addresses_[i] = bindings_[i].buffer == kAbsent ? nullptr : bases_[bindings_[i].buffer] + bindings_[i].offset;
  }
}

void Plan::run(const Tensors& inputs, Tensors& outputs, Arena& arena) {
  const auto hasGaps = [](const Tensor& input) { return input.defined() && !input.isContiguous(); };
  if (&inputs == &outputs || std::ranges::any_of(inputs, hasGaps)) {
    Tensors compact;
    for (const Tensor& input : inputs) compact.push_back(hasGaps(input) ? input.dup() : input);
    return run(compact, outputs, arena);
  }
  provideOutputs(inputs, outputs);
  bind(inputs, outputs, arena.reserve(schedule_.arenaBytes));

  const cpu::FlushDenormals flush;
  const bool observed = isObserved();
  std::byte* const* next = addresses_.data();
  for (const Step& step : schedule_.steps) {
    const Buffers buffers{next, next + step.inputCount(), next[step.buffers.size()]};
    next += step.buffers.size() + 1;
    if (observed) {
      runObserved(step, buffers);
    } else {
      step.kernel.run(buffers);
    }
  }
}

Plan compile(const Trace& trace, std::vector<int> inputs, std::vector<int> outputs, bool optimize) {
  compiler::Dataflow flow{.values = {trace.values().begin(), trace.values().end()},
                          .inputs = std::move(inputs),
                          .outputs = std::move(outputs),
                          .updates = trace.updates()};
  for (const Trace::Node& node : trace.nodes()) flow.nodes.push_back({node});

  prune(flow);
  if (optimize) {
    shareDuplicates(flow);
    fuseEpilogues(flow);
  }
  groupElementwise(flow, /*fuse=*/optimize);

  compiler::Schedule schedule = assignLayouts(flow);
  if (optimize) {
    updateInPlace(schedule);
    reuseInputs(schedule);
  }
  prepareKernels(schedule);
  planArena(schedule);
  return Plan(std::move(schedule));
}

}  // namespace dl4cpp::nd
