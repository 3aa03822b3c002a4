#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nd::test {

using Computation = std::function<Tensor(const Tensors&)>;

/// Returns the result, and then each input's gradient under a weighted sum of it.
inline Tensors resultAndGradients(const Computation& computation, const Tensors& inputs) {
  return Function([&](Tracer&, const Tensors& in) {
    const Tensor y = computation(in);
    Tensors all = gradients(sum(y * Random(7).normal(y.shape(), 0, 1, DataType::Float32)), in);
    all.insert(all.begin(), y);
    return all;
  })(inputs);
}

/// Holds a computation in float32, which takes the fast kernels, to the same in float64, which takes the plain ones.
class Agreement {
 public:
  Agreement(const std::vector<Shape>& shapes, Computation computation)
      : shapes_(shapes), computation_(std::move(computation)) {
    Random random(3);
    Tensors doubles;
    for (const Shape& shape : shapes) {
      singles_.push_back(random.normal(shape, 0, 0.5, DataType::Float32));
      doubles.push_back(singles_.back().castTo(DataType::Float64));
    }
    expected_ = resultAndGradients(computation_, doubles);
  }

  /// Checks the result and the gradients, and returns `op: kernel` for each kernel that ran.
  std::vector<std::string> check(int threads) const {
    Profiler profiler;
    const Tensors actual = run({.threads = threads, .profiler = &profiler});
    for (size_t i = 0; i < expected_.size(); ++i) {
      EXPECT_LE(normMax(actual[i] - expected_[i]).item(), 2e-5 * std::max(normMax(expected_[i]).item(), 1.0))
          << str(shapes_, ": result ", i, " on ", threads, " threads");
    }
    std::vector<std::string> kernels;
    for (const Profiler::Entry& entry : profiler.entries()) kernels.push_back(str(entry.op, ": ", entry.kernel));
    return kernels;
  }

 private:
  Tensors run(const ExecutionConfig& config) const {
    const ExecutionScope scope(config);
    return resultAndGradients(computation_, singles_);
  }

  std::vector<Shape> shapes_;
  Computation computation_;
  Tensors singles_;
  Tensors expected_;
};

}  // namespace dl4cpp::nd::test
