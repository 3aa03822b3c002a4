#include "dl4cpp/nd/ops.h"
#include "file/archive.h"
#include "fuzz/target.h"
#include "fuzz/targets/use.h"

// An input has a part for each text of the file, and a part `arrays` that lists the path, dtype and shape of the
// others.
namespace dl4cpp::fuzz {
namespace {

constexpr const char* kTable = "a,b,c,kind\n1,2.5,x,yes\n2,,y,no\n3,0.5,x,no\n4,1,z,yes\n";

void readModelFile(std::string_view input) {
  nn::ArchiveWriter archive;
  archive.attribute("dl4cpp_format_version", 1);
  try {
    for (const auto& [name, content] : splitParts(input)) {
      if (name != "arrays") {
        archive.text({name}, content);
        continue;
      }
      for (const Node& array : fromNode<std::vector<Node>>(parseJson(content))) {
        const auto dtype = fromNode<nd::DataType>(array.at("dtype"));
        if (!nd::isFloating(dtype)) continue;
        archive.array(fromNode<nn::ArchivePath>(array.at("path")),
                      nd::ones(fromNode<nd::Shape>(array.at("shape")), dtype));
      }
    }
  } catch (const IoError& error) {
    throw InputError(error.what());  // Not every list of paths can be one file's.
  }

  nn::ComputationGraph net = nn::ComputationGraph::load(scratchFile("model.h5", archive.finish()));
  if (const auto& preprocessing = net.preprocessing()) {
    for (const std::filesystem::path& data :
         {scratchFile("table.csv", kTable), {"configs/data/digit-images/one/1.png"}}) {
      accepts([&] { use(preprocessing->open(data, {.labels = data.extension() == ".csv"})); });
    }
    accepts([&] { preprocessing->revertLabels(nd::ones({2, 1})); });
  }
  use(std::move(net));
}

std::string seedOf(const nn::ComputationGraph& net) {
  Node arrays = Node::list();
  const auto add = [&](const nn::ArchivePath& path, const nd::Tensor& values) {
    arrays.push(
        Node::map({{"path", toNode(path)}, {"dtype", toNode(values.dtype())}, {"shape", toNode(values.shape())}}));
  };
  for (const auto& [name, values] : net.paramTable()) add({"parameters", name}, values);
  for (const auto& [name, values] : net.updaterStateTable()) {
    if (nd::isHalf(net.dataType())) break;  // The table does not tell which arrays are stored wider.
    const size_t last = name.rfind('_');
    add({"updater_state", name.substr(0, last), name.substr(last + 1)}, values);
  }
  Parts parts{{"arrays", toJsonLine(arrays)},
              {"config", toJsonLine(toNode(net.config()))},
              {"progress", toJsonLine(toNode(net.progress()))}};
  if (net.preprocessing()) parts["preprocessing"] = toJsonLine(toNode(*net.preprocessing()));
  return joinParts(parts);
}

Inputs modelFileSeeds() {
  Inputs seeds;
  for (const auto& file : filesIn("tests/nn/format-1", ".h5"))
    seeds.push_back(seedOf(nn::ComputationGraph::load(file)));

  // The config target sees to networks, so these differ in what they know of their data.
  const std::string table = str("train: {path: ", scratchFile("table.csv", kTable), ", missing: mean, ");
  nn::ComputationGraph net(
      nn::GraphConfig::fromYaml("model: {inputs: {in: {type: feed_forward, size: 1}}, layers: [{type: loss}]}"));
  for (const std::string& section : {
           table + "label: kind}, normalize: standardize",
           table + "label: b}, normalize: min_max, normalize_labels: true",
           table + "inputs: {p: [a], q: [c]}, outputs: {r: kind, s: b}}",
           table + "label: kind, sequence: c}",
           table + "label: kind, label_separator: e}",
           table + "label: a, window: {length: 2}}",
           str("train: {format: text, path: ", scratchPath("table.csv"), ", length: 4}"),
           str("train: {format: images, path: configs/data/digit-images}, normalize: image"),
       }) {
    net.setPreprocessing(data::open(fromNode<data::DataConfig>(parseYaml('{' + section + '}'))).preprocessing);
    seeds.push_back(seedOf(net));
  }
  return seeds;
}

const bool kHasModelFile = addTarget("model_file", {readModelFile, modelFileSeeds});

}  // namespace
}  // namespace dl4cpp::fuzz
