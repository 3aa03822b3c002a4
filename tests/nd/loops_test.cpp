// The vector loops of elementwise ops against their formulas, at each vector width.
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"
#include "nd/vector_widths.h"

namespace dl4cpp::nd {
namespace {

using test::atEachVectorWidth;

/// Gives values that lie close together from -12 to 12, and some of every size.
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
  atEachVectorWidth([&](int64_t) {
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
  atEachVectorWidth([&](int64_t) {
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

/// A rule updates the running means from the gradient, and gives the step.
using Rule = std::function<Tensor(const Tensor& w, const Tensor& g, Tensor& m, Tensor& v)>;

Tensor meanOverRoot(const Tensor& g, Tensor& m, Tensor& v, const Tensor& rate) {
  m = m * 0.9 + g * 0.1;
  v = v * 0.99 + square(g) * 0.01;
  const Tensor divisor = sqrt(v) + 1e-3;
  return m * rate / divisor;
}

/// Gives the weights and the means after two steps.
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

TEST(Loops, UpdatesTakeTheLargestCompoundAndAgreeWithFloat64) {
  using X = const Tensor&;
  using Mean = Tensor&;
  const auto rate = [](X like) { return full({}, 0.2, like.dtype()); };
  const std::vector<std::pair<std::string, Rule>> cases{
      {"tiles:adam_update", [&](X, X g, Mean m, Mean v) { return meanOverRoot(g, m, v, rate(g)); }},
      {"tiles:rms_prop_update",
       [](X, X g, Mean, Mean v) { return g * 0.2 / (sqrt(v = v * 0.9 + square(g) * 0.1) + 1e-3); }},
      // The order of the operands of a sum or a product does not matter.
      {"tiles:adam_update",
       [&](X, X g, Mean m, Mean v) {
         m = 0.1 * g + 0.9 * m;
         v = 0.01 * square(g) + v * 0.99;
         return rate(g) * m / (1e-3 + sqrt(v));
       }},
      // Weight decay adds to the gradient and to the step.
      {"tiles:multiply_add+adam_step+multiply_add+sub",
       [&](X w, X g, Mean m, Mean v) { return meanOverRoot(g + w * 0.1, m, v, rate(g)) + w * 0.01; }},
      // The rate is not a scalar.
      {"tiles:first_moment+second_moment+sqrt+add+mul+div+sub",
       [](X w, X g, Mean m, Mean v) { return meanOverRoot(g, m, v, /*rate=*/w); }},
      // These read a mean again, as it was and as it becomes.
      {"tiles:adam_step+multiply_add+sub",
       [&](X, X g, Mean m, Mean v) {
         const Tensor old = m;
         const Tensor step = meanOverRoot(g, m, v, rate(g));
         return step + old * 0.3;
       }},
      {"tiles:first_moment+second_moment+adaptive_step+subtract_product",
       [&](X, X g, Mean m, Mean v) {
         const Tensor step = meanOverRoot(g, m, v, rate(g));
         return step * v;
       }},
  };
  for (const auto& each : cases) {
    const std::string& kernel = each.first;
    const Rule& rule = each.second;
    for (const int64_t size : {1, 37, 20'011}) {
      SCOPED_TRACE(str(kernel, " on ", size, " weights"));
      const Tensors expected = afterSteps(rule, size, DataType::Float64);
      atEachVectorWidth([&](int64_t) {
        Profiler profiler;
        const ExecutionScope scope({.profiler = &profiler});
        const Tensors actual = afterSteps(rule, size, DataType::Float32);
        // A single weight counts as a scalar, and so matches other patterns.
        if (size > 1) {
          EXPECT_THAT(profiler.entries(), testing::Contains(testing::Field(&Profiler::Entry::kernel, kernel)))
              << profiler.report();
        }
        for (size_t i = 0; i < expected.size(); ++i) {
          EXPECT_LT(normMax(actual[i] - expected[i]).item(), 1e-6 * normMax(expected[i]).item()) << "state " << i;
        }
      });
    }
  }
}

}  // namespace
}  // namespace dl4cpp::nd
