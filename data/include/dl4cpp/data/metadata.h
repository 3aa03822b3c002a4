#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dl4cpp::data {

/// Where one example came from.
struct Provenance {
  std::string file;
  int64_t line = 0;            ///< This counts from 1 in a text file or among examples in memory, and is otherwise 0.
  int64_t index = -1;          ///< This counts from 0 in a file of arrays, and is otherwise -1.
  std::string sequence;        ///< A table's `sequence` column holds this, if there is one.
  std::optional<double> time;  ///< A window ends at this number, or at this date in seconds since 1970.

  bool operator==(const Provenance&) const = default;
};

/// Returns text such as `iris.csv:12`, `images.npy[17]` or `cats/1.jpg`.
std::string toString(const Provenance& origin);

/// Returns some lines of a file that examples came from, as UTF-8. Lines are numbered as in a Provenance. The file is
/// UTF-8 if it can be, and otherwise in `encoding`, which is the one that the examples were read with.
std::vector<std::string> readLines(const std::filesystem::path& file, const std::vector<int64_t>& lines,
                                   const std::optional<std::string>& encoding = {});

/// The origins of a set's examples, or nothing. Names are shared, so a batch copies no text.
class Metadata {
 public:
  Metadata() = default;
  Metadata(const std::vector<Provenance>& origins);

  /// Describes an example at each of the `lines` of a text file.
  static Metadata ofLines(std::string file, std::span<const int64_t> lines);
  /// Describes the examples from `first` on of a file of arrays.
  static Metadata ofIndices(std::string file, int64_t count, int64_t first = 0);

  bool empty() const { return places_.empty(); }
  int64_t size() const { return std::ssize(places_); }
  Provenance operator[](int64_t example) const;

  /// Returns the origins of the given examples. Empty metadata stays empty.
  Metadata get(std::span<const int64_t> examples) const;
  void append(const Metadata& other);

  bool operator==(const Metadata& other) const;

 private:
  struct Name {
    std::string file;
    std::string sequence;

    bool operator==(const Name&) const = default;
  };
  struct Place {
    int64_t name;
    int64_t line;
    int64_t index;
    std::optional<double> time;
  };

  const Place& placeOf(int64_t example) const;

  std::shared_ptr<const std::vector<Name>> names_;
  std::vector<Place> places_;
};

}  // namespace dl4cpp::data
