#include "dl4cpp/data/config.h"

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/registry.h"
#include "io/files.h"

namespace dl4cpp::data {
namespace {

/// Returns the format that a source without the key `format` means.
std::string guessFormat(const Node& node) {
  if (node.isNumber() || node.find("split") != nullptr) return "split";
  const Node* file = node.isString() ? &node : node.find("path");
  if (node.find("masks") != nullptr) return "images";
  if (file == nullptr) file = node.find("features");
  if (file != nullptr && file->isList() && file->size() > 0) file = file->items().data();
  if (file == nullptr || !file->isString()) return {};
  // A file that is not there gets its error from the reader, which can suggest another.
  std::error_code unreachable;
  return exists(file->asPath(), unreachable) ? formatOf(file->asPath()) : node.find("features") == file ? "npy" : "csv";
}

const Registry<Source>& formats() {
  static const Registry<Source> kFormats = [] {
    Registry<Source> r("data format", "format", guessFormat);
    r.add<CsvSource>("csv", "A table in any format, or a folder with a CSV file for each sequence.");
    for (const char* name : {"tsv", "jsonl", "parquet", "excel"}) r.add<CsvSource>(name, "The same as csv.");
    r.add<ArraySource>("idx", "Files in MNIST's format.", ArrayFormat::Idx);
    r.add<ArraySource>("npy", "NumPy arrays, a file each.", ArrayFormat::Npy);
    r.add<ArraySource>("npz", "NumPy arrays in one archive.", ArrayFormat::Npz);
    r.add<ArraySource>("hdf5", "Datasets in an HDF5 file.", ArrayFormat::Hdf5);
    r.add<ImageSource>("images", "Images in a folder for each class, or with a mask each.");
    r.add<TextSource>("text", "A text, for predicting each next character.");
    r.add<SplitSource>("split", "A share of the training source.");
    return r;
  }();
  return kFormats;
}

template <class Name>
void arrayFields(Fields& f, ArraySource::Parts<Name>& parts, std::string_view each) {
  auto& features = f("features", parts.features, str(each, " for each input."));
  if constexpr (std::is_same_v<Name, std::filesystem::path>) features.shorthand();
  f("labels", parts.labels, str(each, " for each output."));
  f("features_mask", parts.featuresMask, "0 at the padded steps of each input.");
  f("labels_mask", parts.labelsMask, "0 where a label does not count.");
}

constexpr std::string_view kTaskHelp = "Told from the labels and the loss if left out.";
constexpr std::string_view kClassesHelp = "The classes in order, or names for class numbers. Else those found, sorted.";
constexpr std::string_view kEncodingHelp = "Any name that iconv knows. Else a byte order mark decides, or it is UTF-8.";

}  // namespace

std::vector<std::string> enumNames(Task) { return {"classification", "multi_label", "regression"}; }
std::vector<std::string> enumNames(Missing) { return {"error", "drop", "mean", "median", "zero"}; }
std::vector<std::string> enumNames(Resize) { return {"stretch", "crop", "pad"}; }
std::vector<std::string> enumNames(Normalize) { return {"none", "standardize", "min_max", "image", "robust"}; }
std::vector<std::string> enumNames(ArrayFormat) { return {"npy", "idx", "npz", "hdf5"}; }

std::vector<std::string> enumNames(DatePart) {
  return {"trend", "day_of_year", "day_of_month", "day_of_week", "time_of_day", "elapsed"};
}

std::vector<std::filesystem::path> Source::paths() const {
  return location().empty() ? std::vector<std::filesystem::path>() : std::vector{location()};
}

Node Source::schemas() { return formats().schemas(); }

void SplitSource::fields(Fields& f) {
  f("split", split, "The share of the training source to hold out.").required().above(0).below(1).shorthand();
}

void Streaming::fields(Fields& f) {
  f("stream", stream, "Read the file anew each epoch. By default, if it would fill a quarter of memory.");
  f("shuffle_buffer", shuffleBuffer, "How many streamed examples are shuffled together.").atLeast(1);
}

void CsvDialect::fields(Fields& f) {
  f("delimiter", delimiter, "One character, `tab` or `space`. Told from the file if left out.");
  f("decimal", decimal, "`.` or `,`. Told from the file if left out.");
  f("encoding", encoding, kEncodingHelp);
  f("header", header, "Whether a row names the columns. Told from the file if left out.");
  f("skip_rows", skipRows, "Lines above the table. Told from the file if left out.").atLeast(0);
  f("sheet", sheet, "The name of a workbook's sheet. By default the first is read.");
}

void Target::fields(Fields& f) {
  f("label", label, "The column or columns to predict.").shorthand();
  f("task", task, kTaskHelp);
  f("classes", classes, kClassesHelp);
  f("label_separator", labelSeparator, "What separates several classes in one cell.");
  f("non_negative", nonNegative, "Whether an amount below 0 is answered as 0.");
}

void Tokenizer::fields(Fields& f) {
  f("sequence", sequence, "Whether a text gives its words in order, instead of a bag of n-grams.");
  f("word_ngrams", wordNgrams, "A bag has the runs of up to so many words.").atLeast(0).atMost(8);
  f("char_ngrams", charNgrams, "And the runs of from and to so many letters in a word, or 0.").atLeast(0).atMost(16);
  f("max_features", maxFeatures, "How many of the commonest tokens are kept.").atLeast(1).atMost(1 << 22);
  f("min_count", minCount, "A token must be in so many training texts.").atLeast(1);
  f("max_length", maxLength, "The most tokens of a text. By default 256 of a sequence, and all of a bag.").atLeast(1);
}

void Tokenizer::check() const {
  if (charNgrams[0] > charNgrams[1]) throw InputError(R"("char_ngrams" must give the shorter length first.)");
  if (wordNgrams == 0 && charNgrams[1] == 0) throw InputError("the tokenizer counts neither words nor letters.");
}

void ImageSize::fields(Fields& f) {
  f("height", height, "By default the model's, or else the images' median.").atLeast(1).atMost(8192);
  f("width", width, "By default the model's, or else the images' median.").atLeast(1).atMost(8192);
  f("channels", channels, "1 (grey), 3 (RGB) or 4 (RGBA). By default the model's, or else 1 or 3.")
      .atLeast(1)
      .atMost(4);
  f("resize", resize, "What to do with an image of other proportions.");
}

void Window::fields(Fields& f) {
  f("length", length, "Rows that the network sees.").required().atLeast(1).atMost(1e9).shorthand();
  f("horizon", horizon, "Rows to forecast.").atLeast(1).atMost(1e6);
  f("stride", stride, "Rows from one window to the next.").atLeast(1).atMost(1e9);
  f("irregular", irregular, "Take each row as a step, though times are absent or repeated.");
}

std::vector<std::filesystem::path> CsvSource::paths() const {
  std::vector<std::filesystem::path> all = morePaths;
  all.insert(all.begin(), path);
  for (size_t i = 0; i <= morePaths.size(); ++i) {
    for (std::filesystem::path& match : matchesOf(all[i])) all.push_back(std::move(match));
  }
  return all;
}

void CsvSource::fields(Fields& f) {
  f("path", path, "The file, which may be gzipped, a pattern such as `part-*.csv`, or the folder.")
      .required()
      .shorthand();
  f("more_paths", morePaths, "Files or patterns whose rows follow. A list under `path` means the same.");
  Target::fields(f);
  f("features", features, "The columns to learn from. By default, all that have no other use.");
  f("ignore", ignore, "Columns to leave out.");
  f("categorical", categorical, "Columns that are categories, whatever they look like.");
  f("numeric", numeric, "Columns that are numbers, though they have leading zeros.");
  f("dates", dates, "Columns of dates, which become a trend and parts of the calendar.");
  f("date_parts", dateParts, "What each date gives. By default, the parts that its range allows.");
  f("text", text, "Columns of text, for an `embedding_bag` or an `embedding_sequence`.");
  f("tokenizer", tokenizer, "How those become indices.");
  f("images", images, "Columns of the paths of images, from the table's folder.");
  f("image_size", imageSize, "What size those are given.");
  f("log", log, "Skewed features or labels, which are learnt as logarithms.");
  f("known", known, "Columns that a forecast may use over its horizon too.");
  f("weight", weight, "The column that weighs each row in the loss.");
  f("inputs", inputs, "For several inputs: the columns of each, in place of `features`.");
  f("outputs", outputs, "For several outputs: the `label` (and `task`, `classes`) of each.");
  f("missing", missing, "What to do about a missing value.");
  f("missing_values", missingValues, "More spellings of a missing value, such as -999.");
  f("missing_indicator", missingIndicator, "Whether a number or date with gaps gains a feature that marks them.");
  f("max_categories", maxCategories, "How many of a column's commonest categories are kept.").atLeast(1);
  f("sequence", sequence, "The column whose value says which sequence a row belongs to.");
  f("window", window, "Slide a window over the rows, to forecast the label.");
  f("group", group, "The column whose value says which rows stay on one side of a split.");
  f("time", time, "The column of dates or numbers that orders the rows. A split holds out the latest.");
  f("date_format", dateFormat, "How dates are written, such as `%d/%m/%Y`. Told from the file if left out.");
  CsvDialect::fields(f);
  Streaming::fields(f);
}

std::string ArraySource::typeName() const { return enumNames(format).at(static_cast<size_t>(format)); }

std::filesystem::path ArraySource::location() const {
  if (isArchive()) return path;
  // Errors about a whole source are mostly about its classes.
  if (!files.labels.empty()) return files.labels[0];
  return files.features.empty() ? std::filesystem::path() : files.features[0];
}

std::vector<std::filesystem::path> ArraySource::paths() const {
  if (isArchive()) return {path};
  std::vector<std::filesystem::path> all;
  for (const auto* part : {&files.features, &files.labels, &files.featuresMask, &files.labelsMask}) {
    all.insert(all.end(), part->begin(), part->end());
  }
  return all;
}

void ArraySource::fields(Fields& f) {
  if (isArchive()) {
    f("path", path, "The file.").required().shorthand();
    arrayFields(f, names, "The name of an array");
  } else {
    arrayFields(f, files, "A file");
  }
  f("task", task, kTaskHelp);
  f("classes", classes, kClassesHelp);
  f("channels_last", channelsLast, "Whether features end in their channel axis, as in Keras.");
  if (format != ArrayFormat::Npz) Streaming::fields(f);
}

std::vector<std::filesystem::path> ImageSource::paths() const {
  return masks.empty() ? std::vector{path} : std::vector{path, masks};
}

void ImageSource::fields(Fields& f) {
  f("path", path, "The folder.").required().shorthand();
  f("masks", masks, "For segmentation: the folder with a mask of the same name for each image.");
  ImageSize::fields(f);
  f("classes", classes, kClassesHelp);
}

void TextSource::fields(Fields& f) {
  f("path", path, "The file, which may be gzipped.").required().shorthand();
  f("length", length, "Characters in an example.").atLeast(1).atMost(1e6);
  f("stride", stride, "Characters from one example to the next. By default, `length`.").atLeast(1).atMost(1e9);
  f("one_hot", oneHot, "False gives character numbers instead, for an embedding layer.");
  f("encoding", encoding, kEncodingHelp);
}

void Augment::fields(Fields& f) {
  f("flip", flip, "Mirror half of the images from left to right.");
  f("flip_vertical", flipVertical, "Mirror half of the images from top to bottom.");
  f("crop", crop, "Pad with this many black pixels, then crop at random to the old size.").atLeast(0).atMost(8192);
  f("resized_crop", resizedCrop, "Enlarge a part that has at least this share of the area.").above(0).atMost(1);
  f("rotation", rotation, "Turn by up to so many degrees either way.").atLeast(0).atMost(180);
  f("color_jitter", colorJitter, "Change brightness, contrast and saturation by up to this share.").atLeast(0).below(1);
  f("erasing", erasing, "The share of the images in which a rectangle is blanked.").atLeast(0).atMost(1);
  f("mixup", mixup, "Blend pairs of examples, by a draw from Beta(mixup, mixup).").atLeast(0).atMost(2);
}

void DataConfig::fields(Fields& f) {
  f("train", train, "The examples to learn from.").required();
  f("validation", validation, "Examples to follow progress on: a source, or `{split: 0.1}`.");
  f("test", test, "Examples for the final evaluation: a source, or `{split: 0.2}`.");
  f("normalize", normalize, "How to scale features: one way for all inputs, or one each.");
  f("normalize_labels", normalizeLabels,
    "Scale regression labels too. By default, if features are and the loss allows.");
  f("augment", augment, "Random changes to training images.");
  f("positive", positive, "Of two classes, the one that precision, recall and ROC are about. By default the second.");
  f("folds", folds, "Cross-validate over so many folds of the examples that are not in the test set.")
      .atLeast(2)
      .atMost(1000);
}

void DataConfig::check() const {
  if (dynamic_cast<const SplitSource*>(train.get()) != nullptr) {
    throw InputError({.name = "train"}, "\"train\" cannot be a split: it is what validation and test are split from.");
  }
  const auto* first = dynamic_cast<const SplitSource*>(validation.get());
  const auto* second = dynamic_cast<const SplitSource*>(test.get());
  if (first != nullptr && second != nullptr && first->split + second->split >= 1) {
    throw InputError("the validation and test splits leave nothing to train on. Make their sum less than 1.");
  }
}

}  // namespace dl4cpp::data

namespace dl4cpp {

using SourcePointer = std::shared_ptr<const data::Source>;

void Codec<SourcePointer>::read(const Node& node, SourcePointer& source) {
  Node map = node.isList() ? Node::map({{"path", node}}) : node;
  if (const Node* list = map.find("path"); list != nullptr && list->isList() && list->size() > 0) {
    const std::vector<Node> paths = list->items();
    if (map.find("more_paths") != nullptr) list->fail("give a list under `path`, or `more_paths`, not both.");
    map.set("path", paths[0]);
    map.set("more_paths", Node::list({paths.begin() + 1, paths.end()}));
  }
  source = data::formats().read(map);
}

Node Codec<SourcePointer>::write(const SourcePointer& source) {
  return source ? data::formats().write(*source) : Node();
}

void Codec<SourcePointer>::validate(const SourcePointer& source) {
  if (source) Fields::of(*source).validate();
}

Node Codec<SourcePointer>::schema() { return data::formats().reference(); }

}  // namespace dl4cpp
