#include "dl4cpp/nd/random.h"

#include <array>
#include <cmath>

#include "engine/draws.h"
#include "ops/common.h"
#include "ops/split_mix.h"
#include "threads/parallel.h"

namespace dl4cpp::nd {
namespace {

SplitMix wordsOf(const Tensor& key, const Attributes& attributes) {
  return {key.data<const int64_t>(), attributes.integer("draw")};
}

/// Returns a number strictly between 0 and 1.
double fraction(uint64_t word) { return (static_cast<double>(static_cast<int64_t>(word >> 12)) + 0.5) * 0x1p-52; }

template <size_t kCount>
double polynomial(const std::array<double, kCount>& coefficients, double x) {
  double value = 0;
  for (const double coefficient : coefficients) value = value * x + coefficient;
  return value;
}

/// This is the inverse of the normal distribution function, by Peter Acklam's approximation; the relative error is
/// about 1e-9.
double normalQuantile(double p) {
  static constexpr std::array kCentreTop{-39.69683028665376, 220.9460984245205,  -275.9285104469687,
                                         138.3577518672690,  -30.66479806614716, 2.506628277459239};
  static constexpr std::array kCentreBottom{-54.47609879822406, 161.5858368580409,  -155.6989798598866,
                                            66.80131188771972,  -13.28068155288572, 1.0};
  static constexpr std::array kTailTop{-0.007784894002430293, -0.3223964580411365, -2.400758277161838,
                                       -2.549732539343734,    4.374664141464968,   2.938163982698783};
  static constexpr std::array kTailBottom{0.007784695709041462, 0.3224671290700398, 2.445134137142996,
                                          3.754408661907416, 1.0};
  const double q = p - 0.5;
  if (std::abs(q) <= 0.47575) return q * polynomial(kCentreTop, q * q) / polynomial(kCentreBottom, q * q);
  const double r = std::sqrt(-2 * std::log(std::min(p, 1 - p)));
  return std::copysign(polynomial(kTailTop, r) / polynomial(kTailBottom, r), q);
}

/// Sets each element of `out` to `transform` of its own word.
template <class T, class Transform>
void fill(const Tensor& out, SplitMix words, int64_t work, Transform transform) {
  T* values = out.data<T>();
  parallelFor(out.size(), work, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) values[i] = static_cast<T>(transform(words[i]));
  });
}

/// Returns the largest T below `high`, so that rounding a draw cannot reach it.
template <class T>
double largestBelow(double high, double low) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
  for (int exponent = -60; exponent < 0; ++exponent) {
    const double rounded = static_cast<Wide>(static_cast<T>(high - std::ldexp(high - low, exponent)));
    if (rounded < high) return rounded;
  }
  return low;
}

Specs inferDraw(const Tensors& inputs, const Attributes& attributes) {
  require(specOf(inputs[0]) == Spec{DataType::Int64, {2}}, "the key must be int64[2], not ", specOf(inputs[0]));
  return {{attributes.dtype("dtype"), attributes.integers("shape")}};
}

const Op kUniform({
    .name = "random_uniform",
    .infer = inferDraw,
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          const double low = attributes.real("low");
          const double high = attributes.real("high");
          dispatch<float, double, Float16, BFloat16>(outputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
            const double top = largestBelow<T>(high, low);
            fill<T>(outputs[0], wordsOf(inputs[0], attributes), 4,
                    [=](uint64_t word) { return std::min(low + (high - low) * fraction(word), top); });
          });
        },
    .gradient = zeroGradient,
});

const Op kNormal({
    .name = "random_normal",
    .infer = inferDraw,
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          const double mean = attributes.real("mean");
          const double stddev = attributes.real("stddev");
          // This is the probability beyond two standard deviations, rounded up to cover the quantile's error.
          const double tail = attributes.flag("truncated") ? 0.022750133 : 0;
          dispatch<float, double>(outputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
            fill<T>(outputs[0], wordsOf(inputs[0], attributes), 16, [=](uint64_t word) {
              return mean + stddev * normalQuantile(tail + (1 - 2 * tail) * fraction(word));
            });
          });
        },
    .gradient = zeroGradient,
});

