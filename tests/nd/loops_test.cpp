// The vector loops of elementwise ops against their formulas, on each instruction set.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <numbers>

#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nd {
namespace {

void onEachTarget(const std::function<void()>& check) {
  const int64_t supported = hwy::SupportedTargets();
  for (const int64_t target : {supported, int64_t{HWY_AVX2}, int64_t{HWY_STATIC_TARGET}}) {
    if ((supported & target) == 0) continue;
    SCOPED_TRACE(target == supported ? "best target" : hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
    hwy::SetSupportedTargetsForTest(0);
  }
}

/// Close together from -12 to 12, and of every size.
std::vector<float> sweep() {
  std::vector<float> values;
  for (int i = -6000; i <= 6000; ++i) values.push_back(static_cast<float>(i) / 500);
  for (int power = -120; power <= 120; ++power) {
    for (const float sign : {-1.3F, 1.7F}) values.push_back(std::ldexp(sign, power));
  }
  return values;
}

TEST(Loops, TanhKeepsItsDigitsAndStaysWithinOne) {
  const std::vector<float> x = sweep();
  onEachTarget([&] {
    const std::vector<float> actual = tanh(array(x)).toVector<float>();
    for (size_t i = 0; i < x.size(); ++i) {
      ASSERT_FLOAT_EQ(actual[i], static_cast<float>(std::tanh(double{x[i]}))) << x[i];
      ASSERT_LE(std::abs(actual[i]), 1) << x[i];
    }
  });
}

TEST(Loops, GeluAndItsSlopeFollowTheNormalDistribution) {
  std::vector<float> x = sweep();
  x.push_back(NAN);
  onEachTarget([&] {
    const Tensors actual = Function([](Tracer&, const Tensors& in) {
      return Tensors{gelu(in[0]), gradients(sum(gelu(in[0])), in)[0]};
    })({array(x)});
    const std::vector<double> values = actual[0].toVector();
    const std::vector<double> slopes = actual[1].toVector();
    EXPECT_TRUE(std::isnan(values.back()) && std::isnan(slopes.back()));
    for (size_t i = 0; i + 1 < x.size(); ++i) {
      const double at = x[i];
      const double distribution = std::erfc(-at / std::numbers::sqrt2) / 2;
      const double density = std::exp(-at * at / 2) / std::sqrt(2 * std::numbers::pi);
      ASSERT_NEAR(values[i], at * distribution, 4e-7 * std::abs(at)) << at;
      ASSERT_NEAR(slopes[i], distribution + at * density, 4e-7) << at;
    }
  });
}

/// From the gradient and the running means, which it moves on, to the step.
using Rule = std::function<Tensor(const Tensor& w, const Tensor& g, Tensor& m, Tensor& v)>;

Tensor meanOverRoot(const Tensor& g, Tensor& m, Tensor& v, const Tensor& rate) {
  m = m * 0.9 + g * 0.1;
  v = v * 0.99 + square(g) * 0.01;
  return m * rate / (sqrt(v) + 1e-3);
}

/// The weights and the means after two steps.
Tensors afterSteps(const Rule& rule, int64_t size, DataType dtype) {
  Random random(4);
  const auto draw = [&] { return random.uniform({size}, 0.1, 1, DataType::Float32).castTo(dtype); };
  const Tensors storage{draw(), draw(), draw()};
  const Function step([&](Tracer& tracer, const Tensors& in) {
    const std::array old{tracer.state(storage[0]), tracer.state(storage[1]), tracer.state(storage[2])};
    Tensors next(old.begin(), old.end());
    next[0] = old[0] - rule(old[0], in[0], next[1], next[2]);
    for (size_t i = 0; i < old.size(); ++i) tracer.update(old[i], next[i]);
    return Tensors();
  });
  for (int i = 0; i < 2; ++i) step({draw()});
  return storage;
}

TEST(Loops, UpdatesInOneLoopAgreeWithFloat64) {
  using X = const Tensor&;
  using Mean = Tensor&;
  const auto rate = [](X like) { return full({}, 0.2, like.dtype()); };
  const std::vector<Rule> rules{
      [&](X, X g, Mean m, Mean v) { return meanOverRoot(g, m, v, rate(g)); },
      [&](X w, X g, Mean m, Mean v) { return meanOverRoot(g + w * 0.1, m, v, rate(g)) + w * 0.01; },
      [](X w, X g, Mean m, Mean v) { return meanOverRoot(g, m, v, /*rate=*/w); },
      [](X, X g, Mean, Mean v) { return g * 0.2 / (sqrt(v = v * 0.9 + square(g) * 0.1) + 1e-3); },
      // These read a mean again, as it was and as it becomes.
      [&](X, X g, Mean m, Mean v) {
        const Tensor old = m;
        const Tensor step = meanOverRoot(g, m, v, rate(g));
        return step + old * 0.3;
      },
      [&](X, X g, Mean m, Mean v) {
        const Tensor step = meanOverRoot(g, m, v, rate(g));
        return step * v;
      },
  };
  for (size_t rule = 0; rule < rules.size(); ++rule) {
    for (const int64_t size : {1, 37, 20'011}) {
      const Tensors expected = afterSteps(rules[rule], size, DataType::Float64);
      onEachTarget([&] {
        const Tensors actual = afterSteps(rules[rule], size, DataType::Float32);
        for (size_t i = 0; i < expected.size(); ++i) {
          EXPECT_LT(normMax(actual[i] - expected[i]).item(), 1e-6 * normMax(expected[i]).item())
              << "rule " << rule << ", size " << size << ", state " << i;
        }
      });
    }
  }
}

}  // namespace
}  // namespace dl4cpp::nd
