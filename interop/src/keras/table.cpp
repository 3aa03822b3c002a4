#include "keras/table.h"

#include <algorithm>
#include <sstream>

#include "keras/activations.h"

namespace dl4cpp::interop::keras {
namespace {

/// This is an option of any layer that changes its results, with the values that the mappers implement. Null is always
/// one.
struct Option {
  const char* key;
  std::vector<Node> allowed;
};

const std::vector<Option>& limitedOptions() {
  static const std::vector<Option> kOptions{
      {"antialias", {false}},
      {"crop_to_aspect_ratio", {false}},
      {"interpolation", {"nearest", "bilinear"}},
      {"lora_rank", {}},
      {"pad_to_aspect_ratio", {false}},
      {"quantization_config", {}},
      {"ragged", {false}},
      {"renorm", {false}},
      {"rms_scaling", {false}},
      {"sliding_window", {}},
      {"time_major", {false}},
      {"use_gate", {false}},
  };
  return kOptions;
}

std::vector<std::string> typesOf(const Mapper& mapper) {
  std::istringstream words(mapper.types);
  std::vector<std::string> types;
  for (std::string type; words >> type;) types.push_back(type);
  return types;
}

template <class Visit>
void forEachMapper(Visit visit) {
  for (const auto part : {modelMappers, coreMappers, imageMappers, sequenceMappers, mergingMappers, opMappers}) {
    for (const Mapper& mapper : part()) visit(mapper);
  }
}

std::string dtypeOf(const Layer& layer) {
  const Node* dtype = layer.config.find("dtype");
  if (dtype == nullptr) return "";
  if (!dtype->isMap()) return dtype->asString();
  const Object policy(*dtype);
  return policy.type.starts_with("Quantized") ? "quantized" : policy.config.text("name");
}

std::vector<std::string> missingIn(const Layer& layer) {
  if (findMapper(layer.type) == nullptr) return {layer.type};
  std::vector<std::string> missing;
  if (layer.type.starts_with("Random")) return missing;  // Their options do not matter, since they are left out.
  for (const char* key : {"activation", "recurrent_activation"}) {
    const Node* given = layer.config.find(key);
    if (given != nullptr && !findActivation(*given, layer.keras3)) missing.push_back("activation " + typeOf(*given));
  }
  for (const auto& [key, allowed] : limitedOptions()) {
    const Node* given = layer.config.find(key);
    if (given == nullptr || std::ranges::count(allowed, *given) > 0) continue;
    missing.push_back(str(layer.type, " with ", key, given->isScalar() ? "=" + given->asString() : ""));
  }
  const std::string dtype = dtypeOf(layer);
  if (dtype == "string" || dtype == "quantized" || dtype.starts_with("complex") || dtype.find("_from_") != dtype.npos) {
    missing.push_back(str(layer.type, " of dtype ", dtype));
  }
  return missing;
}

void collectMissing(const Layer& layer, const std::string& name,
                    std::map<std::string, std::vector<std::string>>& found) {
  for (const std::string& what : missingIn(layer)) {
    if (found[what].empty() || found[what].back() != quote(name)) found[what].push_back(quote(name));
  }
  for (const Member& member : layer.members) {
    const std::string inner = name.empty() ? member.name : str(name, '/', member.name);
    collectMissing(*member.layer, layer.isModel() ? inner : name, found);
  }
}

}  // namespace

const Mapper* findMapper(std::string_view type) {
  static const auto kByType = [] {
    std::map<std::string, const Mapper*, std::less<>> byType;
    forEachMapper([&](const Mapper& mapper) {
      for (const std::string& name : typesOf(mapper)) byType[name] = &mapper;
    });
    return byType;
  }();
  const auto found = kByType.find(type);
  return found == kByType.end() ? nullptr : found->second;
}

Arrays arraysOf(const Layer& layer) {
  const Mapper* mapper = findMapper(layer.type);
  return mapper != nullptr && mapper->arrays != nullptr ? mapper->arrays(layer) : Arrays();
}

void refuseWhatIsMissing(const Layer& model) {
  std::map<std::string, std::vector<std::string>> found;
  collectMissing(model, "", found);
  if (found.empty()) return;
  std::string message = "this Keras model needs what dl4cpp does not have:";
  for (const auto& [what, names] : found) message += str("\n  ", what, ", in ", join(names));
  throw UnsupportedError(message);
}

std::string supportedLayers() {
  std::string table = "| Keras | Becomes |\n|---|---|\n";
  forEachMapper([&](const Mapper& mapper) {
    table += str("| `", join(typesOf(mapper), "`, `"), "` | ", mapper.becomes, " |\n");
  });
  std::vector<std::string> options;
  for (const auto& [key, allowed] : limitedOptions()) {
    std::vector<std::string> values;
    for (const Node& value : allowed) {
      if (value.isString()) values.push_back(value.asString());
    }
    options.push_back(str('`', key, '`', values.empty() ? "" : " other than " + join(values, " and ")));
  }
  return str(table, "\nActivations: `", join(activationNames(), "`, `"), "`.\n\nRefused options: ", join(options),
             ".\n");
}

}  // namespace dl4cpp::interop::keras
