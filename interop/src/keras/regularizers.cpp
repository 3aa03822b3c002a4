#include "keras/regularizers.h"

#include <algorithm>

#include "keras/keys.h"

namespace dl4cpp::interop::keras {
namespace {

constexpr double kEpsilon = 1e-7;

std::optional<nd::Axes> normAxes(const Config& config, const nd::Axes& order) {
  // An axis that is there but null stands for all of them.
  nd::Axes axes = config.node().find("axis") == nullptr ? nd::Axes{0} : config.integers("axis");
  if (axes.empty()) axes = order;
  for (int64_t& axis : axes) {
    const auto found = std::ranges::find(order, axis < 0 ? axis + std::ssize(order) : axis);
    if (found == order.end()) return std::nullopt;
    axis = found - order.begin();
  }
  return axes.empty() ? std::nullopt : std::optional(axes);
}

std::optional<nn::Constraint> normConstraint(const Object& given, const nd::Axes& axes) {
  const Config& config = given.config;
  if (given.type == "MaxNorm") return nn::Constraint::maxNorm(config.number("max_value", 2), axes);
  if (given.type == "UnitNorm") return nn::Constraint::unitNorm(axes);
  if (given.type != "MinMaxNorm") return std::nullopt;
  return nn::Constraint::minMaxNorm(config.number("min_value", 0), config.number("max_value", 1),
                                    config.number("rate", 1), axes);
}

}  // namespace

std::optional<nn::Penalty> penaltyOf(const Node& regularizer) {
  const Object given(regularizer);
  if (given.type != "L1" && given.type != "L2" && given.type != "L1L2") return std::nullopt;
  // dl4cpp adds l2 / 2 sum(w^2).
  const nn::Penalty penalty{.l1 = given.config.number("l1", 0), .l2 = given.config.number("l2", 0) * 2};
  const bool whole = unreadKeys(given.config).empty() && penalty.l1 >= 0 && penalty.l2 >= 0;
  return whole ? std::optional(penalty) : std::nullopt;
}

std::optional<nn::Constraint> constraintOf(const Node& constraint, const ParameterLayout& layout) {
  const Object given(constraint);
  std::optional<nn::Constraint> result;
  if (given.type == "NonNeg") {
    result = nn::Constraint::nonNegative();
  } else if (const auto axes = normAxes(given.config, layout.order)) {
    result = normConstraint(given, *axes);
    if (!result) return result;
    result->shape = layout.shape;
    result->epsilon = kEpsilon;
  }
  return unreadKeys(given.config).empty() ? result : std::nullopt;
}

}  // namespace dl4cpp::interop::keras
