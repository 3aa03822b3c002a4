#pragma once

#include "pipeline/examples.h"
#include "table/encoder.h"

namespace dl4cpp::data {

/// Examples made from a Table's rows, which stay as they were parsed and are encoded batch by batch.
class TableExamples : public Examples {
 public:
  /// Rows, sequences or windows, as the schema says. They are ready for `get` after `fit` or `bind`.
  static std::shared_ptr<TableExamples> of(Table table, const CsvSource& source, Opening& opening);

  void fit(std::span<const int64_t> training, Opening& opening) override;
  /// Checks the table against a fitted schema.
  void bind(Opening& opening);

 protected:
  TableExamples(Table table, CsvSource source, const Opening& opening);

  /// The rows that some examples are made of, each once.
  virtual std::vector<int64_t> rowsOf(std::span<const int64_t> examples) const = 0;
  /// The time axis of the features, if they have one.
  virtual std::optional<int64_t> length() const { return std::nullopt; }

  Provenance originOf(int64_t row) const;
  /// The rows of each sequence, in the order of the file.
  std::vector<std::vector<int64_t>> groupRows() const;
  /// A group for each row's class under the first output, or none.
  std::vector<int64_t> classGroups(std::span<const int64_t> rows) const;
  const RowEncoder& encoder() const { return encoder_.value(); }

  Table table_;
  Slots slots_;

 private:
  CsvSource source_;
  std::optional<RowEncoder> encoder_;
};

std::shared_ptr<TableExamples> sequenceExamples(Table table, const CsvSource& source, Opening& opening);
std::shared_ptr<TableExamples> windowExamples(Table table, const CsvSource& source, Opening& opening);

}  // namespace dl4cpp::data
