#include "cpu/fast_kernel.h"

#include <algorithm>
#include <map>

#include "cpu/simd/loops.h"
#include "tensor/memory.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {
namespace {

/// More scratch memory than this does not stay in one core's cache from one kernel to the next.
constexpr int64_t kMaxCachedScratch = int64_t{1} << 20;

std::map<std::string_view, const FastKernel*>& registry() {
  static std::map<std::string_view, const FastKernel*> kernels;
  return kernels;
}

}  // namespace

FastKernel::FastKernel(const FastKernelDefinition& definition) : FastKernelDefinition(definition) {
  registry().emplace(op, this);
}

const FastKernel* findFastKernel(const Op& op) {
  if (op.elementwise) return nullptr;
  const auto found = registry().find(op.name);
  return found == registry().end() ? nullptr : found->second;
}

const FastKernel* fastKernelFor(const Call& call) {
  const FastKernel* kernel = findFastKernel(*call.op);
  if (!kernel) return nullptr;
  const DataType dtype = call.inputs[0].dtype;
  if (kernel->takesAnyNumbers ? dtype == DataType::String : dtype != DataType::Float32) return nullptr;
  const auto isEmpty = [](const Argument& argument) { return argument.present && argument.size() == 0; };
  if (std::ranges::any_of(call.inputs, isEmpty) || std::ranges::any_of(call.outputs, isEmpty)) return nullptr;
  return !kernel->accepts || kernel->accepts(call) ? kernel : nullptr;
}

Kernel withScratchPlaced(Kernel kernel) {
  const Scratch scratch = kernel.scratch;
  const int64_t unused = std::max(availableThreads() - scratch.tasks, 1) * scratch.eachTask;
  if (unused <= kMaxCachedScratch) return kernel;
  kernel.scratch = {.shared = scratch.total()};
  kernel.run = [scratch, run = std::move(kernel.run)](const Buffers& buffers) {
    run({buffers.inputs, buffers.outputs, buffers.scratch, buffers.scratch + scratch.shared, scratch.eachTask});
  };
  return kernel;
}

void arrangeAll(Call& call, const Axes& order) {
  for (std::vector<Argument>* arguments : {&call.inputs, &call.outputs}) {
    for (Argument& argument : *arguments) {
      argument.makeDense(argument.rank() == std::ssize(order) ? order : allAxes(argument.rank()));
    }
  }
}

void arrangeChannelsLast(Call& call, size_t inputs, size_t outputs) {
  const auto arrange = [](std::vector<Argument>& arguments, size_t count) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i].makeDense(i < count ? channelsLast(arguments[i].rank()) : allAxes(arguments[i].rank()));
    }
  };
  arrange(call.inputs, inputs);
  arrange(call.outputs, outputs);
}

ScratchPlan::Shared ScratchPlan::floats(int64_t count, int64_t copies) {
  const Shared region{needs_.shared, aligned(count * static_cast<int64_t>(sizeof(float)))};
  needs_.shared += region.bytesEach * copies;
  return region;
}

ScratchPlan::PerTask ScratchPlan::bytesEach(int64_t count, int tasks) {
  const PerTask buffer{needs_.eachTask};
  needs_.eachTask += aligned(count);
  needs_.tasks = std::max(needs_.tasks, tasks);
  return buffer;
}

void ScratchPlan::Shared::addUp(const Buffers& buffers, int64_t copies, int64_t count, float* total) const {
  const Loop add = simd::findLoop("add");
  if (copies == 1 && total != in(buffers)) std::copy_n(in(buffers), count, total);
  parallelFor(count, copies - 1, [&](int64_t begin, int64_t end) {
    for (int64_t copy = 1; copy < copies; ++copy) {
      add((copy == 1 ? in(buffers) : total) + begin, in(buffers, copy) + begin, nullptr, total + begin, end - begin);
    }
  });
}

}  // namespace dl4cpp::nd::cpu
