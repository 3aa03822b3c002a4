#include "arrays/locate.h"

#include <algorithm>

#include "dl4cpp/core/file.h"
#include "io/files.h"
#include "io/unicode.h"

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

using Names = std::vector<std::string>;

std::string keyOf(const std::string& name) { return name.substr(name.starts_with('/') ? 1 : 0); }

/// Returns the words that name a part of a data set, as in `x_test`, the most fitting for the role first.
Names partsFor(Role role) {
  if (role == Role::Train) return {"train", "training"};
  if (role == Role::Validation) return {"val", "valid", "validation", "dev", "test", "testing", "train", "training"};
  return {"test", "testing", "val", "valid", "validation", "dev", "train", "training"};
}

/// Returns a name in lower case, with `*` for any word that names a part.
std::string patternOf(const std::string& name) {
  std::string pattern = lowercase(keyOf(name));
  for (const std::string& part : partsFor(Role::None)) pattern = replaceWord(pattern, part, "*");
  return pattern;
}

/// Finds the arrays of an archive that a source does not name.
class ArrayFinder {
 public:
  ArrayFinder(const Names& keys, Role role) : keys_(keys), parts_(partsFor(role)) {}

  /// Makes later searches keep to the part that `name` is in, so that labels belong to their features.
  void follow(const std::string& name) {
    for (const std::string& part : partsFor(Role::None)) {
      if (replaceWord(lowercase(name), part, "*") != lowercase(name)) parts_ = {part};
    }
  }

  /// Returns the arrays that are named as those of training were, or else the one with the first of the usual names.
  Names find(const Names& trained, std::initializer_list<std::string_view> usual) const {
    Names found;
    for (const std::string& name : trained) {
      const std::string pattern = patternOf(name);
      if (pattern.find('*') == std::string::npos && std::ranges::count(keys_, keyOf(name)) > 0) {
        found.push_back(name);
      } else if (const std::string* key = inPart(pattern)) {
        found.push_back(*key);
      }
    }
    if (!found.empty() && found.size() == trained.size()) return found;
    for (const std::string_view word : usual) {
      for (const std::string& pattern : {str(word), str(word, "_*"), str("*_", word), str("*/", word)}) {
        if (const std::string* key = inPart(pattern)) return {*key};
      }
    }
    return {};
  }

 private:
  const std::string* inPart(const std::string& pattern) const {
    for (const std::string& part : parts_) {
      const std::string wanted = replaceWord(pattern, "*", part);
      auto key = std::ranges::find(keys_, wanted);
      if (key == keys_.end()) key = std::ranges::find(keys_, wanted, lowercase);
      if (key != keys_.end()) return &*key;
    }
    return nullptr;
  }

  const Names& keys_;
  Names parts_;
};

LocatedArrays locateInArchive(const ArraySource& source, const ReadContext& context) {
  const Archive archive = source.format == ArrayFormat::Npz ? openNpz(source.path) : openHdf5(source.path);
  const Names& keys = archive.keys;
  const auto isThere = [&](const std::string& name) { return std::ranges::count(keys, keyOf(name)) > 0; };

  const ArraySource::Parts<std::string> trained = context.signature().training.value_or(TrainingData()).arrays;
  ArraySource::Parts<std::string> names = source.names;
  ArrayFinder finder(keys, context.role);
  if (names.features.empty()) {
    if (!names.labels.empty()) finder.follow(names.labels[0]);
    names.features = finder.find(trained.features, {"features", "x", "images", "inputs", "data", "arr_0"});
  }
  if (!names.features.empty()) finder.follow(names.features[0]);
  if (names.labels.empty()) {
    names.labels = finder.find(trained.labels, {"labels", "y", "targets", "label", "target", "arr_1"});
  }
  if (names.featuresMask.empty()) names.featuresMask = finder.find(trained.featuresMask, {"features_mask"});
  if (names.labelsMask.empty()) names.labelsMask = finder.find(trained.labelsMask, {"labels_mask"});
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
