#include "arrays/locate.h"

#include <algorithm>

#include "dl4cpp/core/file.h"
#include "io/files.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

/// Returns `name` with each whole word `from` as `to`.
std::string replaceWord(std::string name, std::string_view from, std::string_view to) {
  const auto isLetter = [&](size_t at) {
    return at < name.size() && std::isalpha(static_cast<uint8_t>(name[at])) != 0;
  };
  for (size_t at = name.find(from); at != std::string::npos; at = name.find(from, at + 1)) {
    if (!isLetter(at - 1) && !isLetter(at + from.size())) name.replace(at, from.size(), to);
  }
  return name;
}

fs::path labelsBeside(const fs::path& features) {
  const std::string name = features.filename().string();
  for (const std::string_view from : {"images", "features", "inputs", "data", "x", "X"}) {
    for (const std::string_view to : {"labels", "targets", "y", "Y"}) {
      const std::string renamed = replaceWord(name, from, to);
      if (renamed == name) continue;
      for (const std::string& candidate : {replaceWord(renamed, "idx3", "idx1"), renamed}) {
        if (exists(features.parent_path() / candidate)) return features.parent_path() / candidate;
      }
    }
  }
  throw InputError(
      {features},
      str("no labels were found beside this file. Name them under `labels`, or after a comma: ", name, ",LABELS."));
}

StoredArray openFile(const fs::path& file) {
  return formatOf(file) == "npy" || file.extension() == ".npy" ? openNpy(file) : openIdx(file);
}

template <class Name, class Open>
StoredParts openAll(const ArraySource::Parts<Name>& names, bool labels, Open open) {
  const auto each = [&](const std::vector<Name>& list) {
    std::vector<StoredArray> arrays(list.size());
    std::ranges::transform(list, arrays.begin(), open);
    return arrays;
  };
  if (!labels) return {.features = each(names.features), .featuresMask = each(names.featuresMask)};
  return {each(names.features), each(names.labels), each(names.featuresMask), each(names.labelsMask)};
}

LocatedArrays locateInArchive(const ArraySource& source, const ReadContext& context) {
  const Archive archive = source.format == ArrayFormat::Npz ? openNpz(source.path) : openHdf5(source.path);
  const std::vector<std::string>& keys = archive.keys;
  const auto keyOf = [](const std::string& name) { return name.substr(name.starts_with('/') ? 1 : 0); };
  const auto isThere = [&](const std::string& name) { return std::ranges::count(keys, keyOf(name)) > 0; };

  const auto complete = [&](std::vector<std::string>& names, const std::vector<std::string>& known,
                            std::initializer_list<std::string> usual) {
    if (names.empty() && std::ranges::all_of(known, isThere)) names = known;
    if (const auto* found = std::ranges::find_if(usual, isThere); names.empty() && found != usual.end())
      names = {*found};
  };
  const ArraySource::Parts<std::string> trained = context.signature().training.value_or(TrainingData()).arrays;
  ArraySource::Parts<std::string> names = source.names;
  complete(names.features, trained.features, {"features", "x", "X", "images", "inputs", "data", "arr_0"});
  complete(names.labels, trained.labels, {"labels", "y", "Y", "targets", "label", "target", "arr_1"});
  complete(names.featuresMask, trained.featuresMask, {"features_mask"});
  complete(names.labelsMask, trained.labelsMask, {"labels_mask"});
  if (names.features.empty() && keys.size() == 1) names.features = keys;
  if (names.features.empty() || (names.labels.empty() && context.hasLabels())) {
    throw InputError({source.path},
                     str("say which of its arrays (", join(keys), ") are the `features` and the `labels`."));
  }

  const auto open = [&](const std::string& name) {
    if (!isThere(name)) throw InputError({.file = source.path, .name = name}, unknownName("array", name, keys));
    return archive.open(keyOf(name));
  };
  return {openAll(names, context.hasLabels(), open), names};
}

}  // namespace

LocatedArrays locateArrays(const ArraySource& source, const ReadContext& context) {
  if (source.isArchive()) return locateInArchive(source, context);
  ArraySource::Parts<fs::path> files = source.files;
  if (files.features.empty())
    throw InputError({.name = "features"},
                     str("a source of format ", source.typeName(), " needs the key \"features\"."));
  if (files.labels.empty() && context.hasLabels()) {
    requireFile(files.features[0]);
    files.labels = {labelsBeside(files.features[0])};
  }
  return {openAll(files, context.hasLabels(), openFile)};
}

}  // namespace dl4cpp::data