const Op kBernoulli({
    .name = "random_bernoulli",
    .infer = inferDraw,
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          const double probability = attributes.real("probability");
          require(probability >= 0 && probability <= 1, "probability ", probability, " is not between 0 and 1");
          const auto threshold = SplitMix::thresholdFor(probability);
          dispatch<float, bool>(outputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
            // This takes the borrow of a subtraction, since a branch on a random bit is mispredicted half of the time.
            fill<T>(outputs[0], wordsOf(inputs[0], attributes), 3,
                    [=](uint64_t word) { return static_cast<int>(((word >> 11) - threshold) >> 63); });
          });
        },
    .gradient = zeroGradient,
});

const Op kIntegers({
    .name = "random_integers",
    .infer = inferDraw,
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          const uint64_t low = attributes.integer("low");
          const uint64_t range = attributes.integer("high") - low;
          fill<int64_t>(outputs[0], wordsOf(inputs[0], attributes), 3, [=](uint64_t word) {
            return low + static_cast<uint64_t>(static_cast<__uint128_t>(word) * range >> 64);
          });
        },
    .gradient = zeroGradient,
});

Attributes drawOf(int64_t draw, Shape shape, DataType dtype) {
  return {{"draw", draw}, {"shape", std::move(shape)}, {"dtype", dtype}};
}

Tensor drawNormal(const Tensor& key, Attributes draw, double mean, double stddev, bool truncated) {
  const DataType dtype = draw.dtype("dtype");
  require(isFloating(dtype), "normal: needs a floating dtype, not ", dtype);
  require(stddev >= 0, "normal: the standard deviation must not be negative, but is ", stddev);
  draw.set({"dtype", computeType(dtype)}).set({"mean", mean}).set({"stddev", stddev}).set({"truncated", truncated});
  return kNormal({DrawScope::keyOfDraw(key)}, draw).castTo(dtype);
}

}  // namespace

Random::Random(uint64_t seed) : Random(array<int64_t>({static_cast<int64_t>(seed), 0})) {}

Random::Random(Tensor key) : key_(std::move(key)) { DrawScope::noteKey(key_); }

Tensor Random::uniform(Shape shape, double low, double high, DataType dtype) {
  require(isFloating(dtype), "uniform: needs a floating dtype, not ", dtype, ". Use integers for whole numbers.");
  require(low <= high && std::isfinite(high - low), "uniform: cannot draw from ", low, " up to ", high);
  return kUniform({DrawScope::keyOfDraw(key_)},
                  drawOf(draws_++, std::move(shape), dtype).set({"low", low}).set({"high", high}));
}

Tensor Random::normal(Shape shape, double mean, double stddev, DataType dtype) {
  return drawNormal(key_, drawOf(draws_++, std::move(shape), dtype), mean, stddev, false);
}

Tensor Random::truncatedNormal(Shape shape, double mean, double stddev, DataType dtype) {
  return drawNormal(key_, drawOf(draws_++, std::move(shape), dtype), mean, stddev, true);
}

Tensor Random::bernoulli(Shape shape, double probability, DataType dtype) {
  const DataType drawn = isFloating(dtype) ? DataType::Float32 : DataType::Bool;
  return kBernoulli({DrawScope::keyOfDraw(key_)},
                    drawOf(draws_++, std::move(shape), drawn).set({"probability", probability}))
      .castTo(dtype);
}

Tensor Random::integers(Shape shape, int64_t low, int64_t high, DataType dtype) {
  require(low < high, "integers: cannot draw from ", low, " up to ", high);
  require(countsTo(dtype, high - 1) && (low >= 0 || (!isUnsigned(dtype) && countsTo(dtype, -(low + 1)))),
          "integers: ", dtype, " cannot hold the numbers from ", low, " up to ", high);
  Attributes draw = drawOf(draws_++, std::move(shape), DataType::Int64);
  return kIntegers({DrawScope::keyOfDraw(key_)}, draw.set({"low", low}).set({"high", high})).castTo(dtype);
}

}  // namespace dl4cpp::nd
