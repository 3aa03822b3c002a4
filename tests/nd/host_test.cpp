// What the program around the library does must not change a result.
#include <gmock/gmock.h>
#include <oneapi/tbb/task_group.h>

#include "nd/tensors.h"

namespace dl4cpp::nd::test {
namespace {

template <class Work>
void inCancelledGroup(const Work& work) {
  const ExecutionScope scope({.threads = 2});
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    work();
  });
}

TEST(CancelledGroup, LeavesOpsOnArraysRight) {
  const Tensor x = ones({1 << 20});
  Tensor twos;
  inCancelledGroup([&] { twos = x + x; });
  EXPECT_EQ(min(twos).item(), 2);
  EXPECT_EQ(max(twos).item(), 2);
}

TEST(CancelledGroup, LeavesAPlanAndItsCachedConstantsRight) {
  const Tensor weights = ones({512, 512});
  const Function function([&](Tracer&, const Tensors& in) { return Tensors{linear(in[0], weights.transpose() * 2)}; });
  const Tensor x = ones({16, 512});
  Tensor first;
  inCancelledGroup([&] { first = function({x})[0]; });
  const ExecutionScope scope({.threads = 2});
  EXPECT_TRUE(areClose(first, full({16, 512}, 1024), 0));
  EXPECT_TRUE(areClose(function({x})[0], full({16, 512}, 1024), 0));
}

TEST(CancelledGroup, LeavesAConvolutionRight) {
  const Tensor x = ones({8, 64, 14, 14});
  const Tensor weights = ones({64, 32, 3, 3});
  Tensor y;
  inCancelledGroup([&] { y = convolution(x, weights, {}, {}, 2); });
  EXPECT_TRUE(areClose(y, full({8, 64, 12, 12}, 32 * 9), 0));
}

}  // namespace
}  // namespace dl4cpp::nd::test
