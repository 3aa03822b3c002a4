#include "keras/table.h"

#include <algorithm>
#include <sstream>

#include "keras/activations.h"

namespace dl4cpp::interop::keras {
namespace {

std::vector<std::string> typesOf(const Mapper& mapper) {
  std::istringstream words(mapper.types);
  std::vector<std::string> types;
  for (std::string type; words >> type;) types.push_back(type);
  return types;
}

template <class Visit>
void forEachMapper(Visit visit) {
  for (const auto part :
       {modelMappers, coreMappers, imageMappers, augmentationMappers, sequenceMappers, mergingMappers, opMappers}) {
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
  for (const char* key : {"activation", "recurrent_activation"}) {
    const Node* given = layer.config.find(key);
    if (given != nullptr && !findActivation(*given, layer.version.isKeras3()))
      missing.push_back("activation " + typeOf(*given));
  }
  for (const Node& entry : layer.config.node().entries()) {
    if (isRefusedOption(entry)) missing.push_back(str(layer.type, " with ", describe(entry)));
  }
  const std::string dtype = dtypeOf(layer);
  if (dtype == "string" || dtype == "quantized" || dtype.starts_with("complex") || dtype.find("_from_") != dtype.npos) {
    missing.push_back(str(layer.type, " of dtype ", dtype));
  }
  return missing;
}

void collectMissing(const Layer& layer, const std::string& name, Missing& found) {
  for (const std::string& what : missingIn(layer)) found.add(what, name);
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
  Missing found;
  collectMissing(model, "", found);
  found.refuse();
}

std::string supportedLayers() {
  std::string table = "| Keras | Becomes |\n|---|---|\n";
  forEachMapper([&](const Mapper& mapper) {
    table += str("| `", join(typesOf(mapper), "`, `"), "` | ", mapper.becomes, " |\n");
  });
  return str(table, "\nActivations: `", join(activationNames(), "`, `"), "`.\n\nRefused options: ", refusedOptions(),
             ".\n");
}

}  // namespace dl4cpp::interop::keras
