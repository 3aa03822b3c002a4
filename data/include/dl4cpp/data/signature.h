#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/config.h"
#include "dl4cpp/data/model_hints.h"
#include "dl4cpp/data/normalizer.h"
#include "dl4cpp/data/subwords.h"

// A signature says what a model's inputs and outputs mean. docs/signatures.md explains each key.
//
// A fact is unknown while its optional or its list is empty. Training makes every fact known. Otherwise an importer or
// a person states it, and to use one that nobody stated is an InputError whose place names the key.
namespace dl4cpp::data {

enum class ColumnKind : uint8_t { Number, Category, Date, Text, Image };
/// In a folder with a table for each sequence, the names of the file and of its folder are read like cells.
enum class ColumnSource : uint8_t { Cell, FolderName, FileName };
enum class ChannelOrder : uint8_t { Rgb, Bgr };
/// The programs that turn an image file into pixels do not all give the same ones.
enum class ImageLoader : uint8_t {
  Dl4cpp,       ///< It obeys EXIF, lays what is transparent over white, and antialiases when it shrinks.
  TensorFlow,   ///< As in Keras, it ignores EXIF, drops alpha, and resizes without antialiasing or rounding.
  OpenCv,       ///< As in DL4J, it obeys EXIF, drops alpha, and resizes without antialiasing.
  Pillow,       ///< As in transformers, it obeys EXIF, drops alpha, and resizes the whole image before it crops.
  Torchvision,  ///< As in timm, it is Pillow's, but a crop that cannot be centred starts at an even pixel.
};
enum class Interpolation : uint8_t { Bilinear, Nearest, Bicubic };
/// How a source is split. Only a run that version 0.1 began has one of the last two rules.
enum class SplitRule : uint8_t {
  Content,   ///< Copies stay on one side, and so do the examples that the model has been trained on.
  Shuffled,  ///< Each example is drawn by itself.
  Spread,    ///< Examples are taken evenly from all parts of a streamed file.
};

std::vector<std::string> enumNames(SplitRule);
std::vector<std::string> enumNames(ColumnKind);
std::vector<std::string> enumNames(ColumnSource);
std::vector<std::string> enumNames(ChannelOrder);
std::vector<std::string> enumNames(ImageLoader);
std::vector<std::string> enumNames(Interpolation);

/// One column of a table, and how its cells become values. In YAML, a name alone is a column of numbers.
struct Column {
  void fields(Fields& f);
  bool operator==(const Column&) const = default;

  bool isCategory() const { return kind == ColumnKind::Category; }
  bool isNumber() const { return kind == ColumnKind::Number; }
  /// Returns whether cells are kept as text, instead of being parsed to a number.
  bool holdsText() const { return kind != ColumnKind::Number && kind != ColumnKind::Date; }
  /// Returns how many features the column gives in a row. A text or an image is an input of another shape.
  int64_t width() const;

  std::string name;
  ColumnKind kind = ColumnKind::Number;
  std::vector<std::string> categories;   ///< Each of these has a one-hot feature, in this order.
  std::optional<double> fill;            ///< This stands in for a missing number, unless the policy is error or zero.
  std::optional<std::string> separator;  ///< This separates the classes in a cell that holds several.
  bool classNumbers = false;             ///< A label may be its class's number instead of its name.
  std::optional<int64_t> position;       ///< The training file had the column here, counted from 0.
  ColumnSource source = ColumnSource::Cell;
  double missingShare = 0;        ///< This share of the training rows had no value.
  bool missingIndicator = false;  ///< A last feature is 1 where the value is missing.
  /// A category is one index instead of a one-hot row. Each column of the input has a run of indices, of which the
  /// first stands for any category that is not listed.
  bool indexed = false;
  /// With this, a number x becomes asinh(x / logUnit). That is a logarithm well above the unit, and is defined at 0.
  std::optional<double> logUnit;
  std::vector<double> range;  ///< These are the least and the greatest number of training.
  std::vector<DatePart> dateParts;
  std::optional<std::string> dateFormat;
  std::vector<double> dateRange;  ///< These are the first and the last date of training, in seconds since 1970.
};

/// The hashes of the tokens that a model knows, and how many training texts had each.
struct TokenCounts {
  struct Entry {
    bool operator==(const Entry&) const = default;
    uint32_t hash;
    uint32_t texts;
  };

  bool operator==(const TokenCounts& other) const;
  int64_t size() const { return entries ? std::ssize(*entries) : 0; }

  int64_t texts = 0;
  std::shared_ptr<const std::vector<Entry>> entries;
};

/// When a series has its rows.
struct Calendar {
  enum class Unit : uint8_t { Number, Second, Month };

  void fields(Fields& f);
  bool operator==(const Calendar&) const = default;

