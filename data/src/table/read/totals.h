#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace dl4cpp::data {

/// Returns whether a cell is a word such as `Total`.
bool namesTotal(std::string_view cell);

/// Tells a row of totals by its numbers, whatever it is called.
class Totals {
 public:
  Totals() = default;
  /// `columns` are the indexes of the cells that are numbers.
  explicit Totals(const std::vector<size_t>& columns);

  /// Takes a row that has been parsed, or one that has not.
  void add(const double* cells);
  void add(std::span<const std::string_view> cells, char decimal);
  /// Returns whether the latest row holds the sums of those above it. One that is `named` as a total needs less proof.
  bool areInLatestRow(bool named) const;

 private:
  struct Sum {
    void add(double value);

    size_t column;
    double above = 0;    ///< This is the sum of the rows before the latest.
    double largest = 0;  ///< This is their largest magnitude.
    double latest = 0;
  };

  std::vector<Sum> sums_;
};

}  // namespace dl4cpp::data
