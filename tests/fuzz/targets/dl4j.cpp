#include "dl4cpp/interop/dl4j.h"

#include "dl4cpp/nd/ops.h"
#include "dl4j/normalizer.h"
#include "fuzz/target.h"
#include "fuzz/targets/use.h"

namespace dl4cpp::fuzz {
namespace {

/// The entries of each model that DL4J wrote.
std::vector<Parts> models() {
  std::vector<Parts> all;
  for (const char* release : {"alpha", "beta3", "M2.1"}) {
    for (const auto& [name, bytes] : readZip(str("tests/interop/fixtures/dl4j-1.0.0-", release, ".zip"))) {
      if (name.ends_with(".zip")) all.push_back(readZip(scratchFile("model.zip", bytes)));
    }
  }
  return all;
}

void readModel(std::string_view input) { use(interop::importDl4j(scratchZip(splitParts(input)))); }

Inputs modelSeeds() {
  Inputs seeds;
  for (Parts& parts : models()) {
    parts["configuration.json"] = toJsonLine(parseJson(parts["configuration.json"]));
    // Some are there to be refused.
    if (accepts([&] { interop::importDl4j(scratchZip(parts)); })) seeds.push_back(joinParts(parts));
  }
  return seeds;
}

/// `normalizer.bin`, or one array as in `coefficients.bin`.
void readDl4jArrays(std::string_view input) {
  interop::dl4j::Stream stream("input", input);
  if (input.find("NORMALIZER") == std::string_view::npos) {
    stream.array().dup();
    return;
  }
  const data::Normalizer normalizer = interop::dl4j::readNormalizer(stream, 2, 2);
  const data::Preprocessing preprocessing({}, {}, normalizer);
  toNode(preprocessing);
  accepts([&] { preprocessing.revertFeatures(nd::ones({2, 3})); });
}

Inputs arraySeeds() {
  Inputs seeds;
  for (const Parts& parts : models()) {
    for (const auto& [name, bytes] : parts) {
      const bool wanted = name == "normalizer.bin" || (name.ends_with(".bin") && bytes.size() < 400);
      if (wanted && accepts([&] { readDl4jArrays(bytes); })) seeds.push_back(bytes);
    }
  }
  return seeds;
}

const bool kHasDl4j =
    addTarget("dl4j", {readModel, modelSeeds}) && addTarget("dl4j_arrays", {readDl4jArrays, arraySeeds, false});

}  // namespace
}  // namespace dl4cpp::fuzz