  Unit unit = Unit::Number;
  double step = 1;                  ///< So many units lie between one row and the next.
  std::vector<int64_t> closedDays;  ///< These days of the week have no rows. Monday is 1 and Sunday is 7.
  std::vector<double> hours;        ///< If nights have no rows, these are the hours of a day's first row and its last.
};

std::vector<std::string> enumNames(Calendar::Unit);

/// How an image becomes an input. A size that is left out is taken from the input's shape.
struct ImageSignature {
  void fields(Fields& f);
  bool operator==(const ImageSignature&) const = default;

  std::optional<int64_t> height;
  std::optional<int64_t> width;
  std::optional<int64_t> channels;
  std::optional<ChannelOrder> order;  ///< Only colour images need this.
  std::optional<Resize> resize;       ///< Only images of another size need this.
  // Without these, images are read by dl4cpp's loader, resized bilinearly and reduced to 8 bits.
  std::optional<ImageLoader> loader;
  std::optional<Interpolation> interpolation;
  /// A 16-bit file keeps its precision, and this value in it becomes 255.
  std::optional<int64_t> whiteLevel;
  /// Under Pillow's and torchvision's loaders, a crop keeps this share of the shorter side, whatever the image's size.
  std::optional<double> cropFraction;
};

struct InputSignature {
  void fields(Fields& f);
  bool operator==(const InputSignature&) const = default;

  std::string name;
  /// The shape of one example as the model takes it, so in the order of `layout`. A size that varies is -1.
  nd::Shape shape;
  std::optional<Layout> layout;  ///< Only sequences and images need this.
  /// The scaling has a pair for each feature or channel, in the model's channel order. `Scaling()` means none.
  std::optional<Scaling> scaling;
  std::vector<Column> columns;  ///< These columns of a table give the features.
  ImageSignature image;
  std::vector<std::string> vocabulary;  ///< The features of a text stand for these characters.
  bool scalesItself = false;            ///< The model's first layers scale this input, so training adds no scaling.
  bool unscaledNumbers = false;         ///< Without a `scaling`, numbers go in as they are. Only pixels need one.
  // These are for columns of text. A pretrained model has `subwords` in place of `tokens`.
  std::optional<Tokenizer> tokenizer;
  std::optional<TokenCounts> tokens;
  std::optional<Subwords> subwords;
  bool known = false;  ///< The columns are known in advance, so the input spans a window and its horizon.
};

struct OutputSignature {
  void fields(Fields& f);
  void check() const;
  bool operator==(const OutputSignature&) const = default;

  std::string name;
  std::optional<Task> task;
  /// This is the number of units, or 0 if it is unknown. Two classes may share one unit, which is the second's.
  int64_t size = 0;
  /// These name the classes in order, or the amounts of a regression. Without them, the units' numbers are the names.
  std::vector<std::string> classes;
  std::optional<std::string> positive;  ///< Of two classes, this is the one that `threshold` applies to.
  /// Logits become probabilities by a softmax, or by a sigmoid if there is one unit or the task is multi-label.
  std::optional<bool> logits;
  /// The positive class, or any class of a multi-label task, is chosen above this probability. Without a threshold,
  /// the more probable answer is given.
  std::optional<double> threshold;
  std::optional<Layout> layout;    ///< Only outputs with steps or pixels need this.
  std::optional<Scaling> scaling;  ///< A regression's labels were scaled by this, so its outputs are scaled back.
  bool sequence = false;           ///< Each time step has a label.
  bool classNumbers = false;       ///< The loss takes a class's number instead of a one-hot row.
  std::vector<Column> label;       ///< These columns of a table hold the labels.
  /// Without `classes`, folders of images are the classes in the order of their names as text, so 10 comes before 2.
  bool classesFromFolders = false;
  bool signedLabels = false;  ///< Of two classes, the first may be labelled -1, as for a hinge loss.
  /// This calibrates the probabilities: their logits are divided by it.
  std::optional<double> temperature;
  /// The model gives these quantiles of each amount, all amounts at the first and so on. `size` counts the amounts.
  std::vector<double> quantiles;
  bool nonNegative = false;       ///< An amount below 0 is answered as 0.
  std::optional<int64_t> season;  ///< The series that are forecast repeat after so many steps.
  /// Each pixel has a class. In a mask, the classes have these colours, as 0xRRGGBB.
  std::vector<int64_t> maskColors;
};

/// The examples of one training set, as a Bloom filter of hashes of their features. It tells whether an example is
/// among them, and holds none of their contents.
struct ExampleFilter {
  bool operator==(const ExampleFilter& other) const;

