#include "table/read/totals.h"

#include <algorithm>
#include <cmath>

#include "io/unicode.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

/// A few columns are proof enough, and a wide table is read no slower for them.
constexpr size_t kMaxSums = 8;
/// A spreadsheet adds numbers up before it rounds them.
constexpr double kRounding = 2e-3;

}  // namespace

bool namesTotal(std::string_view cell) {
  const std::string word = lowercase(std::string(cell.substr(0, cell.find(':'))));
  return word == "total" || word == "totals" || word == "grand total" || word == "sum";
}

Totals::Totals(const std::vector<size_t>& columns) {
  for (const size_t column : std::span(columns).last(std::min(columns.size(), kMaxSums))) sums_.push_back({column});
}

void Totals::Sum::add(double value) {
  above += latest;
  largest = std::max(largest, std::abs(latest));
  latest = std::isnan(value) ? 0 : value;
}

void Totals::add(const double* cells) {
  for (Sum& sum : sums_) sum.add(cells[sum.column]);
}

void Totals::add(std::span<const std::string_view> cells, char decimal) {
  for (Sum& sum : sums_) sum.add(parseAnyNumber(cells[sum.column], decimal).value_or(0));
}

bool Totals::areInLatestRow(bool named) const {
  int64_t filled = 0;
  int64_t matches = 0;
  int64_t proofs = 0;
  for (const Sum& sum : sums_) {
    const double size = std::abs(sum.latest);
    if (size == 0) continue;
    ++filled;
    if (std::abs(sum.latest - sum.above) > kRounding * size) continue;
    ++matches;
    // Small counts match by chance, but a sum that is many times each of its terms does not.
    proofs += size > 10 * sum.largest ? 2 : size > 2 * sum.largest ? 1 : 0;
  }
  return named ? matches > 0 : proofs >= 2 && 2 * matches >= filled;
}

}  // namespace dl4cpp::data
