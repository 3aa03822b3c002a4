#include "compiler/pattern.h"

#include <algorithm>

#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd::pattern {
namespace {

/// Matches the terms from `index` on, and backtracks over the orders of commutative ops. In prefix order, each term's
/// value has been set by the time that it is reached.
bool matchFrom(const Dag& dag, Match& found, size_t index, const std::function<bool(const Match&)>& accept) {
  if (index == found.terms.size()) return accept(found);
  const auto matchRest = [&] { return matchFrom(dag, found, index + 1, accept); };
  const Term& term = found.terms[index];
  const int value = found.values[index];
  if (term.isLeaf()) return (term.kind == Term::Kind::Any || dag.isScalar(value)) && matchRest();

  const Op* producer = dag.opOf(value);
  if (!producer || !(term.kind == Term::Kind::NamedOp ? producer->name == term.name : term.hasTrait(*producer))) {
    return false;
  }
  if (index > 0 && term.use != Use::Shared && dag.useOf(value) != term.use) return false;

  const std::span<const int> inputs = dag.inputsOf(value);
  const auto matchOperands = [&](bool swapped) {
    size_t input = 0;
    for (size_t operand = index + 1; operand < index + term.size; operand += found.terms[operand].size, ++input) {
      found.values[operand] = inputs[swapped ? 1 - input : input];
    }
    return matchRest();
  };
  return matchOperands(false) || (producer->traits.commutative && term.size > 1 && matchOperands(true));
}

}  // namespace

int Match::operator[](int capture) const {
  return values.at(std::ranges::find(terms, capture, &Term::capture) - terms.begin());
}

bool match(const Dag& dag, const Pattern& pattern, int root, const std::function<bool(const Match&)>& accept) {
  Match found{pattern.terms(), {root}};
  return matchFrom(dag, found, 0, accept);
}

}  // namespace dl4cpp::nd::pattern
