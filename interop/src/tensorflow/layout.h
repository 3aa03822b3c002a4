#pragma once

#include <functional>

#include "dl4cpp/nd/tensor.h"

// TensorFlow mostly has its channels last and nd has them second, so each convolution or pooling sits between two
// permutations. These let the permutations of neighbouring nodes cancel. The compiler then sees a convolution directly
// followed by its bias, batch norm and activation, and makes one kernel of them.
namespace dl4cpp::interop::tensorflow {

/// `x.permute(axes)`, or what `x` was permuted from if that comes to the same.
nd::Tensor permuteBack(const nd::Tensor& x, const nd::Axes& axes);

/// A function that works element by element. If an operand was just permuted, it is applied before the permutation.
nd::Tensor beforePermutation(nd::Tensors operands, const std::function<nd::Tensor(const nd::Tensors&)>& function);

}  // namespace dl4cpp::interop::tensorflow
