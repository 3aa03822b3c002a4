#include "dl4cpp/nd/blas.h"

#include <gmock/gmock.h>

#include "dl4cpp/nd/execution.h"
#include "nd/tensors.h"
#include "support/errors.h"

namespace dl4cpp::nd::test {
namespace {

using dl4cpp::test::errorOf;
using testing::HasSubstr;

class Blas : public testing::TestWithParam<DataType> {};

INSTANTIATE_TEST_SUITE_P(, Blas,
                         testing::Values(DataType::Float16, DataType::BFloat16, DataType::Float32, DataType::Float64),
                         [](const auto& info) { return toString(info.param); });

TEST_P(Blas, VectorRoutinesHonourOffsetsAndIncrements) {
  const Tensor storage = counting({8}, GetParam());
  const Tensor odd = blas::vector(storage, 3, 1, 2);        // 1 3 5
  const Tensor backward = blas::vector(storage, 3, 2, -2);  // 6 4 2
  EXPECT_EQ(blas::dot(odd, backward), 28);
  EXPECT_EQ(blas::nrm2(blas::vector(storage, 2, 3)), 5);
  blas::axpy(2, backward, odd);
  blas::scal(-0.5, backward);
  EXPECT_EQ(storage.toVector(), (Values{0, 13, -1, 11, -2, 9, -3, 7}));
  EXPECT_EQ(blas::dot(blas::vector(storage, 0, 8), blas::vector(storage, 0)), 0);
}

TEST_P(Blas, MatrixRoutinesHonourLeadingDimensions) {
  const Tensor storage = counting({9}, GetParam());
  const Tensor a = blas::matrix(storage, 2, 3, 1, 3, Order::F);  // [1 4 7; 2 5 8]
  const Tensor y = ones({4}, GetParam());
  blas::gemv(2, a, blas::vector(storage, 3), 10, blas::vector(y, 2, 1, 2));
  EXPECT_EQ(y.toVector(), (Values{1, 46, 1, 52}));

  const Tensor c = full({2, 2}, kNaN, GetParam(), Order::F);
  blas::gemm(1, a, a.transpose(), 0, c);
  EXPECT_EQ(c.toVector(), (Values{66, 78, 78, 93}));
  blas::gemm(-1, c, eye(2, GetParam()), 3, c);
  EXPECT_EQ(c.toVector(), (Values{132, 156, 156, 186}));
}

TEST(BlasCalls, TheNormNeitherOverflowsNorUnderflows) {
  for (const double unit : {1e-30, 1e30}) {
    EXPECT_NEAR(blas::nrm2(vectorOf({3 * unit, 4 * unit}, DataType::Float32)) / unit, 5, 1e-6);
  }
}

TEST(BlasCalls, AreProfiledUnderTheirOwnNames) {
  const Tensor x = ones({4});
  Profiler profiler;
  const ExecutionScope scope({.profiler = &profiler});
  blas::dot(x, x);
  blas::dot(x, x);
  ASSERT_EQ(profiler.entries().size(), 1);
  EXPECT_EQ(profiler.entries()[0].op, "dot");
  EXPECT_EQ(profiler.entries()[0].calls, 2);
}

TEST(BlasCalls, RefuseWhatDoesNotFit) {
  const Tensor x = ones({4});
  EXPECT_THAT(errorOf([&] { blas::axpy(1, x, ones({4}, DataType::Float64)); }), HasSubstr("mix float32 and float64"));
  EXPECT_THAT(errorOf([&] { blas::scal(2, ones({4}, DataType::Int32)); }), HasSubstr("scal: needs a floating dtype"));
  EXPECT_THAT(errorOf([&] { blas::dot(x, ones({5})); }), HasSubstr("[4] and [5]"));
  EXPECT_THAT(errorOf([&] { blas::gemm(1, eye(2), eye(3), 0, eye(2)); }),
              HasSubstr("gemm: b must have shape [2, 3], not [3, 3]: axis 0"));
  EXPECT_THAT(errorOf([&] { blas::vector(x, 3, 0, 2); }), HasSubstr("does not fit in 4 elements"));
  EXPECT_THAT(errorOf([&] { blas::matrix(x, 2, 2, 0, 1, Order::C); }), HasSubstr("leading dimension"));
}

}  // namespace
}  // namespace dl4cpp::nd::test
