#include "cpu/fast_kernel.h"

#include "cpu/simd/loops.h"
#include "tensor/memory.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {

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

ScratchPlan::Room ScratchPlan::bytesEach(int64_t count, int tasks) {
  const Room room{needs_.eachTask};
  needs_.eachTask += aligned(count);
  needs_.tasks = std::max(needs_.tasks, tasks);
  return room;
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
