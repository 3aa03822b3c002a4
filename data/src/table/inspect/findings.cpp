#include "table/inspect/findings.h"

#include <algorithm>
#include <limits>

#include "dl4cpp/data/image.h"
#include "normalize/sample.h"
#include "table/inspect/column_counter.h"
#include "table/inspect/names.h"
#include "table/inspect/profile.h"
#include "table/inspect/series.h"
#include "table/inspect/structure.h"
#include "table/read/match.h"
#include "table/read/numbers.h"
#include "table/read/table.h"
#include "table/read/table_rows.h"
#include "table/read/totals.h"

namespace dl4cpp::data {
namespace {

/// This bounds the memory for distinct values in a table with very many columns.
constexpr int64_t kMaxHeldValues = 1 << 22;
/// A sampled cell is cut to this length.
constexpr size_t kMaxSampledBytes = 64;
/// More distinct whole numbers than this are more likely amounts than classes.
constexpr int64_t kMaxNumberedClasses = 20;
constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

CsvDialect dialectOf(const TableFile& file) {
  const std::string delimiter = file.delimiter == '\t' ? "tab" : file.delimiter == ' ' ? "space" : str(file.delimiter);
  return {.delimiter = delimiter,
          .decimal = file.decimal != 0 ? std::optional(str(file.decimal)) : std::nullopt,
          .encoding = file.encoding,
          .header = file.header,
          .skipRows = file.skippedLines};
}

std::vector<size_t> columnsOfNumbers(const TableFile& file) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < file.names.size(); ++column) {
    const auto hasNumber = [&](const SampleRow& row) { return isNumber(row.cells[column]); };
    if (std::ranges::any_of(file.sample, hasNumber)) columns.push_back(column);
  }
  return columns;
}

/// Counts every cell of a table, and keeps a sample of its rows for the tests that relate columns.
class Survey {
 public:
  Survey(const CsvSource& source, const TableFile& first)
      : source_(source),
        first_(first),
        width_(std::ssize(first.names)),
        markers_(source.missingValues),
        ignored_(resolveColumns(first, source.ignore)),
        labels_(resolveColumns(first, labelKeys(source))),
        counters_(width_, ColumnCounter(std::min(ColumnFindings::kMaxDistinct, kMaxHeldValues / width_))),
        sample_(sampleSize(width_)),
        table_{dialectOf(first)} {}

  /// Returns the line of the file's last row if that holds the totals of the others.
  std::optional<int64_t> add(const TableFile& file) {
    std::vector<std::optional<int64_t>> positions;
    for (int64_t column = 0; column < width_; ++column) {
      positions.push_back(file.names == first_.names ? std::optional(column) : file.find(first_.names[column]));
    }
    Totals totals(columnsOfNumbers(file));
    int64_t line = 0;
    std::string firstCell;
    for (TableRows rows(file); rows.next(); ++table_.rows) {
      totals.add(rows.cells(), file.decimal);
      line = rows.line();
      firstCell = rows.cells()[0];
      SampleRow* sampled = sample_.next();
      if (sampled != nullptr) *sampled = {table_.rows, std::vector<std::string>(width_)};
      for (int64_t column = 0; column < width_; ++column) {
        if (!positions[column]) continue;
        const std::string_view cell = rows.cells()[*positions[column]];
        if (markers_.has(cell, file.decimal)) {
          counters_[column].addMissing(cell);
          continue;
        }
        counters_[column].add(cell, file.decimal);
        if (sampled != nullptr) sampled->cells[column] = cell.substr(0, kMaxSampledBytes);
      }
    }
    return totals.areInLatestRow(namesTotal(firstCell)) ? std::optional(line) : std::nullopt;
  }

