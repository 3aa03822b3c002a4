#pragma once

#include "table/table.h"

namespace dl4cpp::data {

/// Writes a Table's rows as features and labels, by a fitted schema.
class RowEncoder {
 public:
  /// Throws if a label is not a class. The table must outlive this.
  RowEncoder(const Table& table, Opening& opening);

  size_t inputCount() const { return inputs_.size(); }
  size_t outputCount() const { return outputs_.size(); }
  int64_t featureWidth(size_t input) const { return inputs_[input].width; }
  int64_t labelWidth(size_t output) const { return outputs_[output].width; }

  /// Each sets a row's values, `stride` apart, in memory that holds zeros.
  void writeFeatures(size_t input, int64_t row, double* values, int64_t stride) const;
  /// False if the row has no label.
  bool writeLabels(size_t output, int64_t row, double* values, int64_t stride) const;

 private:
  struct Group {
    size_t firstSlot;
    size_t endSlot;
    int64_t width = 0;
  };
  /// How one slot's cells become values.
  struct Rule {
    enum class Kind : uint8_t { Number, Category, Class, Classes };
    Kind kind = Kind::Number;
    int64_t width = 1;
    double fill = 0;
    std::vector<std::vector<int64_t>> numbers;  ///< For each code in the dictionary.
  };

  Rule featureRule(const Column& column, size_t slot, Opening& opening) const;
  Rule labelRule(const Column& column, size_t slot, size_t output, Opening& opening) const;
  void write(const Group& group, int64_t row, double* values, int64_t stride) const;

  const Table& table_;
  std::vector<Rule> rules_;
  std::vector<Group> inputs_;
  std::vector<Group> outputs_;
};

}  // namespace dl4cpp::data
