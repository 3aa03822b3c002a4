#include "dl4cpp/run/starter_config.h"

#include "dl4cpp/run/hub.h"
#include "observing.h"
#include "starter/draft.h"
#include "train/experiment.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

/// Returns the path as a config at `out` should name it. Without `out`, only an absolute path is sure to be right.
Node pathIn(const fs::path& out, const fs::path& data) {
  const fs::path absolute = fs::absolute(data).lexically_normal();
  if (out.empty()) return absolute.string();
  const fs::path relative = fs::relative(absolute, fs::absolute(out).parent_path());
  return (relative.string().starts_with("../..") ? absolute : relative).string();
}

std::string yamlOf(const Draft& draft, HeldOutSets heldOut, const fs::path& out) {
  Recipe recipe = draft.recipe(heldOut);
  if (!draft.from.empty())
    recipe.model.insert(
        0, str("  from: ", isHubName(draft.from) ? Node(draft.from.string()) : pathIn(out, draft.from), '\n'));
  const auto setOf = [&](const char* key, const fs::path& given, HeldOutSets from) -> std::string {
    if (!given.empty()) return str("  ", key, ": {path: ", pathIn(out, given), "}\n");
    return heldOut >= from ? str("  ", key, ": {split: ", recipe.heldOutShare, "}\n") : "";
  };
  return str("# ", draft.about, ". Sizes that are left out come from the data.\nseed: 1\nmodel:\n", recipe.model,
             "data:\n  train:\n    path: ", pathIn(out, draft.train), '\n',
             draft.masks.empty() ? "" : str("    masks: ", pathIn(out, draft.masks), '\n'), draft.source,
             setOf("validation", draft.validation, HeldOutSets::ValidationAndTest),
             setOf("test", draft.test, HeldOutSets::Test), recipe.preparation, "train:\n", recipe.training);
}

/// Opens the config as training will, which checks the whole table and gives the warnings that training will repeat.
void requireTrainable(const Draft& draft, HeldOutSets heldOut, Observer& observer) {
  std::vector<Override> overrides{"train.shuffle=false"};
  if (draft.needsDateFormat) overrides.emplace_back(R"(data.train.date_format="%d/%m/%Y")");
  WarningLog log(nullptr);
  Experiment::open(Config::parse(yamlOf(draft, heldOut, {}), overrides), Experiment::Data::Whole, log)
      .requireTrainable();
  for (const std::string& warning : log.warnings) observer.onWarning(warning);
}

/// Few groups, few times or short series may not spare what their number of rows suggests.
HeldOutSets heldOutOf(const Draft& draft, Observer& observer) {
  for (HeldOutSets heldOut = draft.heldOut;; heldOut = static_cast<HeldOutSets>(static_cast<int>(heldOut) - 1)) {
    try {
      requireTrainable(draft, heldOut, observer);
      return heldOut;
    } catch (const InputError& error) {
      if (heldOut == HeldOutSets::None || (error.place().line > 0 && error.place().file == fs::absolute(draft.train)))
        throw;
    }
  }
}

Draft withPretrained(Draft draft, const fs::path& from, bool isTable) {
  if (from.empty()) return draft;
  const PretrainedBody body(from);
  if (body.takesText != isTable || !draft.masks.empty()) {
    throw InputError({from}, body.takesText ? "this model reads text, so it needs a table."
                                            : "this model reads images, so it needs a folder of them for each class.");
  }
  if (!isTable) draft.source = "    format: images\n";
  draft.from = from;
  draft.recipe = [body, task = draft.task](HeldOutSets heldOut) { return recipeForPretrained(body, task, heldOut); };
  return draft;
}

}  // namespace

std::string starterConfig(const fs::path& data, const StarterOptions& options) {
  Observer& observer = orSilent(options.observer);
  if (!fs::is_directory(data)) {
    const Draft draft = withPretrained(draftForTable(data, options), options.from, /*isTable=*/true);
    return yamlOf(draft, heldOutOf(draft, observer), options.configFile);
  }
  if (!options.label.empty() || !options.ignore.empty() || options.horizon) {
    throw InputError({data},
                     "only a table has a label to name, or columns. An image's class is the name of its folder.");
  }
  const Draft draft = withPretrained(draftForImages(data, observer), options.from, /*isTable=*/false);
  return yamlOf(draft, draft.heldOut, options.configFile);
}

}  // namespace dl4cpp::run
