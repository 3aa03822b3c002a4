#pragma once

#include "pipeline/loaded_source.h"
#include "table/encode/encoder.h"

namespace dl4cpp::data {

/// Examples made from a Table's rows, which stay as they were parsed and are encoded batch by batch.
class TableExamples : public IndexedExamples {
 public:
  /// Makes rows, sequences or windows, as the signature says. They are ready for `get` after `bind`. Errors about the
  /// whole table name `source`.
  static std::shared_ptr<TableExamples> of(Table table, const DataPlace& source, const ReadContext& context);

  /// Checks the table against a fitted signature, and prepares to encode it by that.
  virtual void bind(ReadContext& context) { encoder_.emplace(table_, context); }

  /// Adds to a signature that is being fitted what only the examples show.
  virtual void describe(Signature& /*signature*/) const {}

  const Table& table() const { return table_; }
  /// Returns the rows that some examples are made of, each once.
  virtual std::vector<int64_t> rowsOf(std::span<const int64_t> examples) const = 0;
  /// Returns the rows that are an example's features, in order.
  virtual std::vector<int64_t> featureRows(int64_t example) const { return rowsOf({&example, 1}); }
  /// Returns the length of the features' time axis, if they have one. It is -1 if it varies.
  virtual std::optional<int64_t> length() const { return std::nullopt; }
  /// Returns a row whose label is not that of the end of its sequence.
  virtual std::optional<int64_t> findLabelChange(size_t /*output*/) const { return std::nullopt; }

 protected:
  explicit TableExamples(Table table) : table_(std::move(table)), slots_(*table_.slots) {}

  Provenance originOf(int64_t row) const;
  /// Returns the rows of each sequence, in the order of the file.
  std::vector<std::vector<int64_t>> groupRows() const;
  /// Returns a group for each row's class under the first output, or none.
  std::vector<int64_t> classGroups(std::span<const int64_t> rows) const;
  const RowEncoder& encoder() const { return encoder_.value(); }

  Table table_;
  const Slots& slots_;

 private:
  std::optional<RowEncoder> encoder_;
};

/// Rounds up to one of four lengths in each doubling, so that a network compiles few shapes and pads under a quarter.
int64_t bucketed(int64_t length);

std::shared_ptr<TableExamples> sequenceExamples(Table table);
std::shared_ptr<TableExamples> windowExamples(Table table, const DataPlace& source, const ReadContext& context);

}  // namespace dl4cpp::data
