#include "compiler/plan.h"

#include <algorithm>

#include "compiler/constant_cache.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {

using compiler::Buffer;
using compiler::kAbsent;
using compiler::Step;

namespace {

std::byte* addressOf(const Tensor& array) { return static_cast<std::byte*>(array.rawData()); }
std::byte* addressOf(std::byte* address) { return address; }

}  // namespace

std::byte* Arena::reserve(const Backend& backend, int64_t bytes) {
  if (bytes > bytes_) {
    *this = Arena(device());  // This frees the old memory first.
    storage_ = backend.allocate(bytes, Backend::Owner::Plan);
    bytes_ = bytes;
  }
  return storage_.data;
}

Plan::Plan(compiler::Schedule schedule, const Backend& backend, compiler::ConstantCache* cache)
    : schedule_(std::move(schedule)), backend_(&backend), cache_(cache), bases_(schedule_.buffers.size()) {
  for (const Step& step : schedule_.steps) {
    for (size_t i = 0; i < step.buffers.size(); ++i) {
      usesFloat64_ |= step.argument(i).dtype == DataType::Float64 && step.call.op != &castOp();
      bindings_.push_back({step.buffers[i], step.argument(i).layout.offset * sizeOf(step.argument(i).dtype)});
    }
  }
  addresses_.resize(bindings_.size());
  std::byte* const* first = addresses_.data();
  for (const Step& step : schedule_.steps) {
    launches_.push_back({&step.call, &step.kernel, {first, first + step.inputCount()}});
    first += step.buffers.size();
  }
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
      output = emptyInOrder(spec->shape, spec->dtype, allAxes(std::ssize(spec->shape)), backend_->properties().device);
    }
  }
}

template <class Addresses>
void Plan::bind(const Addresses& inputs, const Addresses& outputs, std::byte* arena) {
  for (size_t i = 0; i < bases_.size(); ++i) {
    const Buffer& buffer = schedule_.buffers[i];
    switch (buffer.kind) {
      case Buffer::Kind::Arena:
        bases_[i] = arena + buffer.position;
        break;
      case Buffer::Kind::Input:
        bases_[i] = addressOf(inputs[buffer.position]);
        break;
      case Buffer::Kind::Output:
        bases_[i] = addressOf(outputs[buffer.position]);
        break;
      case Buffer::Kind::Array:
        bases_[i] = buffer.array.impl().storage.data;
        break;
      case Buffer::Kind::Cached:
        bases_[i] = buffer.cached->storage.data;
        break;
    }
  }
  for (size_t i = 0; i < bindings_.size(); ++i) {
    addresses_[i] = bindings_[i].buffer == kAbsent ? nullptr : bases_[bindings_[i].buffer] + bindings_[i].offset;
  }
  if (arena != arena_) bindScratch(arena);
}

void Plan::bindScratch(std::byte* arena) {
  arena_ = arena;
  for (size_t i = 0; i < launches_.size(); ++i) {
    const int scratch = schedule_.steps[i].scratch;
    Buffers& buffers = launches_[i].buffers;
    buffers.scratch = scratch == kAbsent ? nullptr : bases_[scratch];
    buffers.taskScratch = arena + schedule_.taskScratch;
    buffers.taskStride = schedule_.taskStride;
  }
}

void Plan::refreshConstants(int64_t revision) {
  const std::scoped_lock lock(cache_->mutex);
  const auto isCurrent = [&](const Buffer& buffer) { return buffer.cached && buffer.cached->revision == revision; };
  const auto isStale = [&](const Buffer& buffer) { return buffer.cached && !isCurrent(buffer); };
  if (std::ranges::any_of(schedule_.buffers, isStale)) {
    // What is current must not be written again, since other threads may be reading it.
    std::vector<Launch> launches;
    for (size_t index = 0; index < schedule_.constantSteps; ++index) {
      if (!isCurrent(schedule_.buffers[schedule_.steps[index].buffers.back()])) launches.push_back(launches_[index]);
    }
    backend_->run(launches, usesFloat64_);
    backend_->synchronize();
    for (const Buffer& buffer : schedule_.buffers) {
      if (buffer.cached) buffer.cached->revision = revision;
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
  bind(inputs, outputs, arena.reserve(*backend_, schedule_.arenaBytes));
  if (schedule_.constantSteps > 0 && revision_ != revision) refreshConstants(revision);
  backend_->run(std::span(launches_).subspan(schedule_.constantSteps), usesFloat64_);
  backend_->synchronize();
}

void Plan::iterate(std::span<std::byte* const> inputs, std::span<std::byte* const> outputs, std::byte* arena,
                   bool isFirst) {
  bind(inputs, outputs, arena);
  for (const Launch& launch : std::span(launches_).subspan(isFirst ? 0 : schedule_.constantSteps)) {
    launch.kernel->run(launch.buffers);
  }
}

}  // namespace dl4cpp::nd
