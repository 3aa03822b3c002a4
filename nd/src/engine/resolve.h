#pragma once

#include <functional>

#include "dl4cpp/nd/op.h"

// What happens to every op before it is either computed or recorded.
namespace dl4cpp::nd {

/// Gives the dtype that `operands` are promoted to. Literals count only where they are of a higher kind than the rest.
DataType commonType(const Tensors& operands);

/// Runs `action`, and puts the op's name before any error. Of nested ops, the outermost is the one the user knows.
Tensors naming(const Op& op, const std::function<Tensors()>& action);

/// Checks and promotes the inputs. It then expands a composite op, and hands any other kind to `whole`.
Tensors resolve(const Op& op, Tensors inputs, const Attributes& attributes,
                const std::function<Tensors(Tensors)>& whole);

}  // namespace dl4cpp::nd
