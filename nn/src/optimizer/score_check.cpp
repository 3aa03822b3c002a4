#include "optimizer/score_check.h"

#include <cmath>

#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/internal/tap.h"
#include "optimizer/variables.h"

namespace dl4cpp::nn {

nd::Tensor checkScore(const nd::Tensor& score) { return nd::tap(score.castTo(computeTypeOf(score.dtype())), 0); }

double scalarOf(const nd::Tensor& value) {
  return value.dtype() == nd::DataType::Float64 ? *value.data<double>() : *value.data<float>();
}

double runStep(const nd::Function& step, const nd::Tensors& inputs, nd::Tensors& outputs, Clock clock) {
  double score = 0;
  const nd::TapScope taps(
      [&](int64_t /*channel*/, const nd::Tensor& value) { score = requireFinite(scalarOf(value), clock); });
  step.run(inputs, outputs);
  return score;
}

double requireFinite(double score, Clock clock) {
  if (std::isfinite(score)) return score;
  throw NumericError(str("the score is ", std::isnan(score) ? "NaN" : str(score), " at iteration ", clock.iteration,
                         " (epoch ", clock.epoch,
                         "). Lower the learning rate, normalize the data, or look for NaN in it."));
}

}  // namespace dl4cpp::nn
