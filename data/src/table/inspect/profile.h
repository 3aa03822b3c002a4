#pragma once

#include <map>
#include <set>

#include "table/inspect/table_file.h"

// These judge the columns of a table by its first rows, which is what training starts from.
namespace dl4cpp::data {

/// Returns the file with empty cells in its sample wherever a source's `missing_values` stand.
TableFile withoutMarkers(TableFile file, const std::vector<std::string>& markers);

/// Returns the kind of each column that the source lists under one.
std::map<int64_t, ColumnKind> statedKinds(const TableFile& file, const CsvSource& source);

/// Returns the profile of each column, as far as the source does not state it. A column is read further only to make
/// sure that it is an identifier.
std::vector<ColumnProfile> profileColumns(const TableFile& file, const CsvSource& source);

/// Returns the doubt about a column of texts, of which `distinct` are different.
Doubt doubtAboutTexts(int64_t texts, int64_t distinct, bool dates);

/// Returns the warning for a column that is a feature only because the source lists none.
std::string warningOf(Doubt doubt);

/// Returns how a column's times are written. It reads on until they show which part is the day, and throws if none
/// does.
std::string timeFormatOf(const TableFile& file, int64_t column);

/// Returns the column that gives the time of each row of a series, if there is one: a column of dates, or of numbers
/// that are named as times and are in order. `sequence` is the column that tells several series apart.
std::optional<int64_t> findTimeColumn(const TableFile& file, std::optional<int64_t> sequence,
                                      const std::set<int64_t>& labels);

}  // namespace dl4cpp::data
