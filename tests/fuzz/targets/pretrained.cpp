#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/hugging_face.h"
#include "dl4cpp/interop/onnx.h"
#include "fuzz/target.h"
#include "fuzz/targets/use.h"

namespace dl4cpp::fuzz {
namespace {

constexpr const char* kModels = "tests/interop/hugging_face/models.zip";

Inputs entriesOf(const std::filesystem::path& archive, std::string_view ending) {
  Inputs seeds;
  for (const auto& [name, bytes] : readZip(archive)) {
    if (name.ends_with(ending)) seeds.push_back(bytes);
  }
  return seeds;
}

void readOnnx(std::string_view input) { use(interop::decodeOnnx(input)); }

/// Only the files that an import looks for are written.
void readFolder(std::string_view input) {
  const Parts parts = splitParts(input);
  std::filesystem::remove_all(scratchPath("model"));
  for (const char* name :
       {"config.json", "model.safetensors", "preprocessor_config.json", "modules.json", "1_Pooling/config.json"}) {
    if (parts.contains(name)) scratchFile(str("model/", name), parts.at(name));
  }
  use(interop::importHuggingFace(scratchPath("model")));
}

Inputs folderSeeds() {
  std::map<std::string, Parts> folders;
  for (const auto& [name, bytes] : readZip(kModels)) {
    const std::string file = name.substr(name.find('/') + 1);
    const bool isRead = file.ends_with("config.json") || file.starts_with("mod");
    if (isRead && !file.starts_with("gradients")) folders[name.substr(0, name.find('/'))][file] = bytes;
  }
  folders.erase("timm");  // Its stem alone is larger than all the others.
  Inputs seeds;
  for (const auto& [name, parts] : folders) seeds.push_back(joinParts(parts));
  return seeds;
}

/// The tokenizer is given its own description as a text.
void readTokenizer(std::string_view input) {
  const data::Subwords subwords(parseJson(input));
  for (const int32_t id : subwords.framed(subwords.encode(input), 64)) subwords.decode(id);
}

Inputs tokenizerSeeds() {
  Inputs seeds = entriesOf(kModels, "tokenizer.json");
  seeds.push_back(toJsonLine(parseJson(seeds[0])));
  return seeds;
}

const bool kHasPretrained =
    addTarget("onnx",
              {readOnnx, [] { return entriesOf("tests/interop/onnx/cases.zip", ".onnx"); }, /*isText=*/false}) &&
    addTarget("hugging_face", {readFolder, folderSeeds}) && addTarget("tokenizer", {readTokenizer, tokenizerSeeds});

}  // namespace
}  // namespace dl4cpp::fuzz
