#include "table/inspect/structure.h"

#include <algorithm>

#include "table/inspect/names.h"

namespace dl4cpp::data {
namespace {

/// Fewer groups or times than this cannot be split into three parts.
constexpr int64_t kMinValues = 10;
/// A group or a time may be missing once in so many rows.
constexpr int64_t kRowsPerBlank = 10;
/// Each candidate for a group is compared with at most so many columns, and at most so many are tried.
constexpr size_t kMaxCompared = 24;

class Structure {
 public:
  Structure(const std::vector<SampledColumn>& sample, TableFindings& table) : sample_(sample), table_(table) {}

  void find() {
    const std::vector<size_t> candidates = columnsWhere([&](size_t i) {
      return table_.columns[i].distinct >= kMinValues && kRowsPerBlank * table_.columns[i].missing <= table_.rows;
    });
    for (const size_t i : candidates) {
      const bool finer = !table_.time || table_.columns[i].distinct > table_.columns[*table_.time].distinct;
      if (finer && isTime(i)) table_.time = i;
    }

    // Of patients and their visits, the coarser grouping keeps both on one side.
    size_t tried = 0;
    for (const size_t i : candidates) {
      const bool coarser = !table_.group || table_.columns[i].distinct < table_.columns[*table_.group].distinct;
      if (!coarser || !mayBeGroup(i)) continue;
      const bool named = namesSubject(table_.columns[i].name);
      if (named || (tried++ < kMaxCompared && clustersRows(i))) table_.group = i;
    }

    for (size_t i = 0; table_.label && i < sample_.size(); ++i) {
      table_.columns[i].restatesLabel = isCandidate(i) && restates(sample_[i], sample_[*table_.label]);
    }
  }

 private:
  bool isCandidate(size_t i) const { return i != table_.label && !sample_[i].values.empty(); }

  template <class Test>
  std::vector<size_t> columnsWhere(Test test) const {
    std::vector<size_t> columns;
    for (size_t i = 0; i < sample_.size(); ++i) {
      if (isCandidate(i) && test(i)) columns.push_back(i);
    }
    return columns;
  }

  /// A date of birth is no time of its row. That of a series orders the file, or the label moves with it.
  bool isTime(size_t i) const {
    const ColumnFindings& column = table_.columns[i];
    if (!column.dates && (column.kind != ColumnKind::Number || !namesTime(column.name))) return false;
    const std::vector<double> times = sample_[i].present();
    int64_t rises = 0;
    int64_t falls = 0;
    for (size_t row = 1; row < times.size(); ++row) {
      rises += times[row] > times[row - 1] ? 1 : 0;
      falls += times[row] < times[row - 1] ? 1 : 0;
    }
    if (!column.dates) return std::min(rises, falls) == 0;
    // In a panel, the dates start again with each member.
    return 4 * std::min(rises, falls) <= std::max(rises, falls) || sample_.size() <= 2 ||
           (table_.label && driftsWith(sample_[*table_.label], sample_[i]));
  }

  bool mayBeGroup(size_t i) const {
    const ColumnFindings& column = table_.columns[i];
    const bool repeats =
        column.distinct < ColumnFindings::kMaxDistinct ? 10 * column.distinct <= 9 * table_.rows : true;
    return repeats && column.doubt != Doubt::Identifier && column.doubt != Doubt::RowCounter && !column.dates &&
           i != table_.time && (column.kind == ColumnKind::Category || column.wholeNumbers);
  }

  /// Returns whether the rows of one value are nearly copies of each other, or are named as one and share their label.
  bool clustersRows(size_t key) const {
    std::vector<size_t> others = columnsWhere([&](size_t i) {
      const ColumnFindings& column = table_.columns[i];
      return i != key && column.kind == ColumnKind::Number && column.doubt == Doubt::None &&
             column.distinct >= kMinValues;
    });
    others.resize(std::min(others.size(), kMaxCompared));
    const int64_t clustered =
        std::ranges::count_if(others, [&](size_t i) { return isClusteredBy(sample_[i], sample_[key]); });
    if (clustered >= 2 && 2 * clustered > std::ssize(others)) return true;
    const bool manySmall = table_.columns[key].distinct * 25 >= table_.rows && table_.columns[key].distinct >= 50;
    return manySmall && table_.label && namesIdentifier(table_.columns[key].name) &&
           isClusteredBy(sample_[*table_.label], sample_[key]);
  }

  const std::vector<SampledColumn>& sample_;
  TableFindings& table_;
};

}  // namespace

void findStructure(const std::vector<SampledColumn>& sample, TableFindings& table) { Structure(sample, table).find(); }

}  // namespace dl4cpp::data
