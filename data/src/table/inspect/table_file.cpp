#include "table/inspect/table_file.h"

#include <algorithm>
#include <functional>

#include "io/files.h"
#include "io/unicode.h"

namespace dl4cpp::data {

std::string columnKey(std::string_view name) {
  std::string key = folded(name);
  std::erase(key, '_');
  return key;
}

std::optional<int64_t> TableFile::find(const std::string& name) const {
  const auto only = [&](auto matches) -> std::optional<int64_t> {
    const auto first = std::ranges::find_if(names, matches);
    if (first == names.end()) return std::nullopt;
    if (const auto second = std::find_if(first + 1, names.end(), matches); second != names.end()) {
      throw placeOf(second - names.begin())
          .error("column ", first - names.begin() + 1, " has this name too. Rename one of them.");
    }
    return first - names.begin();
  };
  if (const auto exact = only([&](const std::string& own) { return own == name; })) return exact;
  return only([key = columnKey(name)](const std::string& own) { return columnKey(own) == key; });
}

DataPlace TableFile::place(int64_t line, int64_t column) const {
  const bool named = header && column >= 0 && column < std::ssize(names);
  return {{path, line, column + 1, named ? names[column] : ""}};
}

std::string TableFile::titleWarning() const {
  return DataPlace{{path, titleLine.value()}}.warning(
      "the line is taken for a title and passed over, since it is unlike the rows below.");
}

std::vector<std::string> labelKeys(const CsvSource& source) {
  std::vector<std::string> keys = source.label;
  for (const auto& output : source.outputs) std::ranges::copy(output.second.label, std::back_inserter(keys));
  return keys;
}

Expected Expected::of(const CsvSource& source) {
  std::vector<std::string> names = labelKeys(source);
  const auto add = [&](const std::vector<std::string>& keys) { names.insert(names.end(), keys.begin(), keys.end()); };
  for (const auto* keys : {&source.features, &source.ignore, &source.categorical, &source.numeric, &source.dates,
                           &source.text, &source.images, &source.log, &source.known})
    add(*keys);
  for (const auto& input : source.inputs) add(input.second);
  for (const auto* key : {&source.sequence, &source.group, &source.time, &source.weight}) {
    if (*key) names.push_back(**key);
  }
  return {.names = names};
}

Expected Expected::of(const Signature& signature) {
  std::vector<std::string> names;
  const auto add = [&](const std::vector<Column>& columns) {
    for (const Column& column : columns) names.push_back(column.name);
  };
  for (const InputSignature& input : signature.inputs) add(input.columns);
  for (const OutputSignature& output : signature.outputs) add(output.label);
  const std::optional<TrainingData>& training = signature.training;
  if (!training || training->width == 0) return {.names = names};
  return {names, training->header, training->delimiter, training->width};
}

std::vector<std::filesystem::path> listTables(const CsvSource& source) {
  std::vector<std::filesystem::path> named = source.morePaths;
  named.insert(named.begin(), source.path);
  std::vector<std::filesystem::path> all;
  for (const std::filesystem::path& path : named) {
    std::vector<std::filesystem::path> files = matchesOf(path);
    if (files.empty()) files = listFiles(path);
    if (is_directory(path)) std::erase_if(files, std::not_fn(hasTableExtension));
    if (files.empty()) throw InputError({path}, "the folder holds no .csv, .tsv, .txt or .dat file.");
    for (std::filesystem::path& file : files) {
      // Two patterns may match one file, whose rows would then come twice.
      if (named.size() == 1 || std::ranges::count(all, file) == 0) all.push_back(std::move(file));
    }
  }
  return all;
}

}  // namespace dl4cpp::data
