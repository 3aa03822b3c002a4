#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/core/fields.h"

// These types are the `data` section of a run config. docs/data.md explains each key.
namespace dl4cpp::data {

enum class Task : uint8_t {
  Classification,  ///< Each example or step has one class.
  MultiLabel,      ///< Each has any number of classes.
  Regression,
};
enum class Missing : uint8_t { Error, Drop, Mean, Median, Zero };
enum class Resize : uint8_t { Stretch, Crop, Pad };
enum class Normalize : uint8_t { None, Standardize, MinMax, Image, Robust };
enum class ArrayFormat : uint8_t { Npy, Idx, Npz, Hdf5 };

std::vector<std::string> enumNames(Task);
std::vector<std::string> enumNames(Missing);
std::vector<std::string> enumNames(Resize);
std::vector<std::string> enumNames(Normalize);
std::vector<std::string> enumNames(ArrayFormat);

/// Where examples come from: one of the kinds below. For data of any other kind, write an iterator.
class Source {
 public:
  virtual ~Source() = default;
  virtual void fields(Fields& f) = 0;
  /// Returns the value of the key `format`.
  virtual std::string typeName() const = 0;
  /// Returns the file or folder that errors about the whole source name. A split has none.
  virtual std::filesystem::path location() const = 0;

  /// Returns a map from each format to the JSON Schema of its keys.
  static Node schemas();

 private:
  Source() = default;
  friend struct SplitSource;
  friend struct CsvSource;
  friend struct ArraySource;
  friend struct ImageSource;
  friend struct TextSource;
};

/// A share of the training source, held out from it.
struct SplitSource : Source {
  explicit SplitSource(double split = 0) : split(split) {}
  void fields(Fields& f) override;
  std::string typeName() const override { return "split"; }
  std::filesystem::path location() const override { return {}; }

  double split;
};

/// How a source that may be larger than memory is read.
struct Streaming {
  void fields(Fields& f);

  std::optional<bool> stream;
  int64_t shuffleBuffer = 50'000;
};

/// How a table is written. What is left empty is told from the file.
struct CsvDialect {
  void fields(Fields& f);

  std::optional<std::string> delimiter;
  std::optional<std::string> decimal;
  std::optional<std::string> encoding;  ///< This is any name that iconv knows.
  std::optional<bool> header;
  std::optional<int64_t> skipRows;
};

/// The columns of one network output.
struct Target {
  void fields(Fields& f);

  std::vector<std::string> label;
  std::optional<Task> task;
  std::vector<std::string> classes;
  std::optional<std::string> labelSeparator;
};

/// Turns a series into examples: `length` rows in, and the labels of the next `horizon` rows out.
struct Window {
  void fields(Fields& f);
  bool operator==(const Window&) const = default;

  int64_t length = 0;
  int64_t horizon = 1;
  int64_t stride = 1;
  bool irregular = false;  ///< Each row is a step, however far its time is from the one before.
};

/// A CSV or TSV file, or a folder with a file for each sequence. Columns are given by name or by number from 0.
struct CsvSource : Source, Target, CsvDialect, Streaming {
  explicit CsvSource(std::filesystem::path path = {}, std::vector<std::string> label = {})
      : Target{.label = std::move(label)}, path(std::move(path)) {}
  void fields(Fields& f) override;
  std::string typeName() const override { return "csv"; }
  std::filesystem::path location() const override { return path; }

  std::filesystem::path path;
  std::vector<std::string> features;
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;
  Named<std::vector<std::string>> inputs;
  Named<Target> outputs;
  Missing missing = Missing::Error;
  std::vector<std::string> missingValues;
  int64_t maxCategories = 256;
  std::optional<std::string> sequence;
  std::optional<Window> window;
  std::optional<std::string> group;  ///< Rows with one value in this column stay on one side of a split.
  std::optional<std::string> time;   ///< A split holds out the rows that are latest by this column.
  std::optional<std::string> dateFormat;
};

/// Arrays with an example at each index of axis 0: a file each for `idx` and `npy`, or names inside the one file at
/// `path` for `npz` and `hdf5`. A list gives several inputs or outputs.
struct ArraySource : Source, Streaming {
  explicit ArraySource(ArrayFormat format = ArrayFormat::Npy) : format(format) {}
  void fields(Fields& f) override;
  std::string typeName() const override;
  std::filesystem::path location() const override;
  bool isArchive() const { return format == ArrayFormat::Npz || format == ArrayFormat::Hdf5; }

  ArrayFormat format;
  std::filesystem::path path;
  /// Features, labels and their masks.
  template <class Name>
  struct Parts {
    bool operator==(const Parts&) const = default;

    std::vector<Name> features, labels, featuresMask, labelsMask;
  };
  Parts<std::filesystem::path> files;  ///< These are used unless the source is an archive.
  Parts<std::string> names;            ///< These are used if it is one.
  std::optional<Task> task;
  std::vector<std::string> classes;
  std::optional<bool> channelsLast;
};

/// JPEG and PNG files in a folder for each class.
struct ImageSource : Source {
  explicit ImageSource(std::filesystem::path path = {}) : path(std::move(path)) {}
  void fields(Fields& f) override;
  std::string typeName() const override { return "images"; }
  std::filesystem::path location() const override { return path; }

  std::filesystem::path path;
  std::optional<int64_t> height;
  std::optional<int64_t> width;
  std::optional<int64_t> channels;
  Resize resize = Resize::Stretch;
  std::vector<std::string> classes;
};

/// A text cut into runs of characters, each labelled with the character after it.
struct TextSource : Source {
  explicit TextSource(std::filesystem::path path = {}) : path(std::move(path)) {}
  void fields(Fields& f) override;
  std::string typeName() const override { return "text"; }
  std::filesystem::path location() const override { return path; }

  std::filesystem::path path;
  int64_t length = 64;
  std::optional<int64_t> stride;
  bool oneHot = true;
  std::optional<std::string> encoding;  ///< This is any name that iconv knows.
};

/// Random changes to training images.
struct Augment {
  void fields(Fields& f);

  bool flip = false;
  bool flipVertical = false;
  int64_t crop = 0;
};

struct DataConfig {
  void fields(Fields& f);
  void check() const;

  std::shared_ptr<const Source> train;
  /// These two say only where the examples are. They are read the way the training source is.
  std::shared_ptr<const Source> validation;
  std::shared_ptr<const Source> test;
  std::vector<Normalize> normalize{Normalize::None};  ///< Give one for all inputs, or one each.
  std::optional<bool> normalizeLabels;
  std::optional<Augment> augment;
  /// Precision, recall and ROC are of this class of two. By default it is the second.
  std::optional<std::string> positive;
};

}  // namespace dl4cpp::data

template <>
struct dl4cpp::Codec<std::shared_ptr<const dl4cpp::data::Source>> {
  static void read(const Node& node, std::shared_ptr<const data::Source>& source);
  static Node write(const std::shared_ptr<const data::Source>& source);
  static void validate(const std::shared_ptr<const data::Source>& source);
  static Node schema();
};
