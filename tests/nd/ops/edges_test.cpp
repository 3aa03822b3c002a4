// What the table cannot show: errors, special values, kinks, and the checker that it relies on.
#include <gmock/gmock.h>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/gradient_check.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"
#include "nd/tensors.h"
#include "support/errors.h"

namespace dl4cpp::nd::test {
namespace {

using dl4cpp::test::errorOf;
using testing::HasSubstr;
using enum DataType;

Values gradientOf(Tensor (*function)(const Tensor&), const Tensor& x) {
  return Function([&](Tracer&, const Tensors& xs) { return gradients(sum(function(xs[0])), xs); })({x})[0].toVector();
}

TEST(OpErrors, NameTheOpAndTheValues) {
  static const Tensor x = counting({2, 3});
  const std::vector<std::pair<void (*)(), const char*>> table{
      {[] { x + ones({4}); }, "add: shapes [2, 3] and [4] do not broadcast"},
      {[] { x.reshape({4, -1}); }, "reshape: cannot give the 6 elements"},
      {[] { sum(x, {2}); }, "sum: axis 2 is out of range for rank 2"},
      {[] { mean(x, {1, -1}); }, "mean: axes [1, -1] name axis 1 twice"},
      {[] { max(zeros({2, 0}), {1}); }, "max: shape [2, 0] has no elements along axes [1]"},
      {[] { argMax(ones({200}), {}, false, Int8); }, "arg_max: int8 cannot hold values up to 199"},
      {[] { concat({x, ones({3, 2})}, 0); }, "concat: shapes [2, 3] and [3, 2] may differ only along axis 0"},
      {[] { concat({}, 0); }, "concat: cannot take 0 inputs"},
      {[] { maxPool(ones({1, 1, 2, 2}), {5000, 5000}, {{}, {}, {2500, 2500}, {2500, 2500}}); },
       "max_pool: kernel [5000, 5000] has more than 16777216 cells"},
      {[] { split(x, 2, 1); }, "split: axis 1 of shape [2, 3] does not divide into 2"},
      {[] { splitSizes(x, {1, 1}, 1); }, "split_sizes: sizes [1, 1] do not add up"},
      {[] { pad(x, {2, 0}, {0, 0}, PadMode::Reflect); }, "pad: axis 0 of shape [2, 3] is too short to mirror 2"},
      {[] { pad(x, {kEnd, 0}, {1, 0}); }, "more than 64 bits"},
      {[] { tile(x, {kEnd, 1}); }, "than 64 bits"},
      {[] { gather(x, vectorOf({0, 2})); }, "gather: index 2 is out of range for an axis of size 2"},
      {[] { gather(x, vectorOf({0.5})); }, "gather: index 0.5 is not a whole number"},
      {[] { gather(x, vectorOf({kNaN})); }, "is not a whole number"},
      {[] { scatter(x, vectorOf({-3}), scalar(1)); }, "scatter: index -3 is out of range"},
      {[] { topK(x, 4); }, "top_k: cannot pick 4 of 3"},
      {[] { sort(scalar(1)); }, "sort: axis -1 is out of range for rank 0"},
      {[] { argSort(ones({200}), 0, SortOrder::Ascending, Int8); }, "arg_sort: int8 cannot hold values up to 199"},
      {[] { bincount(vectorOf({-1, 3})); }, "bincount: values from -1 to 3"},
      {[] { ones({2}, Int32) / 0; }, "division by zero"},
      {[] { matmul(x, x); }, "[2, 3] has size 3 on axis 1, but the right operand [2, 3] has 2 on axis 0"},
      {[] { linear(x, x); }, "linear: the input [2, 3] has 3 features on axis 1, but the weights [2, 3] expect 2"},
      {[] { linear(x, ones({3, 5}), ones({4})); },
       "the bias must have shape [5], not [4]: axis 0 has size 4 instead of 5"},
      {[] { convolution(ones({1, 6, 5}), ones({4, 2, 3}), {}, {}, 2); },
       "has 6 channels on axis 1, but the weights [4, 2, 3] in 2 groups expect 4"},
      {[] { convolution(ones({1, 6, 5}), ones({3, 3, 3}), {}, {}, 2); },
       "3 channels on axis 0, which must be a multiple of the 2 groups"},
      {[] { transposedConvolution(ones({1, 6, 5}), ones({4, 2, 3})); },
       "has 6 channels on axis 1, but the weights [4, 2, 3] expect 4"},
      {[] { maxPool(ones({1, 1, 4, 2}), {3, 3}); },
       "the kernel spans 3 on axis 3, but the input [1, 1, 4, 2] has only 2"},
      {[] { maxPool(ones({1, 1, 4, 2}), {2}); }, "kernel [2] must have 2 sizes"},
      {[] { maxPool(ones({1, 1, 4, 2}), {1, 1}, {.stride = {1, 0}}); }, "the stride on axis 3 must be from 1 to"},
      {[] { stack({x, ones({2, 4})}); }, "part 1 must have shape [2, 3], not [2, 4]: axis 1 has size 4 instead of 3"},
      {[] { solve(eye(3), x); }, "axis 0 has size 2 instead of 3"},
      {[] { inverse(x); }, "inverse: needs square matrices, not shape [2, 3]"},
      {[] { inverse(stack({eye(2), ones({2, 2})})); }, "inverse: matrix 1 of the batch is singular"},
      {[] { cholesky(-eye(2)); }, "cholesky: the matrix is not positive definite"},
      {[] { mseLoss(x, x[0]); }, "mse_loss: labels [3] must have the predictions' shape, [2, 3]"},
      {[] { Random(1).bernoulli({2}, 1.5); }, "probability 1.5"},
      {[] { Random(1).integers({2}, 0, 257, UInt8); }, "uint8 cannot hold"},
  };
  for (const auto& [action, message] : table) EXPECT_THAT(errorOf(action), HasSubstr(message));
}

TEST(SpecialValues, NaNWinsEveryExtreme) {
  for (const DataType dtype : {Float32, Float64}) {
    const Tensor x = counting({70, 70}, dtype);
    x.set({33, 5}, kNaN);
    for (const Axes& axes : {Axes{}, Axes{0}, Axes{1}}) {
      EXPECT_EQ(sum(isNaN(max(x, axes))).item(), 1);
      EXPECT_EQ(sum(isNaN(min(x, axes))).item(), 1);
    }
    EXPECT_EQ(argMin(x[33]).item(), 5);
    EXPECT_EQ(topK(x[33], 2).indices.toVector(), (Values{5, 69}));
    EXPECT_EQ(uniqueWithCounts(vectorOf({kNaN, 0, -kNaN, -0.0}, dtype)).counts.toVector(), (Values{2, 2}));
  }
}

TEST(SpecialValues, SortPutsNaNAboveAllAndTakesEveryDtype) {
  const Tensor x = vectorOf({kNaN, 0, kInfinity, -0.0, -kInfinity, kNaN, -1});
  EXPECT_EQ(argSort(x).toVector(), (Values{4, 6, 1, 3, 2, 0, 5}));
  EXPECT_EQ(argSort(x, 0, SortOrder::Descending).toVector(), (Values{0, 5, 2, 1, 3, 6, 4}));
  for (const DataType dtype : kNumericTypes) {
    EXPECT_TRUE(sort(vectorOf({3, 0, 2}, dtype)).equals(vectorOf({0, 2, 3}, dtype))) << toString(dtype);
  }
  EXPECT_EQ(argSort(array<uint64_t>({UINT64_MAX, UINT64_MAX - 1, 0})).toVector(), (Values{2, 1, 0}));
  EXPECT_TRUE(sort(array<std::string>({"é", "b", "", "B"})).equals(array<std::string>({"", "B", "b", "é"})));
}

TEST(SpecialValues, FastElementwiseKernelsTreatThemAsTheReferenceDoes) {
  const Tensor x = vectorOf(
      {0, -0.0, 1, -1, 0.5, 2.5, 1e-30, 20, -20, 100, -100, 3e38, -3e38, kInfinity, -kInfinity, kNaN}, Float32);
  const auto results = [&] {
    Tensors all;
    for (Tensor (*unary)(const Tensor&) : std::initializer_list<Tensor (*)(const Tensor&)>{
             abs, sign, round, sqrt, rsqrt, reciprocal, exp, expm1, log, log1p, sin, cos, tanh, erf, relu, relu6, selu,
             sigmoid, softplus}) {
      all.push_back(unary(x));
    }
    for (Tensor (*binary)(const Operand&, const Operand&) :
         std::initializer_list<Tensor (*)(const Operand&, const Operand&)>{div, pow, minimum, maximum, less,
                                                                           notEqual}) {
      all.push_back(binary(x, x.expandDims(1)).reshape({-1}));
    }
    return all;
  };
  const Tensors fast = results();
  const ExecutionScope scope({.referenceKernels = true});
  const Tensors reference = results();
  for (size_t op = 0; op < fast.size(); ++op) {
    for (int64_t i = 0; i < fast[op].size(); ++i) {
      EXPECT_TRUE(areClose(fast[op][i], reference[op][i], 1e-5)) << "op " << op << " at " << i;
    }
  }
}

TEST(SpecialValues, IntegersWrapWithoutTrapping) {
  const Tensor least = full({1}, INT64_MIN, Int64);
  EXPECT_TRUE((least / -1).equals(least));
  EXPECT_TRUE(abs(least).equals(least));
  EXPECT_EQ(floorMod(least, -1).item(), 0);
  EXPECT_EQ(sum(concat({least, least}, 0)).item(), 0);
  EXPECT_TRUE(scatter(least, scalar(0), scalar(-1), ScatterMode::Div).equals(least));
}

TEST(SpecialValues, LongFloat32SumsKeepTheirAccuracy) {
  const Tensor tenths = full({1 << 20, 2}, 0.1);
  EXPECT_NEAR(mean(tenths).item(), 0.1, 1e-6);
  EXPECT_NEAR(mean(tenths, {0}).at({1}), 0.1, 1e-6);
  EXPECT_NEAR(variance(vectorOf({10001, 10002, 10003}, Float32)).item(), 1, 1e-6);
}

TEST(Kinks, TiesShareAndZerosGiveNoNaN) {
  EXPECT_EQ(gradientOf([](const Tensor& x) { return max(x); }, vectorOf({3, 1, 3})), (Values{0.5, 0, 0.5}));
  EXPECT_EQ(gradientOf([](const Tensor& x) { return norm2(x); }, vectorOf({0, 0})), (Values{0, 0}));
  EXPECT_EQ(gradientOf([](const Tensor& x) { return standardDeviation(x); }, vectorOf({2, 2})), (Values{0, 0}));
  EXPECT_EQ(gradientOf([](const Tensor& x) { return l2Loss(x, x + 1, zerosLike(x)); }, vectorOf({1, 2})),
            (Values{0, 0}));
  EXPECT_EQ(gradientOf([](const Tensor& p) { return mcxentLoss(p, vectorOf({0, 1})); }, vectorOf({0, 1})),
            (Values{0, -1}));
}

TEST(Kinks, ProductsHaveRightGradientsAtZero) {
  const Tensor x = vectorOf({2, 0, 3, 0, 5, 0, 0, 0, 0}).reshape({3, 3});
  for (Tensor (*product)(const Tensor&) : std::initializer_list<Tensor (*)(const Tensor&)>{
           [](const Tensor& a) { return prod(a, {1}); }, [](const Tensor& a) { return cumprod(a, 1); },
           [](const Tensor& a) { return cumprod(a, 1, {.exclusive = true, .reversed = true}); },
           [](const Tensor& a) { return scatter(a[0], vectorOf({0, 0, 2}), a[1], ScatterMode::Mul); },
           [](const Tensor& a) { return scatter(a[1], vectorOf({1, 1, 1}), a[0], ScatterMode::Mul); }, determinant}) {
    const GradientCheck check = checkGradients([&](const Tensors& xs) { return sum(product(xs[0])); }, {x});
    EXPECT_TRUE(check.passed()) << toString(check);
  }
}

TEST(GradientChecker, SaysWhichElementFailed) {
  const Tensor x = counting({2, 3}, Float64);
  const auto faulty = [](const Tensors& xs) { return sum(xs[2] * xs[0]) + square(stopGradient(xs[2][1][2])); };
  const Tensors inputs{ones({3}, Int32), Tensor(), x};
  const GradientCheck check = checkGradients(faulty, inputs);
  EXPECT_EQ(check.checked, 6);
  ASSERT_EQ(check.failures.size(), 1);
  EXPECT_NEAR(check.failures[0].numeric, 11, 1e-6);
  EXPECT_THAT(toString(check), HasSubstr("1 of 6 elements failed\n  input 2 at [1, 2]: analytic 1, numeric 1"));
  EXPECT_TRUE(x.equals(counting({2, 3}, Float64)));

  EXPECT_TRUE(checkGradients(faulty, inputs, {.maxRelativeError = 0.9}).passed());
  EXPECT_TRUE(checkGradients(faulty, inputs, {.minAbsoluteError = 10.5}).passed());
  EXPECT_EQ(checkGradients(faulty, inputs, {.maxPerInput = 4}).checked, 4);
  EXPECT_FALSE(checkGradients([](const Tensors& xs) { return sum(sqrt(xs[0] - 9)); }, {x}).passed());
  EXPECT_THAT(errorOf([&] { checkGradients(faulty, {ones({3})}); }), HasSubstr("Cast it to float64"));
}

TEST(RandomDraws, DependOnTheSeedAndTheTurnButNotOnTheThreads) {
  const auto draws = [](uint64_t seed, int threads) {
    const ExecutionScope scope({.threads = threads});
    Random random(seed);
    const Shape shape{100'001};
    return stack({random.uniform(shape), random.uniform(shape), random.normal(shape), random.bernoulli(shape, 0.5)});
  };
  const Tensor first = draws(7, 1);
  EXPECT_TRUE(first.equals(draws(7, 3)));
  EXPECT_LT(abs(cosineSimilarity(first[2], draws(8, 1)[2])).item(), 0.015);
  EXPECT_LT(abs(cosineSimilarity(first[0] - 0.5, first[1] - 0.5)).item(), 0.015);
}

TEST(RandomDraws, HaveTheirMomentsAndStayInRange) {
  Random random(3);
  const Shape shape{200'000};
  const Tensor normal = random.normal(shape, 1, 2);
  EXPECT_NEAR(mean(normal).item(), 1, 0.02);
  EXPECT_NEAR(standardDeviation(normal).item(), 2, 0.02);
  EXPECT_LE(normMax(random.truncatedNormal(shape, 0, 3)).item(), 6);
  EXPECT_EQ(mean(random.bernoulli(shape, 1, Bool)).item(), 1);
  EXPECT_EQ(mean(random.bernoulli(shape, 0)).item(), 0);
  for (const DataType dtype : {DataType::BFloat16, DataType::Float16, Float32}) {
    const Tensor uniform = random.uniform(shape, -1, 1, dtype);
    EXPECT_TRUE(min(uniform).item() >= -1 && max(uniform).item() < 1);
    EXPECT_NEAR(mean(uniform).item(), 0, 0.005);
  }
}

TEST(CompiledOps, AllocateNoTensorsOnceWarm) {
  const Function step([](Tracer&, const Tensors& xs) {
    const Tensor rows = pad(gather(xs[0], xs[1]), {0, 1}, {0, 2});
    const Tensor kept = Random(xs[2]).bernoulli({4, 22}, 0.5) * concat({rows, cumsum(rows, 1)}, 1);
    return gradients(norm2(max(kept.slice(1, 1), {1})), {xs[0]});
  });
  const Tensors inputs{counting({5, 8}), vectorOf({4, 0, 4, 1}, Float32), vectorOf({1, 2}, Int64)};
  Tensors outputs = step(inputs);
  const int64_t before = allocationCount();
  step.run(inputs, outputs);
  EXPECT_EQ(allocationCount(), before);
}

}  // namespace
}  // namespace dl4cpp::nd::test
