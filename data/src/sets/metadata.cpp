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
  std::vector<Name> names;
  for (const Provenance& origin : origins) {
    if (names.empty() || names.back().file != origin.file || names.back().sequence != origin.sequence) {
      names.push_back({origin.file, origin.sequence});
    }
    places_.push_back({std::ssize(names) - 1, origin.line, origin.index, origin.time});
  }
  names_ = std::make_shared<std::vector<Name>>(std::move(names));
}

Metadata Metadata::ofLines(std::string file, std::span<const int64_t> lines) {
  Metadata metadata;
  metadata.names_ = std::make_shared<std::vector<Name>>(1, Name{std::move(file)});
  metadata.places_.reserve(lines.size());
  for (const int64_t line : lines) metadata.places_.push_back({0, line, -1});
  return metadata;
}

Metadata Metadata::ofIndices(std::string file, int64_t count, int64_t first) {
  Metadata metadata;
  metadata.names_ = std::make_shared<std::vector<Name>>(1, Name{std::move(file)});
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
  const Name& name = (*names_)[place.name];
  return {name.file, place.line, place.index, name.sequence, place.time};
}

Metadata Metadata::get(std::span<const int64_t> examples) const {
  Metadata chosen;
  if (empty()) return chosen;
  chosen.names_ = names_;
  chosen.places_.reserve(examples.size());
  for (const int64_t example : examples) chosen.places_.push_back(placeOf(example));
  return chosen;
}

void Metadata::append(const Metadata& other) {
  if (other.empty()) return;
  if (empty()) names_ = other.names_;
  std::vector<Place> added = other.places_;
  if (names_ != other.names_ && *names_ != *other.names_) {
    std::vector<Name> names = *names_;
    for (Place& place : added) {
      const Name& name = (*other.names_)[place.name];
      if (names.back() != name) names.push_back(name);
      place.name = std::ssize(names) - 1;
    }
    names_ = std::make_shared<std::vector<Name>>(std::move(names));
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
