#pragma once

#include <array>

#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd {

/// out[i] = f(a[i], b[i], c[i]) for i below `count`, on values of one compute type. `out` may be one of the operands,
/// and those that the op does not have are ignored.
using Loop = void (*)(const void* a, const void* b, const void* c, void* out, int64_t count);

/// The reference loops of an elementwise op, one per compute type that it takes. Truth is 1 or 0 of that type.
struct Elementwise {
  Loop float32 = nullptr;
  Loop float64 = nullptr;
  Loop int64 = nullptr;
  Loop uint64 = nullptr;
};

/// Elementwise ops that run as one kernel. Registers are numbered: first the inputs, then one per instruction.
struct Program {
  struct Instruction {
    const Op* op = nullptr;
    std::vector<int> operands;

    bool operator==(const Instruction&) const = default;
  };

  struct Result {
    int source = 0;       ///< The result is this register.
    int overwrites = -1;  ///< It takes the memory of this input, if any.

    bool operator==(const Result&) const = default;
  };

  DataType computeType = DataType::Float32;
  std::vector<Instruction> instructions;
  std::vector<Result> results;

  bool operator==(const Program&) const = default;
};

/// Gives the type that an elementwise op on these dtypes computes in.
DataType computeTypeFor(const std::vector<DataType>& inputs, DataType output);

/// Gives the op behind `castTo`. Between equal dtypes it is a copy.
const Op& castOp();

}  // namespace dl4cpp::nd
