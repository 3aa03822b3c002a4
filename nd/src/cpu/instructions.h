#pragma once

#include "cpu/simd/loops.h"
#include "engine/elementwise.h"

namespace dl4cpp::nd::cpu {

/// One loop over a tile: that of an op, or of a compound of ops.
struct Instruction {
  Loop loop = nullptr;
  decltype(simd::Compound::loop) compound = nullptr;
  std::vector<int> operands;
  int result = 0;
};

/// The loops that carry out `program`, on its own registers. Those inside a compound are never filled.
std::vector<Instruction> selectInstructions(const Program& program, int inputs);

}  // namespace dl4cpp::nd::cpu
