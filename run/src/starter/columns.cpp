#include "starter/columns.h"

#include <algorithm>

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::run {
namespace {

using data::ColumnFindings;
using data::ColumnKind;
using data::Doubt;
using enum ColumnUse::Kind;

/// More distinct whole numbers than this are more likely ages or prices.
constexpr int64_t kMaxNumberedClasses = 20;
/// With fewer words, cells that seldom repeat are more likely names or identifiers.
constexpr double kMinWords = 3;

ColumnUse useOfTexts(const ColumnFindings& column, int64_t values) {
  const bool rare =
      column.distinct < ColumnFindings::kMaxDistinct ? 2 * column.distinct > values : column.doubt != Doubt::None;
  if (column.images) return {Image, "it names image files"};
  if (column.words >= kMinWords && (rare || column.doubt == Doubt::RareTexts)) {
    return {Text, str("about ", significant(column.words, 3), " words a row")};
  }
  if (column.doubt == Doubt::Identifier) return {Ignored, "it tells the rows apart, like an identifier"};
  if (column.doubt == Doubt::RareTexts && rare) return {Ignored, "its texts seldom repeat, like identifiers"};
  if (column.doubt == Doubt::Dates && rare) return {Ignored, "it holds times that seldom repeat"};
  if (column.numbers > 0 && column.numbers < values) return {Category, "it mixes numbers and text"};
  if (column.numbers > 0) return {Category, "its digits have leading zeros, as codes do"};
  return {Category, column.doubt == Doubt::None ? "" : str("it has ", counted(column.distinct, "value"))};
}

}  // namespace

ColumnUse useOf(const ColumnFindings& column, int64_t rows) {
  const int64_t values = rows - column.missing;
  if (values == 0) return {Ignored, "it is empty"};
  if (column.doubt == Doubt::Unnamed) return {Ignored, "it has no name, like the row numbers that pandas writes"};
  if (column.dates && column.ambiguousDates) return {Ignored, "its dates do not show which part is the day"};
  if (column.dates && (column.kind == ColumnKind::Category || column.doubt != Doubt::RowCounter))
    return {Date, "it holds dates"};
  if (column.kind == ColumnKind::Category) return useOfTexts(column, values);
  if (column.doubt == Doubt::RowCounter) return {Ignored, "it tells the rows apart, like an identifier"};
  if (column.numbers == values) return {Number, column.doubt == Doubt::None ? "" : "it holds only numbers"};
  if (column.distinct <= std::max(kMaxNumberedClasses, values / 5)) return {Category, "it mixes numbers and text"};
  return {Ignored, "it mixes text with many different numbers"};
}

ColumnUse lastResortFor(const ColumnFindings& column, int64_t rows) {
  if (column.missing == rows || column.dates) return useOf(column, rows);
  return {column.numbers == rows - column.missing ? Number : Text, "there is nothing else to learn from"};
}

bool numbersClasses(const ColumnFindings& label) { return label.wholeNumbers && label.distinct <= kMaxNumberedClasses; }

}  // namespace dl4cpp::run
