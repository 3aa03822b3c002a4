#pragma once

#include <optional>
#include <string>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nn {

class Pass;
class Setup;

/// Low-rank adaptation (Hu et al., 2022). A layer's own parameters are frozen, and x W gains (alpha / rank) x A B. The
/// parameters of a matrix `W` are `W_A` [in, rank] and `W_B` [rank, out], which starts at zero.
struct Lora {
  void fields(Fields& f);

  /// A layer calls this for each matrix, after it has declared and frozen its own parameters.
  void declare(Setup& setup, const std::string& matrix, int64_t nIn, int64_t nOut) const;
  /// Gives what is added to the product of x [B, in, ...] with that matrix.
  [[nodiscard]] nd::Tensor operator()(Pass& pass, const std::string& matrix, const nd::Tensor& x) const;

  int64_t rank = 8;
  std::optional<double> alpha;  ///< By default it is twice the rank.
};

}  // namespace dl4cpp::nn
