#include <algorithm>
#include <deque>

#include "io/files.h"
#include "table/read/match.h"
#include "table/read/row_source.h"
#include "table/read/table_rows.h"

namespace dl4cpp::data {
namespace {

DecimalMarks marksOf(const TableFile& file, const Slots& slots, const std::vector<int64_t>& positions, char trained) {
  // Tables have semicolons because their numbers have decimal commas, and other delimiters go with points.
  DecimalMarks marks{file.decimal, trained, file.decimal, file.delimiter == ';' ? ',' : '.'};
  if (marks.suggested == 0 && (file.delimiter == ';' || file.delimiter == ',')) marks.suggested = marks.usual;
  if (trained == 0 || file.decimalIsStated) return marks;
  // Only numbers that are read can overrule the training file. Another column may hold a version or a list.
  std::vector<int64_t> numeric;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (slots[slot].isNumber() && positions[slot] >= 0) numeric.push_back(positions[slot]);
  }
  marks.found = detectDecimal(file.sample, numeric);
  return marks;
}

class FileRows : public RowSource {
 public:
  FileRows(const TableFile& file, const std::filesystem::path& root, char trained, const ReadContext& context)
      : context_(context),
        rows_(file),
        folderName_(classFolder(root, file.path)),
        answersEachRow_(!context.hasLabels() && !context.signature().sequence && !context.signature().window),
        keepsEmptyRows_(answersEachRow_ || (context.signature().window && file.names.size() == 1)) {
    origin = {file.path.string(), locateColumns(file, context)};
    for (const int64_t position : origin.positions) origin.names.push_back(file.place(0, position).place.name);
    marks = marksOf(file, context.slots(), origin.positions, trained);
    if (!file.header && !file.sample.empty()) firstLine = file.sample[0].line;
    if (file.titleLine) context.warn("title", file.titleWarning());
  }

  bool next(RawRow& row) override {
    if (!waiting_ && !readFilledRow()) return false;
    waiting_ = !emptyLines_.empty();
    if (waiting_) {
      takeEmptyRow(row);
      return true;
    }
    const std::vector<std::string_view>& cells = rows_.cells();
    for (size_t slot = 0; slot < row.texts.size(); ++slot) {
      const int64_t position = origin.positions[slot];
      row.texts[slot] = position >= 0 ? cells[position] : nameFor(slot);
    }
    row.line = rows_.line();
    firstCell_ = cells[0];
    return true;
  }

  std::string_view firstCell() const override { return firstCell_; }

 private:
  /// Rows of empty cells wait for a filled one, since spreadsheets leave many under a table.
  bool readFilledRow() {
    while (rows_.next(keepsEmptyRows_)) {
      if (!rows_.isEmpty()) return true;
      emptyLines_.push_back(rows_.line());
    }
    return false;
  }

  void takeEmptyRow(RawRow& row) {
    row.line = emptyLines_.front();
    emptyLines_.pop_front();
    if (answersEachRow_ && context_.signature().missing.value_or(Missing::Error) == Missing::Error) {
      throw InputError({origin.file, row.line},
                       "the row is empty, so it can have no answer. Delete it, or train with missing: drop, mean, "
                       "median or zero.");
    }
    std::ranges::fill(row.texts, std::string_view());
  }

  std::string_view nameFor(size_t slot) const {
    const ColumnSource source = context_.slots()[slot].source;
    if (source == ColumnSource::Cell) return {};
    return source == ColumnSource::FolderName ? folderName_ : origin.file;
  }

  const ReadContext& context_;
  TableRows rows_;
  std::string firstCell_;
  std::string folderName_;
  bool answersEachRow_;
  bool keepsEmptyRows_;  ///< In a series of one column, a blank line is a step without a value.
  std::deque<int64_t> emptyLines_;
  bool waiting_ = false;  ///< The row in `rows_` is still to be given, after the empty ones before it.
};

}  // namespace

char trainedDecimal(const Signature& signature) {
  if (!signature.training || !signature.training->decimal) return 0;
  return signature.training->decimal == "," ? ',' : '.';
}

std::unique_ptr<RowSource> rowsOf(const TableFile& file, const std::filesystem::path& root, char trainedDecimal,
                                  const ReadContext& context) {
  return std::make_unique<FileRows>(file, root, trainedDecimal, context);
}

}  // namespace dl4cpp::data
