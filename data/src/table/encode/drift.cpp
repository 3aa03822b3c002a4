#include "table/encode/drift.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::data {
namespace {

constexpr int64_t kMaxWarnings = 10;
/// So many rows outside the range are no accident, unless training had hardly any rows.
constexpr int64_t kMinOutside = 10;
constexpr int kDigits = 6;

/// The time goes on, and so may a series whose own past is the feature.
bool mayLeaveRange(const Column& column, const Signature& signature) {
  const auto isLabel = [&](const OutputSignature& output) {
    return std::ranges::count(output.label, column.name, &Column::name) > 0;
  };
  return (signature.time && signature.time->name == column.name) ||
         (signature.window && std::ranges::any_of(signature.outputs, isLabel));
}

}  // namespace

void warnOfDrift(const Table& table, const ReadContext& context) {
  const Slots& slots = context.slots();
  int64_t warnings = 0;
  for (size_t slot = 0; slot < slots.firstLabel && warnings < kMaxWarnings; ++slot) {
    const Column& column = slots[slot];
    if (column.range.size() != 2 || !column.isNumber()) continue;
    const double low = column.range[0];
    const double high = column.range[1];
    int64_t outside = 0;
    int64_t farthest = 0;
    double distance = 0;
    for (int64_t row = 0; row < table.size(); ++row) {
      const double own = std::max(low - table.row(row)[slot], table.row(row)[slot] - high);
      outside += own > 0 ? 1 : 0;
      if (own > distance) std::tie(farthest, distance) = std::pair(row, own);
    }
    const bool many = outside >= kMinOutside && 3 * outside > table.size();
    if ((!many && distance <= (high - low) / 2) || mayLeaveRange(column, context.signature())) continue;
    ++warnings;
    context.warn(
        str("drift ", column.name),
        table.place(farthest, slot)
            .warning(significant(table.row(farthest)[slot], kDigits), " lies outside the training data's range, ",
                     significant(low, kDigits), " to ", significant(high, kDigits), " (", grouped(outside), " of ",
                     counted(table.size(), "row"), " here). Check its unit, and trust such answers less."));
  }
}

}  // namespace dl4cpp::data
