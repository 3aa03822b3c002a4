#include "cpu/elementwise/instructions.h"

#include <algorithm>

#include "cpu/simd/loops.h"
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

/// How a program uses each of its registers.
struct Uses {
  Uses(const Program& program, size_t inputs) : reads(inputs + program.instructions.size()), isResult(reads.size()) {
    for (const Program::Instruction& instruction : program.instructions) {
      for (const int operand : instruction.operands) ++reads[operand];
    }
    for (const Program::Result& result : program.results) isResult[result.source] = true;
  }

  std::vector<int> reads;
  std::vector<bool> isResult;
};

/// One attempt to lay a pattern over the ops that end at a register.
struct Match {
  /// Takes a tree off the front of `pattern`. Only the root may be read by an op outside it.
  bool take(int value, bool isRoot) {
    const bool isResult = pattern.starts_with('=');
    pattern.remove_prefix(isResult ? 1 : 0);
    const std::string_view name = pattern.substr(0, pattern.find_first_of("(,)"));
    pattern.remove_prefix(name.size());
    const auto inputs = static_cast<int>(isScalar.size());
    if (name == "_" || name == "$") {
      (name == "_" ? found.operands : found.scalars).push_back(value);
      return name == "_" || (value < inputs && isScalar[value]);
    }
    if (value < inputs || program.instructions[value - inputs].op->name != name) return false;
    if (!isRoot && (uses.reads[value] != 1 || uses.isResult[value] != isResult)) return false;
    covered.push_back(value);
    for (const int operand : program.instructions[value - inputs].operands) {
      pattern.remove_prefix(1);
      if (!take(operand, false)) return false;
    }
    pattern.remove_prefix(1);
    if (isRoot || isResult) found.results.push_back(value);
    return true;
  }

  const Program& program;
  const Uses& uses;
  const std::vector<bool>& isScalar;
  std::string_view pattern;
  Instruction found;
  std::vector<int> covered;
};

}  // namespace

std::vector<Instruction> selectInstructions(const Program& program, const std::vector<bool>& isScalar) {
  const auto inputs = static_cast<int>(isScalar.size());
  const Uses uses(program, inputs);
  const auto compounds = isFast(program.computeType) ? simd::compounds() : std::span<const simd::Compound>();
  std::vector<bool> isCovered(uses.reads.size());
  std::vector<Instruction> selected;
  for (int value = static_cast<int>(uses.reads.size()) - 1; value >= inputs; --value) {
    if (isCovered[value]) continue;
    const Program::Instruction& given = program.instructions[value - inputs];
    selected.push_back(
        {.loop = loopFor(*given.op, program.computeType), .operands = given.operands, .results = {value}});
    for (const simd::Compound& compound : compounds) {
      Match match{program, uses, isScalar, compound.pattern, {.compound = compound.loop}};
      if (!match.take(value, /*isRoot=*/true)) continue;
      selected.back() = std::move(match.found);
      for (const int inner : match.covered) isCovered[inner] = true;
      break;
    }
  }
  std::ranges::reverse(selected);
  return selected;
}

}  // namespace dl4cpp::nd::cpu
