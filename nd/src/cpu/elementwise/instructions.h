#pragma once

#include "cpu/simd/compounds.h"
#include "engine/elementwise.h"

namespace dl4cpp::nd::cpu {

/// One loop over a tile: that of an op, or of a compound of ops.
struct Instruction {
  std::string_view name;
  Loop loop = nullptr;
  decltype(simd::Compound::loop) compound = nullptr;
  std::vector<int> operands;  ///< These registers are read as tiles.
  std::vector<int> scalars;   ///< Of these inputs, only the first element is read.
  std::vector<int> results;

  /// Gives the register of its last op, which tells when it runs.
  int root() const { return results.back(); }
};

/// Selects the loops that carry out `program`, on its own registers. Those inside a compound are never filled.
/// `isScalar` says of each input whether it is one value throughout.
std::vector<Instruction> selectInstructions(const Program& program, const std::vector<bool>& isScalar);

}  // namespace dl4cpp::nd::cpu
