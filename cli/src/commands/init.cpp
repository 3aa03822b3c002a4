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
constexpr size_t kMaxNumberedClasses = 20;
constexpr int64_t kLongestSide = 64;
constexpr int64_t kSmallestPooledSide = 8;

/// The parts of a config that depend on the kind of data.
struct Draft {
  int64_t examples = 0;
  std::string about;
  std::string layers;  ///< As lines of YAML.
  std::string source;  ///< As lines of YAML, to follow `path`.
  std::string preparation;
  fs::path train;
  fs::path validation;  ///< Empty unless the data come with one, as is `test`.
  fs::path test;
};

data::Splits look(std::shared_ptr<const data::Source> source, const data::Warn& warn) {
  return data::open({.train = std::move(source)}, {.warn = warn});
}

Draft forTable(const fs::path& file, const std::string& label, Console& console) {
  data::CsvSource source(file, {label.empty() ? "-1" : label});
  bool gaps = false;
  data::Splits found{data::Preprocessing()};
  std::vector<std::string> warnings;  // Only those of the reading that the config will repeat.
  const auto read = [&] {
    warnings.clear();
    found = look(std::make_shared<data::CsvSource>(source), [&](const std::string& text) { warnings.push_back(text); });
  };
  try {
    read();
  } catch (const InputError&) {
    // Any fault other than a missing value is met again.
    source.missing = data::Missing::Median;
    read();
    gaps = true;
  }
  const Node table = toNode(found.preprocessing).at("table");
  const Node& column = table.at("outputs").items().front().items().front();
  const Node& name = column.at(table.at("header").asBool() && column.at("name") != "" ? "name" : "position");
  if (label.empty()) console.note(str("The last column, ", name, ", is taken as the label. For another, add --label."));

  const data::OutputInfo output = found.preprocessing.outputs().front();
  const auto isNumber = [](const std::string& text) { return Node::scalar(text).isNumber(); };
  const bool amounts = output.names.size() > kMaxNumberedClasses && std::ranges::all_of(output.names, isNumber);
  const bool classes = output.task == data::Task::Classification && !amounts;
  if (amounts) {
    source.task = data::Task::Regression;
    read();
  }
  for (const std::string& warning : warnings) console.warn(warning);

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
          .preparation = "  normalize: standardize\n",
          .train = file};
}

/// The first of `names` under `root` that has folders in it, as a part of a data set has for its classes.
fs::path partOf(const fs::path& root, std::initializer_list<const char*> names) {
  const auto isFolder = [](const fs::path& path) {
    return fs::is_directory(path) && !path.filename().string().starts_with('.');
  };
  for (const char* name : names) {
    std::error_code absent;
    if (std::ranges::any_of(fs::directory_iterator(root / name, absent), isFolder)) return root / name;
  }
  return {};
}

Draft forImages(const fs::path& root, Console& console) {
  const fs::path train = partOf(root, {"train", "training", "Train", "Training"});
  const bool divided = !train.empty();
  const fs::path folder = divided ? train : root;
  if (divided) console.note(str("The classes are taken to be the folders in ", train, '.'));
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
                             ", flip: false}  # flip, if a mirror image is of the same class\n"),
          .train = folder,
          .validation = divided ? partOf(root, {"validation", "valid", "val", "Validation"}) : fs::path(),
          .test = divided ? partOf(root, {"test", "testing", "Test", "Testing"}) : fs::path()};
}

/// As a config at `out` should name it. Standard output may end up in any folder, where only an absolute path is right.
Node pathIn(const fs::path& out, const fs::path& data) {
  const fs::path absolute = fs::absolute(data).lexically_normal();
  if (isStandardOutput(out)) return absolute.string();
  const fs::path relative = fs::relative(absolute, fs::absolute(out).parent_path());
  return (relative.string().starts_with("../..") ? absolute : relative).string();
}

std::string yamlOf(const Draft& draft, const fs::path& out) {
  const auto heldOut = [&](const char* key, const fs::path& given, int64_t fewest) -> std::string {
    if (!given.empty()) return str("  ", key, ": {path: ", pathIn(out, given), "}\n");
    return draft.examples >= fewest ? str("  ", key, ": {split: 0.15}\n") : "";
  };
  const std::string validation = heldOut("validation", draft.validation, kFewestForValidation);
  const bool many = draft.examples >= kManyExamples;
  return str("# ", draft.about, ". Sizes that are left out come from the data.\nseed: 1\nmodel:\n  layers:\n",
             draft.layers,                                                                 //
             "data:\n  train:\n    path: ", pathIn(out, draft.train), '\n', draft.source,  //
             validation, heldOut("test", draft.test, kFewestForTest),                      //
             draft.preparation,                                                            //
             "train:\n  updater: {type: adam, learning_rate: ", many ? "0.001" : "0.003", "}\n",
             "  batch_size: ", many ? 128 : 32, "\n  epochs: ", many ? 30 : 100, '\n',
             validation.empty() ? "" : str("  early_stopping: {patience: ", many ? 3 : 10, "}\n"));
}

}  // namespace

void InitCommand::run(Console& console) const {
  if (!isStandardOutput(out) && fs::is_regular_file(out))
    throw InputError(str(out, " exists already. Remove it, or choose another --out."));
  const bool images = fs::is_directory(data);
  if (images && !label.empty()) throw InputError("--label is for a table. An image's class is the name of its folder.");
  const std::string yaml = yamlOf(images ? forImages(data, console) : forTable(data, label, console), out);
  if (isStandardOutput(out)) {
    console.out() << yaml;
    return;
  }
  writeFile(out, yaml);
  console.note(str("Wrote ", out, ". Next: dl4cpp train ", out));
}

}  // namespace dl4cpp::cli
