#pragma once

#include "table/read/table.h"

namespace dl4cpp::data {

/// Writes a Table's rows as features and labels, by a fitted signature.
class RowEncoder {
 public:
  /// Throws if a label is not a class. The table must outlive this.
  RowEncoder(const Table& table, ReadContext& context);

  size_t inputCount() const { return slots_.inputs.size() - 1; }
  size_t outputCount() const { return slots_.outputs.size() - 1; }
  int64_t featureWidth(size_t input) const { return widthOf(slots_.inputs[input], slots_.inputs[input + 1]); }
  int64_t labelWidth(size_t output) const { return widthOf(slots_.outputs[output], slots_.outputs[output + 1]); }

  // Each of these sets a row's values, `stride` apart, in memory that holds zeros.

  void writeFeatures(size_t input, int64_t row, double* values, int64_t stride) const {
    writeCells(input, table_.row(row), values, stride);
  }
  /// Takes a cell for each slot, as the Table would hold them.
  void writeCells(size_t input, const double* cells, double* values, int64_t stride) const;
  /// Returns false if the row has no label.
  bool writeLabels(size_t output, int64_t row, double* values, int64_t stride) const;

 private:
  /// How one slot's cells become values.
  struct Rule {
    enum class Kind : uint8_t { Number, Category, Index, Date, Class, Classes, Other };
    Kind kind = Kind::Number;
    int64_t width = 1;
    double fill = 0;  ///< This stands in for a missing value, and for an index also for an unknown one.
    const Column* column = nullptr;
    std::optional<size_t> earlier;           ///< This is the slot of the date before this one.
    std::vector<int64_t> numbers;            ///< Each code in the dictionary has its category or class here, or -1.
    std::vector<std::vector<int64_t>> sets;  ///< For `Classes`, each has its classes here instead.
  };

  Rule featureRule(size_t slot, const ReadContext& context) const;
  Rule labelRule(size_t slot, size_t output, ReadContext& context) const;
  int64_t widthOf(size_t firstSlot, size_t endSlot) const;
  void write(size_t firstSlot, size_t endSlot, const double* cells, double* values, int64_t stride) const;
  static void writeDate(const Rule& rule, double time, const double* cells, double* values, int64_t stride);

  const Table& table_;
  const Slots& slots_;
  std::shared_ptr<const CompiledSignature> compiled_;  ///< The rules point into this.
  std::vector<Rule> rules_;
};

}  // namespace dl4cpp::data
