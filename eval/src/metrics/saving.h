#pragma once

#include <cmath>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/eval/classification.h"
#include "dl4cpp/eval/regression.h"

// The parts of an evaluation's JSON. A long table of numbers is one string of them, since a tree of a million scores
// would take ten times the memory.
namespace dl4cpp::eval {

/// Larger counts are refused, so that sums over classes cannot overflow.
inline constexpr int64_t kMaxCounted = int64_t{1} << 40;

inline Node orNull(double value) { return std::isfinite(value) ? Node(value) : Node(); }

template <class... Numbers>
void pack(std::string& table, Numbers... numbers) {
  ((table += str(numbers, ' ')), ...);
}

/// Reads what `pack` wrote, and throws at anything else.
class Unpacker {
 public:
  explicit Unpacker(const Node& table) : table_(table), rest_(table.asString()) {}

  bool done() const { return rest_.empty(); }
  double number();
  /// A whole number from 0 to `limit`.
  int64_t count(int64_t limit);

 private:
  const Node& table_;
  std::string_view rest_;
};

/// A whole number from 0 to `limit`.
int64_t readCount(const Node& node, int64_t limit);

/// The items of a list that must have `count` of them.
const std::vector<Node>& readItems(const Node& list, size_t count);

Node writeSettings(const char* type, const ClassificationOptions& options);

Node writeMistakes(const std::vector<Mistake>& mistakes);
Mistake readMistake(const Node& node, int64_t classes, int64_t labels);

Node writeResiduals(const std::vector<Residual>& residuals);
Residual readResidual(const Node& node);

/// An empty evaluation with the `settings()` of one of the library's.
std::unique_ptr<Evaluator> makeEvaluator(const Node& settings);

}  // namespace dl4cpp::eval
