#include "pipeline/schema.h"

#include <algorithm>

namespace dl4cpp {

template <>
struct Codec<data::Normalizer> {
  struct Pair : data::Scaling {
    void fields(Fields& f) {
      f("center", center, "Subtracted first.");
      f("scale", scale, "Multiplies the rest.");
    }
  };
  struct Pairs {
    std::vector<Pair> features;
    std::vector<Pair> labels;
    void fields(Fields& f) {
      f("features", features, "For each input.");
      f("labels", labels, "For each output.");
    }
  };

  static void read(const Node& node, data::Normalizer& normalizer) {
    const auto [features, labels] = fromNode<Pairs>(node);
    normalizer = data::Normalizer({features.begin(), features.end()}, {labels.begin(), labels.end()});
  }
  static Node write(const data::Normalizer& normalizer) {
    Pairs pairs;
    for (const data::Scaling& scaling : normalizer.features()) pairs.features.push_back({scaling});
    for (const data::Scaling& scaling : normalizer.labels()) pairs.labels.push_back({scaling});
    return toNode(pairs);
  }
  static Node schema() { return schemaOf<Pairs>(); }
};

void Codec<data::Preprocessing>::read(const Node& node, data::Preprocessing& preprocessing) {
  preprocessing = data::Preprocessing(std::make_shared<data::Schema>(fromNode<data::Schema>(node)));
}

Node Codec<data::Preprocessing>::write(const data::Preprocessing& preprocessing) {
  return toNode(*preprocessing.schema_);
}

}  // namespace dl4cpp

namespace dl4cpp::data {
namespace {

constexpr double kMaxSize = 1 << 30;

template <class Hint>
Hint findHint(const std::vector<Hint>& hints, size_t index, const std::string& name) {
  if (const auto named = std::ranges::find(hints, name, &Hint::name); !name.empty() && named != hints.end()) {
    return *named;
  }
  return index < hints.size() ? hints[index] : Hint{};
}

nd::Shape withoutOnes(nd::Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

void InputInfo::fields(Fields& f) {
  f("name", name, "Of the network's input.");
  f("shape", shape, "Of one example.").atLeast(-1).atMost(kMaxSize);
  f("vocabulary", vocabulary, "The characters of a text.");
}

void OutputInfo::fields(Fields& f) {
  f("name", name, "Of the network's output.");
  f("task", task, "What is predicted.");
  f("size", size, "Units of the output.").atLeast(0).atMost(kMaxSize);
  f("names", names, "Of the classes or columns.");
  f("sequence", sequence, "Whether each step has a label.");
  f("class_numbers", classNumbers, "Whether labels are class numbers instead of one-hot rows.");
}

void Column::fields(Fields& f) {
  f("name", name, "In the header.");
  f("position", position, "In the training file.").atLeast(kFileName);
  f("text", text, "Whether cells are names instead of numbers.");
  f("categories", categories, "In the order of their one-hot features.");
  f("fill", fill, "For a missing number.");
  f("separator", separator, "Between the classes in a cell.");
  f("class_numbers", classNumbers, "Whether cells number the classes.");
}

void TableSchema::fields(Fields& f) {
  f("inputs", inputs, "The columns of each input.");
  f("outputs", outputs, "The columns of each output.");
  f("sequence", sequence, "What groups rows.");
  f("window", window, "How a series is cut.");
  f("missing", missing, "What to do about a missing value.");
  f("header", header, "Whether the training file had a header.");
  f("width", width, "Columns of the training file.").atLeast(0);
  f("decimal", decimal, "The decimal mark of the training file.");
  f("delimiter", delimiter, "The delimiter that was stated.");
}

void TableSchema::check() const {
  const auto isSound = [](const std::vector<Column>& columns) {
    return !columns.empty() && (columns.size() == 1 || std::ranges::none_of(columns, &Column::text));
  };
  if (!std::ranges::all_of(outputs, isSound)) throw InputError("an output needs one text column or some numeric ones.");
}

void Schema::fields(Fields& f) {
  f("inputs", inputs, "The features arrays.");
  f("outputs", outputs, "The labels arrays.");
  f("normalizer", normalizer, "How they are scaled.");
  f("format", format, "Of the training source.");
  f("table", table, "How a table is read.");
  f("image_shape", imageShape, "What image files become.");
  f("resize", resize, "How images are fitted to the input.");
  f("channels_last", channelsLast, "Whether arrays end in their channel axis.");
  f("features", arrays.features, "Names in an archive.");
  f("labels", arrays.labels, "Names in an archive.");
  f("features_mask", arrays.featuresMask, "Names in an archive.");
  f("labels_mask", arrays.labelsMask, "Names in an archive.");
}

void Schema::check() const {
  if (table && (table->inputs.size() != inputs.size() || table->outputs.size() != outputs.size())) {
    throw InputError("the table's columns do not match the inputs and outputs.");
  }
}

ModelHints::Input Opening::inputHint(size_t index, const std::string& name) const {
  return findHint(hints.inputs, index, name);
}

ModelHints::Output Opening::outputHint(size_t index, const std::string& name) const {
  return findHint(hints.outputs, index, name);
}

void Opening::warn(const std::string& topic, const std::string& message) {
  if (warn_ && topics_.insert(topic).second) warn_(message);
}

nd::Shape adaptShape(const nd::Shape& actual, const nd::Shape& wanted) {
  const auto isKnown = [](const nd::Shape& shape) { return std::ranges::count(shape, -1) == 0; };
  if (wanted.empty() || !isKnown(actual)) return actual;
  if (!isKnown(wanted)) {
    // A flat row is a sequence of single values, such as token numbers.
    return actual.size() == 1 && wanted == nd::Shape{1, -1} ? nd::Shape{1, actual[0]} : actual;
  }
  if (nd::elementCount(actual) != nd::elementCount(wanted)) return actual;
  return actual.size() == 1 || wanted.size() == 1 || withoutOnes(actual) == withoutOnes(wanted) ? wanted : actual;
}

void settleInput(Opening& opening, size_t index, const nd::Shape& shape, const std::string& source) {
  std::vector<InputInfo>& inputs = opening.schema->inputs;
  if (index == inputs.size()) inputs.emplace_back();
  InputInfo& input = inputs.at(index);
  if (input.shape.empty()) {
    input.shape = adaptShape(shape, opening.inputHint(index, input.name).shape);
    return;
  }
  const nd::Shape adapted = adaptShape(shape, input.shape);
  // Whether a network takes sequences of another length is for the network to say.
  const bool otherLength = adapted.size() == 2 && input.shape.size() == 2 && adapted[0] == input.shape[0];
  if (adapted != input.shape && !otherLength && !opening.schema->format.empty()) {
    throw InputError(
        str(source, ": examples have the shape ", shape, ", but the training examples had ", input.shape, "."));
  }
  if (otherLength && adapted != input.shape && opening.purpose == Purpose::HeldOut) input.shape[1] = -1;
}

}  // namespace dl4cpp::data
