#include "cpu/instructions.h"

#include <algorithm>

#include "dl4cpp/nd/execution.h"

namespace dl4cpp::nd::cpu {
namespace {

bool isFast(DataType type) { return type == DataType::Float32 && !executionConfig().referenceKernels; }

Loop loopFor(const Op& op, DataType type) {
  if (const Loop loop = isFast(type) ? simd::findLoop(op.name) : nullptr) return loop;
  const Elementwise& loops = *op.elementwise;
  const Loop loop = type == DataType::Float32   ? loops.float32
                    : type == DataType::Float64 ? loops.float64
                    : type == DataType::Int64   ? loops.int64
                                                : loops.uint64;
  require(loop != nullptr, "does not take ", type);
  return loop;
}

/// One attempt to lay a pattern over the ops that end at a register.
struct Match {
  /// Takes a tree off the front of `pattern`. Only the root may be read by anything outside it.
  bool take(int value, bool isRoot) {
    const std::string_view name = pattern.substr(0, pattern.find_first_of("(,)"));
    pattern.remove_prefix(name.size());
    if (name == "_") {
      leaves.push_back(value);
      return true;
    }
    if (value < inputs || program.instructions[value - inputs].op->name != name) return false;
    if (!isRoot && reads[value] != 1) return false;
    covered.push_back(value);
    for (const int operand : program.instructions[value - inputs].operands) {
      pattern.remove_prefix(1);
      if (!take(operand, false)) return false;
    }
    pattern.remove_prefix(1);
    return true;
  }

  const Program& program;
  const std::vector<int>& reads;
  int inputs;
  std::string_view pattern;
  std::vector<int> leaves;
  std::vector<int> covered;
};

}  // namespace

std::vector<Instruction> selectInstructions(const Program& program, int inputs) {
  std::vector<int> reads(inputs + program.instructions.size());
  for (const Program::Instruction& instruction : program.instructions) {
    for (const int operand : instruction.operands) ++reads[operand];
  }
  for (const Program::Result& result : program.results) ++reads[result.source];

  const auto compounds = isFast(program.computeType) ? simd::compounds() : std::span<const simd::Compound>();
  std::vector<bool> isCovered(reads.size());
  std::vector<Instruction> selected;
  for (int value = static_cast<int>(reads.size()) - 1; value >= inputs; --value) {
    if (isCovered[value]) continue;
    const Program::Instruction& given = program.instructions[value - inputs];
    selected.push_back({loopFor(*given.op, program.computeType), nullptr, given.operands, value});
    for (const simd::Compound& compound : compounds) {
      Match match{program, reads, inputs, compound.pattern};
      if (!match.take(value, /*isRoot=*/true)) continue;
      selected.back() = {nullptr, compound.loop, match.leaves, value};
      for (const int inner : match.covered) isCovered[inner] = true;
      break;
    }
  }
  std::ranges::reverse(selected);
  return selected;
}

}  // namespace dl4cpp::nd::cpu
