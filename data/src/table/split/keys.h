#pragma once

#include "table/encode/table_examples.h"
#include "table/inspect/table_file.h"

namespace dl4cpp::data {

/// Collects what a split needs to know of a table's examples, from one Table or from many in turn. A fingerprint goes
/// by the cells as they were read, so it does not depend on what is then fitted.
class TableKeys {
 public:
  /// This finds the strata and the fingerprints.
  TableKeys() = default;
  /// This also reads the source's `group` and `time` columns, in the files that `inspect` describes.
  TableKeys(const CsvSource& source, std::function<TableFile(const std::string&)> inspect);

  void add(const TableExamples& examples);
  ExampleKeys finish() &&;

 private:
  void addRows(const TableExamples& examples);
  void addRuns(const TableExamples& examples);
  void addGroupAndTime(const Provenance& origin);
  void readFile(const std::string& path);

  const CsvSource* source_ = nullptr;
  std::function<TableFile(const std::string&)> inspect_;
  ExampleKeys keys_;
  bool plainRows_ = true;
  Dictionary classes_;  ///< Each Table numbers the classes anew, and this numbers them once for all.

  // These are of the latest file, by line. Rows without a group share the group 0. Those without a time
  // count as the earliest, so that they are never held out, and a time that cannot be read is NaN.
  std::optional<TableFile> file_;
  std::vector<uint64_t> groups_;
  std::vector<double> times_;
};

}  // namespace dl4cpp::data
