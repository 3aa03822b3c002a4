#pragma once

#include <set>
#include <unordered_map>

#include "dl4cpp/data/metadata.h"
#include "pipeline/context.h"

namespace dl4cpp::data {

/// The distinct texts of a column, numbered as they first appear.
class Dictionary {
 public:
  int64_t code(std::string_view text, int64_t row);
  /// Takes back the text that first came in `row`, which is the last, if there is one.
  void forget(int64_t row);
  const std::vector<std::string>& texts() const { return texts_; }
  int64_t firstRow(int64_t code) const { return firstRows_[code]; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, int64_t, Hash, std::equal_to<>> codes_;
  std::vector<std::string> texts_;
  std::vector<int64_t> firstRows_;
};

/// Where some rows came from, for their provenance and for errors.
struct RowOrigin {
  DataPlace place(const Slots& slots, int64_t line, size_t slot) const;
  bool isFile() const { return !positions.empty(); }

  std::string file;
  /// A file has each slot's column and its name in the header, or -1 if it has none. For rows in memory both lists are
  /// empty.
  std::vector<int64_t> positions;
  std::vector<std::string> names;
  int64_t firstRow = 0;  ///< The rows start here in their Table.
};

/// Parsed rows. A cell is a number, a code in its slot's dictionary, or NaN if it is missing.
struct Table {
  explicit Table(const ReadContext& context)
      : slots(context.compiled, &context.slots()), dictionaries(context.slots().size()) {}

  int64_t size() const { return std::ssize(lines); }
  const double* row(int64_t index) const { return &cells[index * dictionaries.size()]; }
  Provenance provenance(int64_t row) const { return {originOf(row).file, lines[row]}; }
  void removeLastRow();
  DataPlace place(int64_t row, size_t slot) const { return originOf(row).place(*slots, lines[row], slot); }

  std::shared_ptr<const Slots> slots;
  std::vector<double> cells;
  std::vector<int64_t> lines;
  std::vector<Dictionary> dictionaries;
  std::vector<RowOrigin> origins;
  std::set<size_t> padded;                ///< These slots of numbers have a cell with leading zeros.
  std::optional<std::string> dateFormat;  ///< The source states this format.

 private:
  const RowOrigin& originOf(int64_t row) const;
};

/// Returns how training is going to scale a slot of numbers.
Normalize normalizationOf(size_t slot, const ReadContext& context);

/// Returns a cell's text without the differences that cannot be seen or mean nothing.
std::string plainText(std::string_view cell);

/// Returns the classes in a cell of several.
std::vector<std::string> splitClasses(std::string_view cell, const std::string& separator);

}  // namespace dl4cpp::data
