#include "dl4cpp/data/metadata.h"

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::data {

std::string toString(const Provenance& origin) {
  if (origin.line > 0) return str(origin.file, ':', origin.line);
  if (origin.index >= 0) return str(origin.file, '[', origin.index, ']');
  return origin.file;
}

Metadata::Metadata(const std::vector<Provenance>& origins) {
  std::vector<std::string> files;
  for (const Provenance& origin : origins) {
    if (files.empty() || files.back() != origin.file) files.push_back(origin.file);
    places_.push_back({std::ssize(files) - 1, origin.line, origin.index});
  }
  files_ = std::make_shared<std::vector<std::string>>(std::move(files));
}

Metadata Metadata::ofLines(std::string file, std::span<const int64_t> lines) {
  Metadata metadata;
  metadata.files_ = std::make_shared<std::vector<std::string>>(1, std::move(file));
  metadata.places_.reserve(lines.size());
  for (const int64_t line : lines) metadata.places_.push_back({0, line, -1});
  return metadata;
}

Metadata Metadata::ofIndices(std::string file, int64_t count, int64_t first) {
  Metadata metadata;
  metadata.files_ = std::make_shared<std::vector<std::string>>(1, std::move(file));
  metadata.places_.reserve(count);
  for (int64_t i = 0; i < count; ++i) metadata.places_.push_back({0, 0, first + i});
  return metadata;
}

const Metadata::Place& Metadata::placeOf(int64_t example) const {
  if (example < 0 || example >= size()) {
    throw InputError(str("there is no example ", example, " in metadata of ", size(), "."));
  }
  return places_[example];
}

Provenance Metadata::operator[](int64_t example) const {
  const Place& place = placeOf(example);
  return {(*files_)[place.file], place.line, place.index};
}

Metadata Metadata::get(std::span<const int64_t> examples) const {
  Metadata chosen;
  if (empty()) return chosen;
  chosen.files_ = files_;
  chosen.places_.reserve(examples.size());
  for (const int64_t example : examples) chosen.places_.push_back(placeOf(example));
  return chosen;
}

void Metadata::append(const Metadata& other) {
  if (other.empty()) return;
  if (empty()) files_ = other.files_;
  std::vector<Place> added = other.places_;
  if (files_ != other.files_ && *files_ != *other.files_) {
    std::vector<std::string> files = *files_;
    for (Place& place : added) {
      const std::string& file = (*other.files_)[place.file];
      if (files.back() != file) files.push_back(file);
      place.file = std::ssize(files) - 1;
    }
    files_ = std::make_shared<std::vector<std::string>>(std::move(files));
  }
  places_.insert(places_.end(), added.begin(), added.end());
}

bool Metadata::operator==(const Metadata& other) const {
  if (size() != other.size()) return false;
  for (int64_t i = 0; i < size(); ++i) {
    if ((*this)[i] != other[i]) return false;
  }
  return true;
}

}  // namespace dl4cpp::data
