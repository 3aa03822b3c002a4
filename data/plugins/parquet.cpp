#include <array>
#include <cstdint>
#include <string_view>

#include "table/formats/plugin.h"

// conda-forge has DuckDB's library without its header. These few declarations are of its stable C interface.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
struct duckdb_result {
  std::array<uint64_t, 6> words;
};
int duckdb_open(const char* path, void** database);
void duckdb_close(void** database);
int duckdb_connect(void* database, void** connection);
void duckdb_disconnect(void** connection);
int duckdb_query(void* connection, const char* query, duckdb_result* result);
const char* duckdb_result_error(duckdb_result* result);
void duckdb_destroy_result(duckdb_result* result);
}
// NOLINTEND(readability-identifier-naming)

namespace {

/// DuckDB takes a path for a pattern, so each of a pattern's signs goes in brackets.
std::string literalOf(std::string_view path) {
  std::string text = "'";
  for (const char c : path) {
    if (c == '*' || c == '?' || c == '[') {
      text += {'[', c, ']'};
    } else {
      text.append(c == '\'' ? 2 : 1, c);
    }
  }
  return text + '\'';
}

}  // namespace

extern "C" dl4cpp::data::ConvertTable dl4cppPlugin;

void dl4cppPlugin(const char* path, const char* csv, std::string& error) {
  // It fetches nothing, spills nothing, and with one thread holds a row group at a time.
  const std::string query =
      "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; SET temp_directory = '';"
      "SET threads = 1; SET TimeZone = 'UTC';"
      "COPY (FROM read_parquet(" +
      literalOf(path) + ", hive_partitioning = false, binary_as_string = true)) TO " + literalOf(csv) +
      " (FORMAT csv, HEADER, USE_TMP_FILE false)";

  void* database = nullptr;
  void* connection = nullptr;
  duckdb_result result{};
  if (duckdb_open(nullptr, &database) != 0 || duckdb_connect(database, &connection) != 0) {
    error = "the reader for Parquet cannot start.";
  } else if (duckdb_query(connection, query.c_str(), &result) != 0) {
    const std::string cause = duckdb_result_error(&result);
    error = "the Parquet file cannot be read: " + cause.substr(0, cause.find('\n'));
  }
  duckdb_destroy_result(&result);
  duckdb_disconnect(&connection);
  duckdb_close(&database);
}
