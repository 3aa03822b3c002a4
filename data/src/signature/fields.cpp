#include <algorithm>

#include "dl4cpp/data/signature.h"
#include "table/encode/date_parts.h"

namespace dl4cpp::data {
namespace {

constexpr double kMaxSize = 1 << 30;

/// A scaling as people state it: y = ((x - center) * scale / divide_by - mean) / std.
struct StatedScaling {
  void fields(Fields& f) {
    f("center", center, "Subtracted first.");
    f("scale", scale, "Multiplies the rest.");
    f("divide_by", divideBy, "Divides that, such as 255 for pixels.").above(0);
    f("mean", mean, "Subtracted next.");
    f("std", stddev, "Divides last.").above(0);
    f("clip", clip, "The result is clipped smoothly to this size, unless it is 0.").atLeast(0);
  }

  size_t size() const {
    return std::max({center.size(), scale.size(), divideBy.size(), mean.size(), stddev.size(), clip.size()});
  }

  void check() const {
    for (const std::vector<double>* list : {&center, &scale, &divideBy, &mean, &stddev, &clip}) {
      if (list->size() <= 1 || list->size() == size()) continue;
      throw InputError(str("a scaling lists ", list->size(), " numbers under one key and ", size(),
                           " under another. Give one for all features, or one for each."));
    }
  }

  Scaling folded() const {
    Scaling scaling;
    for (size_t i = 0; i < size(); ++i) {
      const auto at = [i](const std::vector<double>& list, double neutral) {
        return list.empty() ? neutral : list[std::min(i, list.size() - 1)];
      };
      const double factor = at(scale, 1) / at(divideBy, 1);
      scaling.center.push_back(mean.empty() ? at(center, 0) : at(center, 0) + at(mean, 0) / factor);
      scaling.scale.push_back(factor / at(stddev, 1));
      if (!clip.empty()) scaling.clip.push_back(at(clip, 0));
    }
    return scaling;
  }

