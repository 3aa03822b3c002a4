#pragma once

#include <algorithm>

#include "dl4cpp/run/config.h"

namespace dl4cpp::run {

/// A place in a space, with a coordinate from 0 to 1 for each key.
using Point = std::vector<double>;

/// Returns which of `count` choices a coordinate stands for.
inline size_t choiceAt(double at, size_t count) {
  return std::min(count - 1, static_cast<size_t>(std::max(0.0, at) * static_cast<double>(count)));
}

/// What a sampler knows of a key.
struct Dimension {
  size_t choices = 0;         ///< This is 0 for a range of numbers.
  std::optional<double> own;  ///< The config's own value lies here, if the range was made around it.
};

/// The configs that tuning chooses among.
class Space {
 public:
  /// Takes the ranges of the config's `tune` section, or else some around its own values. Throws if a range is of no
  /// key, or holds values that its key cannot have.
  explicit Space(const Config& config);

  std::vector<Dimension> dimensions() const;
  Named<Node> settingsAt(const Point& point) const;
  Config configWith(const Named<Node>& settings) const;

  /// Returns whether the ranges follow from the config, so that it is itself worth a trial.
  bool isImplied() const { return implied_; }

 private:
  struct Axis {
    std::string key;
    Range range;
    bool whole = false;
    std::optional<double> own;
  };

  Axis checked(const std::string& key, const Range& range, const Config& config) const;

  std::string name_;
  Node tree_;
  bool implied_;
  std::vector<Axis> axes_;
};

}  // namespace dl4cpp::run
