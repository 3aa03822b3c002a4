#include "table/read/kept_cells.h"

#include "table/read/match.h"

namespace dl4cpp::data {

KeptCells::KeptCells(const std::vector<TableFile>& files, const std::vector<std::string>& columns, bool inOrder)
    : inOrder_(inOrder) {
  for (const TableFile& table : files) {
    const auto [entry, isNew] = files_.try_emplace(table.path.string());
    if (!isNew) continue;
    entry->second.table = table;
    for (const std::string& column : columns) entry->second.positions.push_back(resolveColumn(table, column));
  }
}

std::vector<std::string> KeptCells::at(const Provenance& origin) {
  File& file = files_.at(origin.file);
  while (file.lines.empty() || file.lines.rbegin()->first < origin.line) {
    if (!file.rows) file.rows.emplace(file.table);
    if (!file.rows->next()) break;
    if (inOrder_) file.lines.clear();
    std::vector<std::string>& cells = file.lines[file.rows->line()];
    for (const int64_t position : file.positions) cells.emplace_back(file.rows->cells()[position]);
  }
  const auto found = file.lines.find(origin.line);
  return found != file.lines.end() ? found->second : std::vector<std::string>(file.positions.size());
}

}  // namespace dl4cpp::data
