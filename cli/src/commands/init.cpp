#include <algorithm>

#include "commands/commands.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/data/preprocessing.h"
#include "outputs.h"

namespace dl4cpp::cli {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kFewestForTest = 10;
constexpr int64_t kFewestForValidation = 60;
constexpr int64_t kManyExamples = 10'000;
/// More distinct whole numbers than this are more likely ages or prices.
constexpr size_t kMostNumberedClasses = 20;
constexpr int64_t kLongestSide = 64;
constexpr int64_t kSmallestPooledSide = 8;

/// The parts of a config that depend on the kind of data.
struct Draft {
  int64_t examples = 0;
  std::string about;
  std::string layers;  ///< As lines of YAML.
  std::string source;  ///< As lines of YAML, to follow `path`.
  std::string preparation;
};

data::Splits look(std::shared_ptr<const data::Source> source, const data::Warn& warn = {}) {
  return data::open({.train = std::move(source)}, {.warn = warn});
}

Draft forTable(const fs::path& file, const std::string& label, Console& console) {
  data::CsvSource source(file, {label.empty() ? "-1" : label});
  bool gaps = false;
  data::Splits found{data::Preprocessing()};
  try {
    found = look(std::make_shared<data::CsvSource>(source));
  } catch (const InputError&) {
    // Any fault other than a missing value is met again.
    source.missing = data::Missing::Median;
    found = look(std::make_shared<data::CsvSource>(source));
    gaps = true;
  }
  const Node table = toNode(found.preprocessing).at("table");
  const Node& column = table.at("outputs").items().front().items().front();
  const Node& name = column.at(table.at("header").asBool() && column.at("name") != "" ? "name" : "position");
  if (label.empty()) console.note(str("The last column, ", name, ", is taken as the label. For another, add --label."));

  const data::OutputInfo& output = found.preprocessing.outputs().front();
  const auto isNumber = [](const std::string& text) { return Node::scalar(text).isNumber(); };
  const bool amounts = output.names.size() > kMostNumberedClasses && std::ranges::all_of(output.names, isNumber);
  const bool classes = output.task == data::Task::Classification && !amounts;
  const int64_t features = found.preprocessing.inputs().front().shape.front();
  const int64_t width = found.train.examples >= kManyExamples ? 256 : features > 16 ? 128 : 64;
  return {.examples = found.train.examples,
          .about = str(counted(found.train.examples, "row"), " of ", counted(features, "feature"),
                       classes ? str(", in ", output.names.size(), " classes") : ", with an amount to predict"),
          .layers =
              str("    - {type: dense, n_out: ", width, ", activation: relu}\n",      //
                  "    - {type: dense, n_out: ", width / 2, ", activation: relu}\n",  //
                  "    - {type: output, loss: ",
                  classes ? "mcxent}  # mse if the label is an amount\n" : "mse}  # mcxent if the label is a class\n"),
          .source = str("    format: csv\n    label: ", name, "\n    ignore: []  # columns not to learn from\n",
                        gaps ? "    missing: median  # or drop, mean, zero\n" : ""),
          .preparation = "  normalize: standardize\n"};
}

Draft forImages(const fs::path& folder, Console& console) {
  const data::Splits found = look(std::make_shared<data::ImageSource>(folder), console.warner());
  const nd::Shape& shape = found.preprocessing.inputs().front().shape;
  const int64_t longer = std::max({shape[1], shape[2], kLongestSide});
  const int64_t height = std::max<int64_t>(1, shape[1] * kLongestSide / longer);
  const int64_t width = std::max<int64_t>(1, shape[2] * kLongestSide / longer);

  std::string layers;
  for (int64_t side = std::min(height, width), channels = 16;; side /= 2, channels *= 2) {
    layers += str("    - {type: conv2d, n_out: ", channels, ", kernel: 3, mode: same, activation: relu}\n");
    if (side < kSmallestPooledSide) break;
    layers += "    - {type: max_pool2d, kernel: 2, stride: 2}\n";
  }
  return {.examples = found.train.examples,
          .about = str(counted(found.train.examples, "image"), " in ",
                       found.preprocessing.outputs().front().names.size(), " classes"),
          .layers = layers + "    - {type: output, loss: mcxent, drop_rate: 0.25}\n",
          .source = str("    format: images\n    height: ", height, "\n    width: ", width,
                        "\n    channels: ", shape[0], '\n'),
          .preparation = str("  normalize: image\n  augment: {crop: ", std::min(height, width) / 16,
                             ", flip: false}  # flip, if a mirror image is of the same class\n")};
}

std::string yamlOf(const Draft& draft, const fs::path& data) {
  const bool many = draft.examples >= kManyExamples;
  const bool validated = draft.examples >= kFewestForValidation;
  return str("# ", draft.about, ". Sizes that are left out come from the data.\nseed: 1\nmodel:\n  layers:\n",
             draft.layers,                                                            //
             "data:\n  train:\n    path: ", Node(data.string()), '\n', draft.source,  //
             validated ? "  validation: {split: 0.15}\n" : "",                        //
             draft.examples >= kFewestForTest ? "  test: {split: 0.15}\n" : "",       //
             draft.preparation,                                                       //
             "train:\n  updater: {type: adam, learning_rate: ", many ? "0.001" : "0.003", "}\n",
             "  batch_size: ", many ? 128 : 32, "\n  epochs: ", many ? 30 : 100, '\n',
             validated ? str("  early_stopping: {patience: ", many ? 3 : 10, "}\n") : "");
}

}  // namespace

void InitCommand::run(Console& console) const {
  if (!isStandardOutput(out) && fs::is_regular_file(out))
    throw InputError(str(out, " exists already. Remove it, or choose another --out."));
  const bool images = fs::is_directory(data);
  if (images && !label.empty()) throw InputError("--label is for a table. An image's class is the name of its folder.");
  const Draft draft = images ? forImages(data, console) : forTable(data, label, console);

  // Standard output may end up in any folder, and only an absolute path is right in all of them.
  const fs::path absolute = fs::absolute(data).lexically_normal();
  if (isStandardOutput(out)) {
    console.out() << yamlOf(draft, absolute);
    return;
  }
  const fs::path relative = fs::relative(absolute, fs::absolute(out).parent_path());
  writeFile(out, yamlOf(draft, relative.string().starts_with("../..") ? absolute : relative));
  console.note(str("Wrote ", out, ". Next: dl4cpp train ", out));
}

}  // namespace dl4cpp::cli