  /// `profiles` are what the first rows show.
  TableFindings finish(const std::vector<ColumnProfile>& profiles) && {
    for (const SampleRow& row : sample_.items()) rows_.push_back(&row);
    std::ranges::sort(rows_, {}, &SampleRow::line);
    if (!labels_.empty()) table_.label = resolveColumn(first_, labelKeys(source_)[0]);
    const std::set<int64_t> known = resolveColumns(first_, source_.known);
    const std::map<int64_t, ColumnKind> kinds = statedKinds(first_, source_);
    for (int64_t column = 0; column < width_; ++column) {
      const bool stated = kinds.contains(column) && kinds.at(column) <= ColumnKind::Category;
      const ColumnKind kind = stated ? profiles[column].kind : counters_[column].kind(!labels_.contains(column));
      ColumnFindings& found = table_.columns.emplace_back(counters_[column].findings(kind));
      found.name = first_.names[column];
      found.ignored = ignored_.contains(column);
      found.known = known.contains(column);
      if (!stated) found.doubt = doubtAbout(column, profiles[column]);
    }
    findMarkers();

    std::vector<SampledColumn> sample(width_);
    for (int64_t column = 0; column < width_; ++column) {
      if (ignored_.contains(column)) continue;
      ColumnFindings& found = table_.columns[column];
      sample[column] = sampleOf(column);
      found.outliers = found.kind == ColumnKind::Number &&
                       isFlattenedByOutliers(sample[column], counters_[column].deviation(found.likelyMarkers));
      found.skewed =
          found.kind == ColumnKind::Number && found.nonNegative && !found.dates && hasLongTail(sample[column]);
      found.ambiguousDates = found.dates && isAmbiguous(column);
      found.images = namesImages(column);
    }
    findStructure(sample, table_);
    if (table_.label) findRarestClass(*table_.label);
    return std::move(table_);
  }

 private:
  Doubt doubtAbout(int64_t column, const ColumnProfile& start) const {
    const ColumnFindings& found = table_.columns[column];
    const int64_t counted = counters_[column].counted();
    const int64_t values = table_.rows - found.missing;
    if (start.doubt == Doubt::Unnamed) return Doubt::Unnamed;
    if (found.kind == ColumnKind::Number) {
      // A few identifiers come twice where rows were copied.
      const bool unique = found.wholeNumbers && counted >= 20 && 10 * found.distinct > 9 * counted;
      if (unique && (start.doubt == Doubt::RowCounter || namesIdentifier(found.name) || namesSubject(found.name))) {
        return Doubt::RowCounter;
      }
      return found.numbers < values || start.kind != found.kind ? Doubt::Mixed : Doubt::None;
    }
    const Doubt doubt = doubtAboutTexts(counted, found.distinct, found.dates || start.doubt == Doubt::Dates);
    const bool mixed = (found.numbers > 0 && found.numbers < values) || start.kind != found.kind;
    return doubt == Doubt::None && mixed ? Doubt::Mixed : doubt;
  }

  /// `missing_values` holds for every column, so a marker is safe only if it is no ordinary value of another. As a
  /// category of a feature it can be spared: it then sets none of the column's features, which still tells it apart.
  void findMarkers() {
    std::vector<std::vector<std::string>> markers(width_);
    for (int64_t column = 0; column < width_; ++column) {
      const ColumnFindings& found = table_.columns[column];
      if (found.kind == ColumnKind::Number || found.dates) markers[column] = counters_[column].likelyMarkers();
    }
    std::map<std::string, bool> safe;
    const auto isSafe = [&](const std::string& marker) {
      for (int64_t other = 0; other < width_; ++other) {
        const ColumnFindings& found = table_.columns[other];
        const bool spared = ignored_.contains(other) || found.isLeftOut() || found.doubt == Doubt::RowCounter ||
                            (found.kind == ColumnKind::Category && !labels_.contains(other));
        if (!spared && counters_[other].has(marker) && std::ranges::count(markers[other], marker) == 0) return false;
      }
      return true;
    };
    for (int64_t column = 0; column < width_; ++column) {
      for (const std::string& marker : markers[column]) {
        if (!safe.contains(marker)) safe[marker] = isSafe(marker);
        if (safe[marker]) table_.columns[column].likelyMarkers.push_back(marker);
      }
    }
  }

  bool namesImages(int64_t column) const {
    int64_t cells = 0;
    int64_t images = 0;
    for (const SampleRow& row : first_.sample) {
      const std::string& cell = row.cells[column];
      if (isMissing(cell)) continue;
      if (!isImageFile(cell)) return false;
      std::error_code ignored;
      ++cells;
      images += is_regular_file(first_.path.parent_path() / cell, ignored) ? 1 : 0;
    }
    return 2 * images > cells;
  }

