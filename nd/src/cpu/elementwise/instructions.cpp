#include "cpu/elementwise/instructions.h"

#include <algorithm>

#include "cpu/simd/loops.h"
#include "reference/kernels.h"

namespace dl4cpp::nd::cpu {
namespace {

using pattern::Term;
using pattern::Use;

/// Shows a program to the matcher. Its values are the registers.
class ProgramDag final : public pattern::Dag {
 public:
  ProgramDag(const Program& program, const std::vector<bool>& isScalar)
      : program_(program),
        isScalar_(isScalar),
        reads_(isScalar.size() + program.instructions.size()),
        isResult_(reads_.size()) {
    for (const Program::Instruction& instruction : program.instructions) {
      for (const int operand : instruction.operands) ++reads_[operand];
    }
    for (const Program::Result& result : program.results) isResult_[result.source] = true;
  }

  const Op* opOf(int value) const override { return isInput(value) ? nullptr : instructionOf(value).op; }
  std::span<const int> inputsOf(int value) const override { return instructionOf(value).operands; }
  bool isScalar(int value) const override { return isInput(value) && isScalar_[value]; }

  Use useOf(int value) const override {
    return reads_[value] != 1 ? Use::Shared : isResult_[value] ? Use::Output : Use::Private;
  }

 private:
  bool isInput(int value) const { return value < std::ssize(isScalar_); }
  const Program::Instruction& instructionOf(int value) const { return program_.instructions[value - isScalar_.size()]; }

  const Program& program_;
  const std::vector<bool>& isScalar_;
  std::vector<int> reads_;
  std::vector<bool> isResult_;
};

Instruction singleOp(const Program::Instruction& given, DataType type, int result) {
  const Loop vectorised = type == DataType::Float32 ? simd::findLoop(given.op->name) : nullptr;
  return {.name = given.op->name,
          .loop = vectorised ? vectorised : reference::loopOf(*given.op, type),
          .operands = given.operands,
          .results = {result}};
}

/// Gives the first compound that ends at the register `root`, and marks the registers that it computes as covered.
std::optional<Instruction> compoundAt(const ProgramDag& dag, int root, std::vector<bool>& isCovered) {
  for (const simd::Compound& compound : simd::compounds()) {
    Instruction instruction{.name = compound.name, .compound = compound.loop};
    const auto accept = [&instruction, &isCovered](const pattern::Match& match) {
      for (size_t i = 1; i < match.terms.size(); ++i) {
        const Term& term = match.terms[i];
        const int value = match.values[i];
        if (term.kind == Term::Kind::Any) instruction.operands.push_back(value);
        if (term.kind == Term::Kind::Scalar) instruction.scalars.push_back(value);
        if (term.use == Use::Output) instruction.results.push_back(value);
        if (!term.isLeaf()) isCovered[value] = true;
      }
      instruction.results.push_back(match.values[0]);
      return true;
    };
    if (pattern::match(dag, *compound.ops, root, accept)) return instruction;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Instruction> selectInstructions(const Program& program, const std::vector<bool>& isScalar) {
  const auto inputs = static_cast<int>(isScalar.size());
  const ProgramDag dag(program, isScalar);
  const bool hasCompounds = program.computeType == DataType::Float32 && program.instructions.size() > 1;
  std::vector<bool> isCovered(inputs + program.instructions.size());
  std::vector<Instruction> selected;
  for (int value = static_cast<int>(isCovered.size()) - 1; value >= inputs; --value) {
    if (isCovered[value]) continue;
    std::optional<Instruction> compound = hasCompounds ? compoundAt(dag, value, isCovered) : std::nullopt;
    selected.push_back(compound ? std::move(*compound)
                                : singleOp(program.instructions[value - inputs], program.computeType, value));
  }
  std::ranges::reverse(selected);
  return selected;
}

}  // namespace dl4cpp::nd::cpu
