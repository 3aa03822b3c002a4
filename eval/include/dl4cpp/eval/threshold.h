#pragma once

#include <array>
#include <optional>
#include <vector>

#include "dl4cpp/core/fields.h"

namespace dl4cpp::eval {

/// What a threshold is chosen for. Without any member that is the best F1, which YAML spells `f1`.
struct ThresholdRule {
  void fields(Fields& f);
  void check() const;

  std::optional<double> minPrecision;  ///< Recall is then as high as it can be.
  std::optional<double> minRecall;     ///< Precision is then as high as it can be.
  /// The total cost is then least. There is a row for each actual class and a column for each predicted one.
  std::optional<std::array<std::array<double, 2>, 2>> costs;
};

/// The probability that an example is of the positive class, and whether it is.
struct ScoredAnswer {
  double probability;
  bool positive;
};

/// Returns the probability above which to answer yes, about halfway between two that occur. `positive` is the positive
/// class's row in `costs`. Returns nothing if the answers lack a class, or if no threshold reaches `minPrecision`.
std::optional<double> chooseThreshold(std::vector<ScoredAnswer> answers, const ThresholdRule& rule,
                                      size_t positive = 1);

}  // namespace dl4cpp::eval

template <>
struct dl4cpp::Codec<dl4cpp::eval::ThresholdRule> {
  static void read(const Node& node, eval::ThresholdRule& rule);
  static Node write(const eval::ThresholdRule& rule);
  static void validate(const eval::ThresholdRule& rule) { Fields::of(rule).validate(); }
  static Node schema();
};