  int64_t examples = 0;
  bool byPosition = false;  ///< Equal examples were no sign of copying, so each hash covers those before it too.
  uint64_t split = 0;       ///< This is a checksum of the source and of how it was split.
  std::shared_ptr<const std::vector<uint8_t>> bits;
};

/// What is kept of the training set, so that later data are read the same way and none of it is held out.
struct TrainingData {
  void fields(Fields& f);
  bool operator==(const TrainingData&) const = default;

  std::string format;                      ///< This is the training source's `format`.
  std::optional<std::string> encoding;     ///< The config stated this encoding.
  std::optional<std::string> delimiter;    ///< The config stated this delimiter.
  std::optional<std::string> decimal;      ///< The config stated this decimal mark, or the table showed it.
  bool header = false;                     ///< The table had a header.
  int64_t width = 0;                       ///< The table had this many columns.
  bool channelsLast = false;               ///< The arrays were stated to end in their channel axis.
  ArraySource::Parts<std::string> arrays;  ///< The arrays had these names in their archive.

  // A model file of version 1 has none of these.
  std::optional<SplitRule> splitRule;
  std::optional<uint64_t> splitSeed;
  std::vector<ExampleFilter> examples;  ///< Each training of the model adds one.
};

struct Signature {
  void fields(Fields& f);
  bool operator==(const Signature&) const = default;

  /// Returns this signature with each fact that `stated` knows in place of its own. Inputs and outputs are matched by
  /// name where `stated` gives one, and otherwise by position.
  [[nodiscard]] Signature overriddenBy(const Signature& stated) const;
  /// Returns `other` with the inputs of this signature, for a model that keeps its layers and gets new outputs.
  [[nodiscard]] Signature withOutputsOf(const Signature& other) const;
  /// Returns this signature with the layouts that `model` gives. A model file of version 1 does not record them.
  [[nodiscard]] Signature withLayouts(const ModelHints& model) const;
  /// Returns this signature with `positive`, if there is one, as the positive class of each output that has it as one
  /// of two. Throws if none has.
  [[nodiscard]] Signature withPositive(const std::optional<std::string>& positive) const;
  /// Returns this signature with the size that images of the first input are given.
  [[nodiscard]] Signature withImageSize(int64_t height, int64_t width) const;
  /// Returns this signature with the library's own conventions for the facts that are unknown: channels first, RGB,
  /// stretching, no scaling, probabilities, a threshold of 0.5 for the second class, and columns by position.
  [[nodiscard]] Signature withDefaults() const;

  std::vector<InputSignature> inputs;
  std::vector<OutputSignature> outputs;

  // These say how the rows of a table make examples.
  std::optional<Column> sequence;  ///< Rows with the same value in this column are one sequence.
  std::optional<Window> window;
  std::optional<Column>
      weight;                  ///< This column weighs the rows in the loss. Its `fill` is the mean, which counts as 1.
  std::optional<Column> time;  ///< This column puts the rows of a window in order.
  std::optional<std::string> dateFormat;   ///< This decides about dates that are ambiguous.
  std::optional<Calendar> calendar;        ///< Without one, any distance between two times is one step.
  std::optional<Missing> missing;          ///< Without a policy, a missing value is an error.
  std::vector<std::string> missingValues;  ///< These stand for a missing value too.
  /// Where no input lists its columns, the features are a table's first columns and the labels are the rest.
  bool columnsByPosition = false;

  std::optional<TrainingData> training;  ///< A model that was trained elsewhere has none.
};

/// Returns whether two signatures were learnt from the same data: they are equal, apart from the rounding of their
/// statistics and the encoding of the training file.
bool nearlyEqual(const Signature& first, const Signature& second);

/// Describes each input and output in a few lines, and shows the facts that are unknown as such.
std::string toString(const Signature& signature);

}  // namespace dl4cpp::data

/// Reads `none`, or any of `center`, `scale`, `divide_by`, `mean` and `std`, which apply in that order.
template <>
struct dl4cpp::Codec<dl4cpp::data::Scaling> {
  static void read(const Node& node, data::Scaling& scaling);
  static Node write(const data::Scaling& scaling);
  static Node schema();
};

template <>
struct dl4cpp::Codec<dl4cpp::data::ExampleFilter> {
  static void read(const Node& node, data::ExampleFilter& filter);
  static Node write(const data::ExampleFilter& filter);
  static Node schema();
};

template <>
struct dl4cpp::Codec<dl4cpp::data::TokenCounts> {
  static void read(const Node& node, data::TokenCounts& counts);
  static Node write(const data::TokenCounts& counts);
  static Node schema();
};

/// A column that lists `categories` need not state its kind.
template <>
struct dl4cpp::Codec<dl4cpp::data::Column> {
  static void read(const Node& node, data::Column& column);
  static Node write(const data::Column& column);
  static Node schema();
};
