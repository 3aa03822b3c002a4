#include "cpu/fast_kernel.h"
#include "cpu/simd/loops.h"
#include "ops/split_mix.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {
namespace {

Kernel prepareBernoulli(const Call& call) {
  const uint64_t threshold = SplitMix::thresholdFor(call.attributes.real("probability"));
  return {"vectors",
          {},
          [threshold, draw = call.attributes.integer("draw"), count = call.outputs[0].size()](const Buffers& buffers) {
            const SplitMix words(buffers.in<int64_t>(0), draw);
            parallelFor(count, 1, [&](int64_t begin, int64_t end) {
              simd::bernoulli(words.stateAt(begin), threshold, buffers.out(0) + begin, end - begin);
            });
          }};
}

const FastKernel kBernoulli({
    .op = "random_bernoulli",
    .takesAnyNumbers = true,
    .accepts =
        [](const Call& call) {
          const double probability = call.attributes.real("probability");
          return call.outputs[0].dtype == DataType::Float32 && probability >= 0 && probability <= 1;
        },
    .arrange = [](Call& call) { call.inputs[0].makeRowMajor(); },
    .prepare = prepareBernoulli,
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
