#pragma once

#include "backend/kernel.h"

// Plain kernels on host memory. The CPU backend also uses them where it has nothing faster.
namespace dl4cpp::nd::reference {

/// Sets the layouts that the kernel in a primitive op's definition takes.
void choosePrimitiveLayouts(Call& call);

/// Wraps the kernel in a primitive op's definition.
Kernel preparePrimitive(const Call& call);

/// Gives the loop in an elementwise op's definition. Throws if it has none for that compute type.
Loop loopOf(const Op& op, DataType type);

/// Runs the ops of an elementwise program one after another, each on whole arrays.
Kernel prepareProgram(const Call& call);

/// Copies between any two layouts and dtypes of one shape.
Kernel prepareCopy(const Argument& from, const Argument& to);

}  // namespace dl4cpp::nd::reference
