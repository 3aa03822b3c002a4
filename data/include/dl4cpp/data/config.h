#pragma once

#include <array>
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

/// What a date tells a network. docs/tables.md has the features of each.
enum class DatePart : uint8_t {
  Trend,  ///< This is the date itself, held to the range of training.
  DayOfYear,
  DayOfMonth,
  DayOfWeek,
  TimeOfDay,
  Elapsed,  ///< This is the time since the date column before it.
};

std::vector<std::string> enumNames(Task);
std::vector<std::string> enumNames(Missing);
std::vector<std::string> enumNames(Resize);
std::vector<std::string> enumNames(Normalize);
std::vector<std::string> enumNames(ArrayFormat);
std::vector<std::string> enumNames(DatePart);

/// Where examples come from: one of the kinds below. For data of any other kind, write an iterator.
class Source {
 public:
  virtual ~Source() = default;
  virtual void fields(Fields& f) = 0;
  /// Returns the value of the key `format`.
  virtual std::string typeName() const = 0;
  /// Returns the file or folder that errors about the whole source name. A split has none.
  virtual std::filesystem::path location() const = 0;
  /// Returns every file and folder that the source names, and those that its patterns match.
  virtual std::vector<std::filesystem::path> paths() const;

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
  std::optional<std::string> sheet;  ///< By default, the first of a workbook is read.
};

/// The columns of one network output.
struct Target {
  void fields(Fields& f);

  std::vector<std::string> label;
  std::optional<Task> task;
  std::vector<std::string> classes;
  std::optional<std::string> labelSeparator;
  bool nonNegative = false;  ///< No amount below 0 is predicted.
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

/// How a text becomes indices. Words and n-grams are hashed, so a model holds none of them.
struct Tokenizer {
  void fields(Fields& f);
  void check() const;
  bool operator==(const Tokenizer&) const = default;

  bool sequence = false;                    ///< A text gives its words in order, instead of a bag of weighted n-grams.
  int64_t wordNgrams = 2;                   ///< Runs of up to so many words count.
  std::array<int64_t, 2> charNgrams{2, 5};  ///< So do the runs of so many letters in a word. With 0, none do.
  int64_t maxFeatures = 100'000;
  int64_t minCount = 2;              ///< A token must be in so many training texts.
  std::optional<int64_t> maxLength;  ///< By default, a sequence is cut after 256 words, and a bag is whole.
};

/// What size images are given. What is left empty is taken from the model, or else from the images.
struct ImageSize {
  void fields(Fields& f);

  std::optional<int64_t> height;
  std::optional<int64_t> width;
  std::optional<int64_t> channels;
  Resize resize = Resize::Stretch;
};

/// A table in CSV, TSV, JSON Lines, Parquet or a workbook, or a folder with a CSV file for each sequence. Columns are
/// given by name or by number from 0.
struct CsvSource : Source, Target, CsvDialect, Streaming {
  explicit CsvSource(std::filesystem::path path = {}, std::vector<std::string> label = {})
      : Target{.label = std::move(label)}, path(std::move(path)) {}
  void fields(Fields& f) override;
  std::string typeName() const override { return "csv"; }
  std::filesystem::path location() const override { return path; }
  std::vector<std::filesystem::path> paths() const override;

  std::filesystem::path path;                    ///< This and the others may be patterns such as `part-*.csv`.
  std::vector<std::filesystem::path> morePaths;  ///< The rows of these files follow.
  std::vector<std::string> features;
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;
  std::vector<std::string> dates;
  std::vector<DatePart> dateParts;  ///< By default, each date has those that its range allows.
  std::vector<std::string> text;
  Tokenizer tokenizer;
  std::vector<std::string> images;  ///< These columns hold paths, which start at the table's folder.
  ImageSize imageSize;
  std::vector<std::string> log;    ///< These features or labels are skewed, and are learnt as logarithms.
  std::vector<std::string> known;  ///< A forecast may use these columns over its horizon too.
  std::optional<std::string> weight;
  Named<std::vector<std::string>> inputs;
  Named<Target> outputs;
  Missing missing = Missing::Error;
  std::vector<std::string> missingValues;
  bool missingIndicator = false;  ///< A number or date that is ever missing in training gains a feature that says so.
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
  std::vector<std::filesystem::path> paths() const override;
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

/// Images in a folder for each class, or with a mask each that gives the class of every pixel.
struct ImageSource : Source, ImageSize {
  explicit ImageSource(std::filesystem::path path = {}) : path(std::move(path)) {}
  void fields(Fields& f) override;
  std::string typeName() const override { return "images"; }
  std::filesystem::path location() const override { return path; }
  std::vector<std::filesystem::path> paths() const override;

  std::filesystem::path path;
  std::filesystem::path masks;  ///< This folder has a file of the same name for each image.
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
  double resizedCrop = 1;  ///< A part of at least this share of the area is enlarged to the whole.
  double rotation = 0;     ///< Images turn by up to so many degrees.
  double colorJitter = 0;  ///< Brightness, contrast and saturation change by up to this share.
  double erasing = 0;      ///< This share of the images lose a rectangle.
  double mixup = 0;        ///< Pairs of examples are blended by a draw from Beta(mixup, mixup).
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
  std::optional<int64_t> folds;  ///< A run first cross-validates over so many folds of what is not in the test set.
};

}  // namespace dl4cpp::data

template <>
struct dl4cpp::Codec<std::shared_ptr<const dl4cpp::data::Source>> {
  static void read(const Node& node, std::shared_ptr<const data::Source>& source);
  static Node write(const std::shared_ptr<const data::Source>& source);
  static void validate(const std::shared_ptr<const data::Source>& source);
  static Node schema();
};
