#include "arguments.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <map>

namespace dl4cpp::cli {
namespace {

std::vector<data::Column> columnsNamed(const std::vector<std::string>& names) {
  std::vector<data::Column> columns;
  for (const std::string& name : names) columns.push_back({.name = name});
  return columns;
}

/// Returns what the short flags state of a model that has the `known` signature.
data::Signature factsOf(const ModelArgument& flags, const data::Signature& known) {
  if ((!flags.features.empty() && known.inputs.size() > 1) ||
      (flags.label.size() + flags.classes.size() > 0 && known.outputs.size() > 1)) {
    throw InputError("the model has several inputs or outputs, so state the facts of each with --signature.");
  }
  data::Signature stated{.outputs = {{.classes = flags.classes, .label = columnsNamed(flags.label)}}};
  for (const data::InputSignature& input : known.inputs) {
    data::InputSignature& own =
        stated.inputs.emplace_back(data::InputSignature{.columns = columnsNamed(flags.features)});
    if (flags.normalize.empty()) continue;
    if (input.scalesItself && flags.normalize != "none") {
      throw InputError(str("the model scales its input ", quote(input.name), " itself, so leave out --normalize."));
    }
    own.scaling = flags.normalize == "none" ? data::Scaling() : data::Scaling::minMax({0}, {255});
  }
  return stated;
}

bool hasShortFlags(const ModelArgument& flags) {
  return !flags.normalize.empty() || !flags.features.empty() || !flags.label.empty() || !flags.classes.empty();
}

}  // namespace

run::Model ModelArgument::open(const std::optional<run::Config>& config) const {
  run::ImportOptions options = importOptions;
  if (std::error_code ignored;
      config && config->model.pretrained && equivalent(path, config->model.pretrained->from, ignored)) {
    if (options.dl4jRelease.empty()) options.dl4jRelease = config->model.pretrained->dl4jRelease.value_or("");
    if (options.tfSignature.empty()) options.tfSignature = config->model.pretrained->tfSignature.value_or("");
  }
  run::Model model = run::Model::open(config ? run::Model::beforeRefit(path) : path, options);
  if (!signature.empty()) model = model.withSignature(fromNode<data::Signature>(readYaml(signature)));
  return hasShortFlags(*this) ? model.withSignature(factsOf(*this, model.signature())) : model;
}

bool ModelArgument::statesFacts() const { return !signature.empty() || hasShortFlags(*this); }

std::string adviceOnSignature(const Place& place) {
  static const std::map<std::string, std::string> kFlags{{"inputs.scaling", "--normalize image or --normalize none"},
                                                         {"inputs.columns", "--features A,B"},
                                                         {"outputs.label", "--label COLUMN"},
                                                         {"outputs.classes", "--classes A,B"}};
  // An error in the signature's own file has a line.
  if (place.line > 0 || !(place.name.starts_with("inputs.") || place.name.starts_with("outputs."))) return {};
  const auto flag = kFlags.find(place.name);
  return str(
      '\n', flag != kFlags.end() ? str("Add ", flag->second, ", or put") : "Put",
      " that in a YAML file and name it with --signature. `dl4cpp convert` takes the same, and saves it for good.");
}

std::optional<run::Config> DataArgument::config() const {
  if (path.extension() != ".yaml" && path.extension() != ".yml") return std::nullopt;
  return run::Config::read(path, overridesOf({}, encoding));
}

std::filesystem::path DataArgument::file() const {
  constexpr const char* kStandardInput = "/dev/stdin";
  if (path != "-" && path != kStandardInput) return path;
  const std::unique_ptr<FILE, int (*)(FILE*)> copy(std::tmpfile(), std::fclose);
  std::array<char, 1 << 16> block{};
  bool copied = copy != nullptr;
  for (size_t count = 0; copied && (count = std::fread(block.data(), 1, block.size(), stdin)) > 0;) {
    copied = std::fwrite(block.data(), 1, count, copy.get()) == count;
  }
  if (!copied || std::ferror(stdin) != 0 || std::fflush(copy.get()) != 0 ||
      ::dup2(::fileno(copy.get()), STDIN_FILENO) < 0) {
    throw IoError("cannot copy standard input to a temporary file.");
  }
  return kStandardInput;
}

std::vector<run::Override> overridesOf(const std::vector<std::string>& settings,
                                       const std::optional<std::string>& encoding) {
  std::vector<run::Override> overrides(settings.begin(), settings.end());
  for (run::Override& change : overrides) change.origin = "--set " + change.assignment;
  if (encoding) overrides.emplace_back(str("data.train.encoding=", Node(*encoding))).origin = "--encoding";
  return overrides;
}

}  // namespace dl4cpp::cli
