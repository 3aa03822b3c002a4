#include <algorithm>

#include "dl4cpp/core/internal/display.h"
#include "signature/layouts.h"
#include "signature/names.h"

namespace dl4cpp::data {
namespace {

constexpr std::string_view kUnknown = "unknown";

template <class T>
std::string shown(const std::optional<T>& fact) {
  return fact ? toNode(*fact).asString() : std::string(kUnknown);
}

std::string shown(const std::optional<Scaling>& scaling) {
  if (!scaling) return std::string(kUnknown);
  if (scaling->empty()) return "none";
  const auto numbers = [](const std::vector<double>& values) {
    std::vector<std::string> texts;
    for (const double value : values) texts.push_back(significant(value, 4));
    return values.size() == 1 ? texts[0] : str('[', someOf(texts), ']');
  };
  return str("(x - ", numbers(scaling->center), ") * ", numbers(scaling->scale),
             scaling->clip.empty() ? "" : ", clipped smoothly");
}

std::string shown(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    names.push_back(column.source == ColumnSource::Cell ? column.name : str('(', toNode(column.source), ')'));
    if (!column.isNumber() && !column.isCategory()) names.back() += str(" (", toNode(column.kind), ')');
    if (column.logUnit) names.back() += " (log)";
    if (!column.categories.empty()) names.back() += str(" (", column.categories.size(), " categories)");
  }
  return someOf(names);
}

class Description {
 public:
  void heading(std::string_view noun, size_t index, size_t count, const std::string& name) {
    text_ += str(noun, !name.empty() ? ' ' + quote(name) : count > 1 ? str(' ', index) : "", '\n');
  }

  /// Facts go under their keys, so that a reader knows how to state one that is unknown.
  void add(std::string_view key, std::string_view value) {
    constexpr size_t kKeyWidth = 14;
    text_ += str("  ", key, std::string(std::max(kKeyWidth, key.size() + 1) - key.size(), ' '), value, '\n');
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void describeImage(const InputSignature& input, Description& out) {
  const bool sized = input.shape.size() == 3 && input.layout;
  const nd::Shape shape = sized ? toChannelsFirst(input.shape, input.layout) : nd::Shape{-1, -1, -1};
  const auto size = [](std::optional<int64_t> stated, int64_t own) {
    return stated.value_or(own) > 0 ? str(stated.value_or(own)) : std::string(kUnknown);
  };
  out.add("image", str("height ", size(input.image.height, shape[1]), ", width ", size(input.image.width, shape[2]),
                       ", channels ", size(input.image.channels, shape[0])));
  if (input.image.channels.value_or(shape[0]) != 1) out.add("image.order", shown(input.image.order));
  out.add("image.resize",
          shown(input.image.resize) +
              (input.image.interpolation > Interpolation::Bilinear ? ", " + shown(input.image.interpolation) : ""));
  if (input.image.cropFraction) out.add("image.crop_fraction", str(*input.image.cropFraction));
  if (input.image.loader) out.add("image.loader", shown(input.image.loader));
}

void describeInput(const Signature& signature, const InputSignature& input, Description& out) {
  out.add("shape", input.shape.empty() ? std::string(kUnknown) : str(input.shape));
  const bool image = input.image.height || input.image.width || (input.shape.size() == 3 && input.columns.empty());
  if (image || input.shape.size() > 1) out.add("layout", shown(input.layout));
  if (!input.columns.empty()) {
    out.add("columns", shown(input.columns));
  } else if (!input.vocabulary.empty()) {
    out.add("vocabulary", counted(std::ssize(input.vocabulary), "character"));
  } else if (!image && input.shape.size() <= 1) {
    out.add("columns", signature.columnsByPosition ? "by position" : kUnknown);
  }
  if (input.tokens) out.add("tokens", grouped(input.tokens->size()));
  if (input.subwords) out.add("subwords", grouped(input.subwords->size()));
  if (image) describeImage(input, out);
  const bool asTheyAre = !input.scaling && input.unscaledNumbers && !image;
  out.add("scaling",
          (asTheyAre ? "none" : shown(input.scaling)) + (input.scalesItself ? ", before the model's own" : ""));
}

void describeOutput(const OutputSignature& output, Description& out) {
  out.add("task", shown(output.task) + (output.sequence ? ", at each step" : ""));
  if (!output.label.empty()) out.add("label", shown(output.label));
  if (output.sequence || output.layout == Layout::ChannelsLast) out.add("layout", shown(output.layout));
  if (output.task == Task::Regression) {
    if (output.classes.size() > 1) out.add("amounts", someOf(output.classes));
    if (!output.quantiles.empty()) out.add("quantiles", str(output.quantiles));
    out.add("scaling", shown(output.scaling));
    return;
  }
  std::vector<std::string> classes;
  for (const std::string& name : output.classes) {
    // The classes of a text include line ends.
    classes.push_back(std::ranges::any_of(name, [](uint8_t c) { return c < ' '; }) ? toJsonLine(name) : name);
  }
  const std::string_view unnamed = output.classesFromFolders ? "numbers, or folders sorted as text" : kUnknown;
  out.add("classes", classes.empty() ? std::string(unnamed) : someOf(classes));
  out.add("logits", shown(output.logits));
  if (output.task == Task::Classification && classes.size() == 2) out.add("positive", shown(output.positive));
  if (output.temperature) out.add("temperature", significant(*output.temperature, 3));
  if (output.threshold) out.add("threshold", str(*output.threshold));
}

}  // namespace

std::string toString(const Signature& signature) {
  Description out;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    out.heading("Input", i, signature.inputs.size(), signature.inputs[i].name);
    describeInput(signature, signature.inputs[i], out);
  }
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    out.heading("Output", i, signature.outputs.size(), signature.outputs[i].name);
    describeOutput(signature.outputs[i], out);
  }
  if (signature.sequence || signature.window || signature.missing) out.heading("Rows", 0, 1, "");
  if (signature.sequence) out.add("sequence", shown(std::vector{*signature.sequence}));
  if (const std::optional<Window>& window = signature.window) {
    out.add("window", str("length ", window->length, ", horizon ", window->horizon, ", stride ", window->stride));
  }
  if (signature.time) out.add("time", signature.time->name);
  if (signature.missing) out.add("missing", shown(signature.missing));
  if (!signature.missingValues.empty()) out.add("also missing", someOf(signature.missingValues));
  return str(signature.inputs.empty() ? "The inputs are unknown.\n" : "", out.text(),
             signature.outputs.empty() ? "The outputs are unknown.\n" : "");
}

}  // namespace dl4cpp::data