  void findRarestClass(size_t label) {
    if (table_.columns[label].distinct > kMaxNumberedClasses) return;
    std::map<std::string, int64_t> counts;
    for (const SampleRow* row : rows_) {
      if (!isMissing(row->cells[label])) ++counts[plainText(row->cells[label])];
    }
    const auto rarest = std::ranges::min_element(counts, {}, [](const auto& entry) { return entry.second; });
    if (rarest == counts.end()) return;
    table_.rarestClass = rarest->first;
    table_.rarestShare = static_cast<double>(rarest->second) / static_cast<double>(rows_.size());
  }

  bool isAmbiguous(size_t column) const { return !source_.dateFormat && !counters_[column].dates().isSettled(); }

  SampledColumn sampleOf(int64_t column) const {
    const ColumnFindings& found = table_.columns[column];
    const MissingMarkers markers(found.likelyMarkers);
    const bool classes = labels_.contains(column) && found.wholeNumbers && found.distinct <= kMaxNumberedClasses;
    SampledColumn sampled{.isCategory = !found.dates && (classes || found.kind == ColumnKind::Category)};
    // Of the readings of ambiguous dates, any serves to see whether they are in order.
    std::string format = source_.dateFormat.value_or("%d/%m/%Y");
    if (found.dates && !source_.dateFormat && !isAmbiguous(column)) format = counters_[column].dates().format({});
    for (const SampleRow* row : rows_) {
      const std::string& cell = row->cells[column];
      double& value = sampled.values.emplace_back(kNone);
      if (found.dates) {
        value = parseTime(cell, format).value_or(kNone);
      } else if (found.kind == ColumnKind::Category) {
        if (!isMissingCategory(cell)) value = SampledColumn::valueOf(plainText(cell));
      } else if (!markers.has(cell, first_.decimal)) {
        value = parseAnyNumber(cell, first_.decimal).value_or(kNone);
      }
    }
    return sampled;
  }

  const CsvSource& source_;
  const TableFile& first_;
  int64_t width_;
  MissingMarkers markers_;
  std::set<int64_t> ignored_;
  std::set<int64_t> labels_;
  std::vector<ColumnCounter> counters_;
  Sample<SampleRow> sample_;            ///< In place of its line, each row has its number in the whole table.
  std::vector<const SampleRow*> rows_;  ///< These are the sampled rows in order.
  TableFindings table_;
};

}  // namespace

void inspectTable(const CsvSource& source, Findings& findings) {
  const std::vector<std::filesystem::path> paths = listTables(source);
  Expected expected = Expected::of(source);
  TableFile first = withoutMarkers(inspectTableFile(paths[0], source, expected), source.missingValues);
  expected.header = first.header;
  if (first.titleLine) findings.warnings.push_back(first.titleWarning());

  // Only a column that is a feature by default gets a warning, so one that the source names gets none.
  const std::vector<ColumnProfile> profiles = profileColumns(first, source);
  const std::set<int64_t> named = resolveColumns(first, expected.names);
  for (int64_t column = 0; source.features.empty() && source.inputs.empty() && column < std::ssize(profiles);
       ++column) {
    if (profiles[column].doubt == Doubt::None || named.contains(column)) continue;
    findings.warnings.push_back(first.placeOf(column).warning(warningOf(profiles[column].doubt)));
  }

  std::optional<Survey> survey(std::in_place, source, first);
  if (const std::optional<int64_t> totalLine = survey->add(first)) {
    first.totalLine = totalLine;
    survey.emplace(source, first).add(first);
  }
  std::vector<TableFile> files{first};
  for (const std::filesystem::path& path : std::span(paths).subspan(1)) {
    const TableFile file = inspectTableFile(path, source, expected);
    survey->add(file);
    if (source.window) files.push_back(file);
  }
  TableFindings& table = findings.table.emplace(std::move(*survey).finish(profiles));
  if (source.window && table.label) inspectSeries(files, source, table);
}

}  // namespace dl4cpp::data
