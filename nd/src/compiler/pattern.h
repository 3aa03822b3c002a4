#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace dl4cpp::nd {
class Op;
}

// The one pattern matcher, which serves both the compiler's rewrite rules and the choice of fused elementwise loops.
// A pattern is written as the expression that it matches:
//
//     op("relu", kAny * kScalar + op(isLayer).as(Layer))
namespace dl4cpp::nd::pattern {

/// What may read the value of an op inside a match, besides the op above it. Anything may read the root's.
enum class Use : uint8_t {
  Private,  ///< Nothing else does, so the value need not be stored.
  Output,   ///< No other op does, but the value is an output of the program.
  Shared,   ///< Anything may.
};

/// One node of a pattern's tree.
struct Term {
  enum class Kind : uint8_t { Any, Scalar, NamedOp, OpWithTrait };

  Kind kind = Kind::Any;
  std::string_view name;
  bool (*hasTrait)(const Op&) = nullptr;
  Use use = Use::Private;
  int capture = -1;
  size_t size = 1;  ///< The number of terms in its subtree, itself included.

  constexpr bool isLeaf() const { return kind == Kind::Any || kind == Kind::Scalar; }
};

/// A tree of ops, which can be built and read in constant expressions.
class Pattern {
 public:
  static constexpr size_t kMaxTerms = 24;

  template <class... Operands>
  constexpr explicit Pattern(const Term& root, const Operands&... operands) {
    terms_[0] = root;
    (append(operands), ...);
  }

  /// Gives the terms in prefix order.
  constexpr std::span<const Term> terms() const { return {terms_.data(), terms_[0].size}; }

  /// Has a match remember the value that this pattern stands for, under the number `capture`.
  constexpr Pattern as(int capture) const {
    Pattern copy = *this;
    copy.terms_[0].capture = capture;
    return copy;
  }

  constexpr Pattern usedAs(Use use) const {
    Pattern copy = *this;
    copy.terms_[0].use = use;
    return copy;
  }

 private:
  constexpr void append(const Pattern& operand) {
    for (const Term& term : operand.terms()) terms_.at(terms_[0].size++) = term;
  }

  std::array<Term, kMaxTerms> terms_{};
};

/// Matches any value.
inline constexpr Pattern kAny(Term{.kind = Term::Kind::Any});

/// Matches a value that the graph knows to be one number throughout.
inline constexpr Pattern kScalar(Term{.kind = Term::Kind::Scalar});

/// Matches the first output of the named op. Operands that are left off the end match anything, and those of a
/// commutative op match in either order.
template <class... Operands>
constexpr Pattern op(std::string_view name, const Operands&... operands) {
  return Pattern(Term{.kind = Term::Kind::NamedOp, .name = name}, operands...);
}

/// Matches the first output of any op that has a trait.
constexpr Pattern op(bool (*hasTrait)(const Op&)) {
  return Pattern(Term{.kind = Term::Kind::OpWithTrait, .hasTrait = hasTrait});
}

constexpr Pattern operator+(const Pattern& a, const Pattern& b) { return op("add", a, b); }
constexpr Pattern operator-(const Pattern& a, const Pattern& b) { return op("sub", a, b); }
constexpr Pattern operator*(const Pattern& a, const Pattern& b) { return op("mul", a, b); }
constexpr Pattern operator/(const Pattern& a, const Pattern& b) { return op("div", a, b); }

/// Ops on numbered values, as the matcher sees them.
class Dag {
 public:
  /// Gives the op whose first output is `value`, or null if there is none.
  virtual const Op* opOf(int value) const = 0;
  virtual std::span<const int> inputsOf(int value) const = 0;
  virtual Use useOf(int value) const = 0;
  virtual bool isScalar(int value) const = 0;

 protected:
  ~Dag() = default;
};

/// The values that the terms of a pattern stand for.
struct Match {
  std::span<const Term> terms;
  std::array<int, Pattern::kMaxTerms> values;

  /// Gives the value of the term that was marked `as(capture)`.
  int operator[](int capture) const;
};

/// Offers `accept` each way in which `pattern` matches the ops that end at `root`, until it returns true. Returns
/// whether it did.
bool match(const Dag& dag, const Pattern& pattern, int root, const std::function<bool(const Match&)>& accept);

}  // namespace dl4cpp::nd::pattern
