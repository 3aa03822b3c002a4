#include <freexl.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <memory>

#include "table/formats/plugin.h"

namespace {

using Workbook = std::unique_ptr<const void, int (*)(const void*)>;

/// A sheet with one far cell would otherwise be written out as billions of empty ones.
constexpr uint64_t kMaxCells = uint64_t{1} << 27;

/// Returns null if the file is damaged.
Workbook open(const char* path) {
  std::string start(64, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  const bool isOds = start.find("mimetype") != std::string::npos;
  const auto opener = !start.starts_with("PK") ? freexl_open : isOds ? freexl_open_ods : freexl_open_xlsx;
  const void* handle = nullptr;
  const int status = opener(path, &handle);
  Workbook workbook(handle, freexl_close);
  if (status != FREEXL_OK) workbook.reset();
  return workbook;
}

/// Returns an error, or nothing.
std::string selectSheet(const void* workbook, const std::string& wanted) {
  unsigned count = 0;
  freexl_get_worksheets_count(workbook, &count);
  std::string names;
  for (unsigned index = 0; index < count; ++index) {
    const char* name = nullptr;
    freexl_get_worksheet_name(workbook, index, &name);
    const std::string own = name != nullptr ? name : "";
    if ((wanted.empty() || wanted == own) && freexl_select_active_worksheet(workbook, index) == FREEXL_OK) return {};
    names += (index > 0 ? ", " : "") + own;
  }
  return count == 0 ? "the workbook has no sheet." : "there is no sheet \"" + wanted + "\", but only " + names + '.';
}

void appendValue(std::string& row, const FreeXL_CellValue& cell) {
  if (cell.type == FREEXL_CELL_INT) {
    row += std::to_string(cell.value.int_value);
  } else if (cell.type == FREEXL_CELL_DOUBLE) {
    std::array<char, 400> digits{};
    row.append(digits.data(),
               std::to_chars(digits.begin(), digits.end(), cell.value.double_value, std::chars_format::fixed).ptr);
  } else if (cell.type != FREEXL_CELL_NULL && cell.value.text_value != nullptr) {
    dl4cpp::data::appendCell(row, cell.value.text_value);
  }
}

}  // namespace

extern "C" dl4cpp::data::ConvertTable dl4cppConvertTable;

void dl4cppConvertTable(const char* path, const char* sheet, const char* csv, std::string& error) {
  const Workbook workbook = open(path);
  error = workbook ? selectSheet(workbook.get(), sheet) : "this is not a workbook, or it is damaged or has a password.";
  if (!error.empty()) return;
  unsigned rows = 0;
  uint16_t columns = 0;
  freexl_worksheet_dimensions(workbook.get(), &rows, &columns);
  if (uint64_t{rows} * columns > kMaxCells) {
    error = "the sheet spans more than " + std::to_string(kMaxCells) + " cells. Save the table as CSV.";
    return;
  }

  std::ofstream out(csv, std::ios::binary);
  for (unsigned row = 0; row < rows; ++row) {
    std::string text;
    for (uint16_t column = 0; column < columns; ++column) {
      FreeXL_CellValue cell{};
      if (column > 0) text += ',';
      if (freexl_get_cell_value(workbook.get(), row, column, &cell) == FREEXL_OK) appendValue(text, cell);
    }
    out << text << '\n';
  }
  if (!out.flush()) error = "there is no room for a temporary copy of the sheet. Set TMPDIR to another folder.";
}
