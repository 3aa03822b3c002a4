#include <algorithm>

#include "compiler/constant_cache.h"
#include "compiler/ir.h"
#include "tensor/impl.h"

namespace dl4cpp::nd::compiler {
namespace {

std::shared_ptr<CachedConstant> internSource(const Buffer& buffer, ConstantCache& cache) {
  const Tensor& array = buffer.array;
  if (!buffer.isState && array.size() == 1) {
    return cache.intern({.literal = std::string(static_cast<const char*>(array.rawData()), sizeOf(array.dtype()))}, {});
  }
  const Storage& storage = array.impl().storage;
  return cache.intern({.array = storage.data}, {storage.owner});
}

bool isConstant(const Step& step) { return step.call.outputs[0].isConstant; }

}  // namespace

void hoistConstants(Schedule& schedule) {
  schedule.constantSteps = schedule.steps.size() - std::ranges::stable_partition(schedule.steps, isConstant).size();
}

void foldConstants(Schedule& schedule, const Backend& backend, ConstantCache& cache) {
  hoistConstants(schedule);
  std::vector<bool> isNeeded(schedule.buffers.size());
  for (const Step& step : std::span(schedule.steps).subspan(schedule.constantSteps)) {
    for (const int buffer : step.buffers) {
      if (buffer != kAbsent) isNeeded[buffer] = true;
    }
  }

  const std::scoped_lock lock(cache.mutex);
  std::vector<std::shared_ptr<CachedConstant>> constants(schedule.buffers.size());
  for (const Step& step : std::span(schedule.steps).first(schedule.constantSteps)) {
    ConstantKey key{.backend = &backend, .program = step.call.program, .packs = step.packs};
    for (size_t i = 0; i < step.buffers.size(); ++i) key.arguments.push_back(step.argument(i));
    std::vector<std::shared_ptr<const void>> inputs;
    for (const int input : step.inputBuffers()) {
      const Buffer& buffer = schedule.buffers[input];
      if (buffer.kind == Buffer::Kind::Array) constants[input] = internSource(buffer, cache);
      key.inputs.push_back(constants[input].get());
      inputs.push_back(constants[input]);
    }

    const bool isCached = std::ranges::any_of(step.outputBuffers(), [&](int output) { return isNeeded[output]; });
    for (const int output : step.outputBuffers()) {
      const std::shared_ptr<CachedConstant>& constant = constants[output] = cache.intern(key, inputs);
      ++key.output;
      if (!isCached) continue;
      Buffer& buffer = schedule.buffers[output];
      if (!constant->storage.data) constant->storage = backend.allocate(buffer.bytes, Backend::Owner::Plan);
      buffer = {.kind = Buffer::Kind::Cached, .cached = constant};
    }
  }
}

}  // namespace dl4cpp::nd::compiler