  std::vector<double> center;
  std::vector<double> scale;
  std::vector<double> divideBy;
  std::vector<double> mean;
  std::vector<double> stddev;
  std::vector<double> clip;
};

/// Leaves out the entries of a map that hold their defaults, since a table may have thousands of columns.
Node withoutDefaults(const Node& written, const Node& defaults) {
  Node node = Node::map();
  for (const Node& entry : written.entries()) {
    const Node* usual = defaults.find(entry.key());
    if (usual == nullptr || *usual != entry) node.append(entry.key(), entry);
  }
  return node;
}

}  // namespace

std::vector<std::string> enumNames(Layout) { return {"channels_first", "channels_last"}; }
std::vector<std::string> enumNames(SplitRule) { return {"content", "shuffled", "spread"}; }
std::vector<std::string> enumNames(ColumnKind) { return {"number", "category", "date", "text", "image"}; }
std::vector<std::string> enumNames(ColumnSource) { return {"cell", "folder_name", "file_name"}; }
std::vector<std::string> enumNames(ChannelOrder) { return {"rgb", "bgr"}; }
std::vector<std::string> enumNames(ImageLoader) { return {"dl4cpp", "tensorflow", "opencv", "pillow", "torchvision"}; }
std::vector<std::string> enumNames(Interpolation) { return {"bilinear", "nearest", "bicubic"}; }
std::vector<std::string> enumNames(Calendar::Unit) { return {"number", "second", "month"}; }

void Column::fields(Fields& f) {
  f("name", name, "The column's name in the header, or its number from 0.").shorthand();
  f("kind", kind, "Whether cells are numbers or names. A column with `categories` holds names.");
  f("categories", categories, "The names in the order of their one-hot features.");
  f("fill", fill, "The value for a missing number.");
  f("separator", separator, "What separates several classes in one cell.");
  f("class_numbers", classNumbers, "Whether a label may be its class's number.");
  f("position", position, "Where the training file had the column, from 0.").atLeast(0);
  f("source", source, "Whether the value is a cell, or the name of the file or of its folder.");
  f("missing_share", missingShare, "The share of the training rows that had no value.").atLeast(0).atMost(1);
  f("missing_indicator", missingIndicator, "Whether a last feature is 1 where the value is missing.");
  f("indexed", indexed, "Whether a category is one index instead of a one-hot row.");
  f("log_unit", logUnit, "A number x becomes asinh(x / log_unit).").above(0);
  f("range", range, "The least and the greatest number of training.");
  f("date_parts", dateParts, "What a date gives, in order.");
  f("date_format", dateFormat, "How the dates are written.");
  f("date_range", dateRange, "The first and the last date of training, in seconds since 1970.");
}

int64_t Column::width() const {
  if (isCategory()) return indexed ? 1 : std::ssize(categories);
  if (holdsText()) return 0;
  int64_t count = (isNumber() ? 1 : 0) + (missingIndicator ? 1 : 0);
  for (const DatePart part : dateParts) count += isNumber() ? 0 : widthOf(part);
  return count;
}

void Calendar::fields(Fields& f) {
  f("unit", unit, "What `step` counts.");
  f("step", step, "The distance from one row to the next.").above(0);
  f("closed_days", closedDays, "The days of the week without rows, from 1 for Monday.").atLeast(1).atMost(7);
  f("hours", hours, "The hours of a day's first row and of its last.").atLeast(0).atMost(24);
}

void ImageSignature::fields(Fields& f) {
  f("height", height, "By default, that of `shape`.").atLeast(1).atMost(kMaxSize);
  f("width", width, "By default, that of `shape`.").atLeast(1).atMost(kMaxSize);
  f("channels", channels, "1 (grey), 3 (colour) or 4 (with alpha). By default, that of `shape`.").atLeast(1).atMost(4);
  f("order", order, "The order of the colours.");
  f("resize", resize, "What to do with an image of another size.");
  f("loader", loader, "Whose way of decoding and resizing to follow. By default, dl4cpp's.");
  f("interpolation", interpolation, "How pixels are resampled. By default, bilinearly.");
  f("white_level", whiteLevel, "The value in a 16-bit file that becomes 255. Without it, only 8 bits are kept.")
      .atLeast(1)
      .atMost(65'535);
  f("crop_fraction", cropFraction,
    "Under Pillow's and torchvision's loaders, the share of the shorter side that a crop keeps.")
      .atLeast(0.25)
      .atMost(1);
}

void InputSignature::fields(Fields& f) {
  f("name", name, "The name of the model's input.");
  f("shape", shape, "One example as the model takes it. -1 is any size.").atLeast(-1).atMost(kMaxSize);
  f("layout", layout, "Where an image has its channels, or a sequence its features.");
  f("scaling", scaling, "`none`, or how features are scaled, such as `{divide_by: 255}`.");
  f("columns", columns, "The columns of a table that are its features, in order.");
  f("image", image, "How an image becomes this input.");
  f("vocabulary", vocabulary, "The characters of a text, in the order of their features.");
  f("scales_itself", scalesItself, "Whether the model's first layers scale this input.");
  f("unscaled_numbers", unscaledNumbers, "Whether numbers other than pixels need no `scaling`.");
  f("tokenizer", tokenizer, "How its columns of text become indices.");
  f("tokens", tokens, "The hashes of the tokens that it knows.");
  f("subwords", subwords, "The tokenizer of a pretrained model, as the text of its tokenizer.json.");
  f("known", known, "Whether it spans a window and its horizon.");
}

void OutputSignature::fields(Fields& f) {
  f("name", name, "The name of the model's output.");
  f("task", task, "What is predicted.");
  f("size", size, "The number of units. By default, that of `classes`.").atLeast(0).atMost(kMaxSize);
  f("classes", classes, "The classes in order, or names for the amounts. By default, their numbers.");
  f("positive", positive, "Of two classes, the one that `threshold` applies to.");
  f("logits", logits, "Whether the output holds logits instead of probabilities.");
  f("threshold", threshold, "The probability above which a class is chosen.").atLeast(0).atMost(1);
  f("layout", layout, "Where an output with steps or pixels has its units.");
  f("scaling", scaling, "`none`, or how amounts were scaled for training.");
  f("sequence", sequence, "Whether each time step has a label.");
  f("class_numbers", classNumbers, "Whether the loss takes class numbers instead of one-hot rows.");
  f("label", label, "The columns of a table that hold the labels.");
  f("classes_from_folders", classesFromFolders, "Whether folders of images, sorted as text, give the classes.");
  f("signed_labels", signedLabels, "Whether the first of two classes may be labelled -1.");
  f("temperature", temperature, "Divides the logits, to calibrate the probabilities.").above(0);
  f("quantiles", quantiles, "The model gives these quantiles of each amount. They include 0.5.").above(0).below(1);
  f("non_negative", nonNegative, "Whether an amount below 0 is answered as 0.");
  f("season", season, "The steps after which the series repeat.").atLeast(1);
  f("mask_colors", maskColors, "For segmentation: the colour of each class in a mask.").atLeast(0).atMost(0xffffff);
}

void OutputSignature::check() const {
  if (!quantiles.empty() && std::ranges::count(quantiles, 0.5) != 1) {
    throw InputError({.name = "quantiles"}, "\"quantiles\" must include 0.5.");
  }
  if (std::ranges::any_of(label, [](const Column& column) { return !column.isNumber() && !column.isCategory(); })) {
    throw InputError({.name = "label"}, "a label must be a column of numbers or of classes.");
  }
  if (label.size() > 1 && std::ranges::any_of(label, &Column::isCategory)) {
    throw InputError({.name = "label"}, "\"label\" must be one column of classes, or columns of numbers.");
  }
  if (positive && !classes.empty() && std::ranges::count(classes, *positive) == 0) {
    throw InputError({.name = "positive"}, unknownName("class", *positive, classes));
  }
  const int64_t count = classes.empty() ? size : std::ssize(classes);
  if ((threshold || positive) && (task == Task::Regression || (task == Task::Classification && count > 2))) {
    const char* key = threshold ? "threshold" : "positive";
    throw InputError({.name = key}, str(quote(key), " does not apply to ",
                                        task == Task::Regression ? "amounts." : "one class out of more than two."));
  }
}

void TrainingData::fields(Fields& f) {
  f("format", format, "The format of the training source.");
  f("encoding", encoding, "The encoding that was stated.");
  f("delimiter", delimiter, "The delimiter that was stated.");
  f("decimal", decimal, "The decimal mark of the table.");
  f("header", header, "Whether the table had a header.");
  f("width", width, "The number of columns in the table.").atLeast(0);
  f("channels_last", channelsLast, "Whether the arrays were stated to end in their channel axis.");
  f("features", arrays.features, "The names of the features in an archive.");
  f("labels", arrays.labels, "The names of the labels in an archive.");
  f("features_mask", arrays.featuresMask, "The names of the features' masks in an archive.");
  f("labels_mask", arrays.labelsMask, "The names of the labels' masks in an archive.");
  f("split_rule", splitRule, "How the source was split.");
  f("split_seed", splitSeed, "The seed of that split, which later splits use too.");
  f("examples", examples, "Hashes of the examples that the model was trained on.");
}

void Signature::fields(Fields& f) {
  f("inputs", inputs, "What each input means.");
  f("outputs", outputs, "What each output means.");
  f("sequence", sequence, "The column whose value says which sequence a row belongs to.");
  f("window", window, "The window that slides over a table's rows.");
  f("weight", weight, "The column that weighs the rows in the loss.");
  f("time", time, "The column that puts the rows of a window in order.");
  f("date_format", dateFormat, "How ambiguous dates are read, such as `%d/%m/%Y`.");
  f("calendar", calendar, "When a series has its rows.");
  f("missing", missing, "What to do about a missing value. By default it is an error.");
  f("missing_values", missingValues, "More spellings of a missing value, such as -999.");
  f("columns_by_position", columnsByPosition, "Whether a table's first columns are the features, and the rest labels.");
  f("training", training, "What training kept of its data.");
}

}  // namespace dl4cpp::data

namespace dl4cpp {

void Codec<data::Scaling>::read(const Node& node, data::Scaling& scaling) {
  if (!node.isMap() && node != "none") node.expected("none, or a map such as {divide_by: 255}");
  scaling = node.isMap() ? fromNode<data::StatedScaling>(node).folded() : data::Scaling();
}

Node Codec<data::Scaling>::write(const data::Scaling& scaling) {
  if (scaling.empty()) return "none";
  Node node = Node::map({{"center", toNode(scaling.center)}, {"scale", toNode(scaling.scale)}});
  if (!scaling.clip.empty()) node.set("clip", toNode(scaling.clip));
  return node;
}

Node Codec<data::Scaling>::schema() {
  Node schema = schemaOf<data::StatedScaling>();
  schema.set("type", Node::list({"object", "string"}));
  return schema;
}

void Codec<data::Column>::read(const Node& node, data::Column& column) {
  Fields::read(node, column);
  if (!column.categories.empty()) column.kind = data::ColumnKind::Category;
}

Node Codec<data::Column>::write(const data::Column& column) {
  static const Node kDefaults = Fields::of(data::Column()).write();
  return data::withoutDefaults(Fields::of(column).write(), kDefaults);
}

Node Codec<data::Column>::schema() { return Fields::of(data::Column()).schema(); }

}  // namespace dl4cpp
