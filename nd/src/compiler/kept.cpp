#include <algorithm>
#include <span>

#include "compiler/ir.h"
#include "tensor/impl.h"
#include "tensor/memory.h"

namespace dl4cpp::nd::compiler {
namespace {

/// How a settled buffer comes to hold what it does.
struct Origin {
  uint64_t fingerprint = 0;
  Tensors sources;

  void add(uint64_t part) {
    fingerprint = (fingerprint ^ part) * 0x9E3779B97F4A7C15;
    fingerprint ^= fingerprint >> 29;
  }

  void addText(std::string_view text) { add(std::hash<std::string_view>()(text)); }

  template <class Numbers>
  void addAll(const Numbers& numbers) {
    add(numbers.size());
    for (const auto number : numbers) add(number);
  }

  void addSource(const Tensor& array) {
    const auto isSame = [&](const Tensor& known) { return known.impl().buffer == array.impl().buffer; };
    if (std::ranges::none_of(sources, isSame)) sources.push_back(array);
  }
};

/// Every trace makes its literals anew, so they are known by value and all other arrays by address.
Origin originOf(const Buffer& buffer) {
  Origin origin;
  if (buffer.isConstant && buffer.array.size() == 1) {
    origin.addText(
        {static_cast<const char*>(buffer.array.rawData()), static_cast<size_t>(sizeOf(buffer.array.dtype()))});
  } else {
    origin.add(reinterpret_cast<uintptr_t>(buffer.array.impl().buffer));
    origin.addSource(buffer.array);
  }
  return origin;
}

Origin originOf(const Step& step, const Schedule& schedule, const std::vector<Origin>& origins) {
  Origin origin;
  origin.addText(step.kernel.name);
  for (const Program::Instruction& instruction : step.call.program.instructions) origin.addAll(instruction.operands);
  for (const Program::Result& result : step.call.program.results) origin.add(result.source);
  for (size_t i = 0; i < step.buffers.size(); ++i) {
    const Argument& argument = step.argument(i);
    origin.add(static_cast<uint64_t>(argument.dtype));
    origin.add(argument.layout.offset);
    origin.addAll(argument.shape());
    origin.addAll(argument.layout.strides);
    if (i >= step.inputCount()) continue;
    const Buffer& buffer = schedule.buffers[step.buffers[i]];
    const Origin input = buffer.kind == Buffer::Kind::Array ? originOf(buffer) : origins[step.buffers[i]];
    origin.add(input.fingerprint);
    for (const Tensor& source : input.sources) origin.addSource(source);
  }
  return origin;
}

bool isSettled(const Step& step) { return step.call.outputs[0].settled; }

}  // namespace

std::shared_ptr<Kept> KeptStore::share(uint64_t fingerprint, int64_t bytes, const Tensors& sources) {
  const std::scoped_lock lock(mutex);
  if (values_.size() >= nextSweep_) {
    std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
    nextSweep_ = 2 * values_.size() + 1;
  }
  std::shared_ptr<Kept> kept = values_[fingerprint].lock();
  if (!kept) values_[fingerprint] = kept = std::make_shared<Kept>(Kept{allocateFromSystem(bytes), {}, sources});
  return kept;
}

void keepSettled(Schedule& schedule, KeptStore& store) {
  const auto body = std::ranges::stable_partition(schedule.steps, isSettled);
  schedule.preamble = schedule.steps.size() - body.size();
  std::vector<bool> isNeeded(schedule.buffers.size());
  for (const Step& step : body) {
    for (const int buffer : step.buffers) {
      if (buffer != kAbsent) isNeeded[buffer] = true;
    }
  }

  std::vector<Origin> origins(schedule.buffers.size());
  for (const Step& step : std::span(schedule.steps).first(schedule.preamble)) {
    Origin origin = originOf(step, schedule, origins);
    const auto outputs = step.outputBuffers();
    const bool keeps = std::ranges::any_of(outputs, [&](int buffer) { return isNeeded[buffer]; });
    for (const int number : outputs) {
      origin.add(1);
      origins[number] = origin;
      Buffer& buffer = schedule.buffers[number];
      if (keeps)
        buffer = {.kind = Buffer::Kind::Kept, .kept = store.share(origin.fingerprint, buffer.bytes, origin.sources)};
    }
  }
}

}  // namespace dl4cpp::nd::compiler
