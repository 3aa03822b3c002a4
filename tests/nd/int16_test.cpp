// The GEMM of `Precision::Int16`, against float64.
#include <gmock/gmock.h>

#include "nd/agreement.h"
#include "nd/tensors.h"
#include "nd/vector_widths.h"

namespace dl4cpp::nd::test {
namespace {

Tensor doubles(const Tensor& x) { return x.castTo(DataType::Float64); }
Tensor normals(Random& random, const Shape& shape) { return random.normal(shape, 0, 1, DataType::Float32); }

/// Runs `body`, in which so many GEMMs must be quantized.
template <class Body>
auto inInt16(int64_t gemms, int threads, const Body& body) {
  Profiler profiler;
  const ExecutionScope scope({.threads = threads, .precision = Precision::Int16, .profiler = &profiler});
  auto result = body();
  for (const Profiler::Entry& entry : profiler.entries()) gemms -= entry.kernel.ends_with(" int16") ? entry.calls : 0;
  EXPECT_EQ(gemms, 0) << profiler.report();
  return result;
}

Tensor product(const Tensor& a, const Tensor& b, int threads = 3) {
  return inInt16(1, threads, [&] { return matmul(a, b); });
}

/// Gives the largest error over the norms of its row and column. Rounding is uniform within a step of norm / 46300, so
/// the deviation of this is sqrt(2 / 12) / 46300 = 9e-6.
double errorOf(const Tensor& a, const Tensor& b) {
  const auto norms = [](const Tensor& x, int64_t axis) {
    return sqrt(sum(square(doubles(x)), {axis})).expandDims(axis);
  };
  return normMax((doubles(product(a, b)) - matmul(doubles(a), doubles(b))) / (norms(a, 1) * norms(b, 0))).item();
}

TEST(Int16, ErrorsAreSmallBesideTheNormsOfTheirRowAndColumn) {
  atEachVectorWidth([](int64_t) {
    Random random(1);
    const auto magnitudes = [&](const Shape& shape) { return exp(random.uniform(shape, -30, 30, DataType::Float32)); };
    for (const Shape& s : {Shape{128, 128, 512}, {131, 385, 203}, {203, 799, 130}, {1043, 129, 1061}}) {
      const Tensor a = normals(random, {s[0], s[1]}) * magnitudes({s[0], 1});
      const Tensor b = normals(random, {s[1], s[2]}) * magnitudes({1, s[2]});
      EXPECT_LE(errorOf(a, b), 6e-5) << str(s);
      EXPECT_LE(errorOf(a.transpose().contiguous().transpose(), b.transpose().contiguous().transpose()), 6e-5)
          << str(s);
    }
  });
}

TEST(Int16, TheLargestSumsDoNotOverflow) {
  atEachVectorWidth([](int64_t) {
    // Row i has i + 1 equal values, whose roundings all go one way: each of n is off by up to sqrt(n) / 92600.
    const Tensor steps = arange(0, 384, 1, DataType::Float32);
    const Tensor a = lessEqual(steps, steps.expandDims(1)).castTo(DataType::Float32);
    EXPECT_LE(errorOf(a, a.transpose()), 2 * std::sqrt(384) / 92600);
    EXPECT_LE(errorOf(a * 3e38, a.transpose() * -1e-30), 2 * std::sqrt(384) / 92600);
  });
}

TEST(Int16, ZerosStayZerosAndWhatIsNotFiniteSpoilsOnlyItsRowOrColumn) {
  atEachVectorWidth([](int64_t) {
    Random random(2);
    Tensor a = normals(random, {150, 401});
    Tensor b = normals(random, {401, 160});
    a[3].assign(0);
    a[7][0].assign(kNaN);
    b[400][159].assign(-kInfinity);
    const Tensor c = product(a, b);
    EXPECT_TRUE(isFinite(c).equals(isFinite(matmul(doubles(a), doubles(b)))));
    EXPECT_EQ(normMax(c[3].slice(0, 0, 159)).item(), 0);
  });
}

TEST(Int16, ARowsResultDependsNeitherOnTheOtherRowsNorOnTheThreads) {
  Random random(3);
  const Tensor a = normals(random, {300, 500});
  const Tensor b = normals(random, {500, 200});
  EXPECT_TRUE(product(a, b, 3).slice(0, 5, 140).equals(product(a.slice(0, 5, 140), b, 1)));
}

TEST(Int16, LayersAndTheirGradientsAgreeWithFloat64) {
  Random random(4);
  const Tensors x{normals(random, {130, 401}), normals(random, {401, 401}), normals(random, {401})};
  const Tensors exact{doubles(x[0]), doubles(x[1]), doubles(x[2])};
  const auto expectClose = [](const Tensor& actual, const Tensor& expected) {
    EXPECT_LE(normMax(actual - expected).item(), 3e-4 * normMax(expected).item());
  };
  const auto expectAgreement = [&](int64_t gemms, const Computation& computation) {
    const Tensors actual = inInt16(gemms, 2, [&] { return resultAndGradients(computation, x); });
    const Tensors expected = resultAndGradients(computation, exact);
    for (size_t i = 0; i < expected.size(); ++i) expectClose(actual[i], expected[i]);
  };
  const Computation layer = [](const Tensors& in) { return linear(in[0], in[1], in[2]) + in[0]; };
  expectAgreement(3, layer);
  // The forward pass skips the zeros instead.
  expectAgreement(2, [](const Tensors& in) { return linear(relu(in[0]), in[1], in[2]); });

  const Function rectified([&](Tracer&, const Tensors& in) { return Tensors{relu(layer(in))}; });
  expectClose(inInt16(1, 2, [&] { return rectified(x)[0]; }), rectified(exact)[0]);
}

TEST(Int16, IsWhatMixedPrecisionMeansOnAvx2) {
  EXPECT_EQ(usedPrecision(Precision::Float32), Precision::Float32);
  atEachVectorWidth([](int64_t width) {
    const Precision otherwise = width == 8 ? Precision::Int16 : Precision::Float32;
    EXPECT_EQ(usedPrecision(Precision::Mixed), hasBFloat16Hardware() ? Precision::BFloat16 : otherwise);
    EXPECT_NE(usedPrecision(Precision::BFloat16), Precision::Int16);
  });
}

}  // namespace
}  // namespace dl4cpp::nd::test
