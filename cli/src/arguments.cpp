#include "arguments.h"

namespace dl4cpp::cli {

run::Model ModelArgument::open() const {
  const run::Model model = run::Model::open(path, dl4jRelease);
  return signature.empty() ? model : model.withSignature(fromNode<data::Signature>(readYaml(signature)));
}

std::optional<run::Config> DataArgument::config() const {
  if (path.extension() != ".yaml" && path.extension() != ".yml") return std::nullopt;
  return run::Config::read(path, overridesOf({}, encoding));
}

std::vector<run::Override> overridesOf(const std::vector<std::string>& settings,
                                       const std::optional<std::string>& encoding) {
  std::vector<run::Override> overrides(settings.begin(), settings.end());
  for (run::Override& change : overrides) change.origin = "--set " + change.assignment;
  if (encoding) overrides.emplace_back(str("data.train.encoding=", Node(*encoding))).origin = "--encoding";
  return overrides;
}

}  // namespace dl4cpp::cli
