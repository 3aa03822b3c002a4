#include "dl4cpp/nn/lora.h"

#include <cmath>

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

void Lora::fields(Fields& f) {
  f("rank", rank, "The inner size of the two matrices that are learnt.").atLeast(1).atMost(1 << 16).shorthand();
  f("alpha", alpha, "Their product is scaled by alpha / rank. By default it is twice the rank.").above(0);
}

void Lora::declare(Setup& setup, const std::string& matrix, int64_t nIn, int64_t nOut) const {
  const double bound = 1 / std::sqrt(static_cast<double>(nIn));
  setup.weight(matrix + "_A", {nIn, rank}, Fans::of(nIn, rank)).init = WeightInit::between(-bound, bound);
  setup.weight(matrix + "_B", {rank, nOut}, Fans::of(rank, nOut)).init = WeightInit::Zero;
}

nd::Tensor Lora::operator()(Pass& pass, const std::string& matrix, const nd::Tensor& x) const {
  const double scale = alpha ? *alpha / static_cast<double>(rank) : 2;
  return nd::linear(nd::linear(x, pass.parameter(matrix + "_A")) * scale, pass.parameter(matrix + "_B"));
}

}  // namespace dl4cpp::nn
