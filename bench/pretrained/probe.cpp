// Writes what agreement.py compares, for a Hugging Face folder.
//   pretrained_probe FOLDER TEXTS.json                prints the tokens of each text
//   pretrained_probe FOLDER OUT.npz                   its parameters
//   pretrained_probe FOLDER OUT.npz DATA              the features and the output for raw pictures or texts
//   pretrained_probe FOLDER OUT.npz DATA LABELS.npy   the gradients for them, in float64 if the labels are
#include <iostream>

#include "dl4cpp/interop/hugging_face.h"
#include "dl4cpp/nd/npy.h"

using namespace dl4cpp;

namespace {

nn::NamedTensors probe(const std::vector<std::filesystem::path>& arguments) {
  nn::ComputationGraph network = interop::importHuggingFace(arguments.at(1));
  if (arguments.size() == 3) return network.paramTable();
  data::MultiDataSet batch = network.preprocessing()->open(arguments.at(3), {.labels = false}).batches->next();
  if (arguments.size() == 4)
    return {{"features", batch.features[0]}, {"output", network.output(batch.features, batch.featuresMasks)[0]}};
  batch.labels = {nd::readNpy(arguments.at(4))};
  network = network.convertDataType(batch.labels[0].dtype() == nd::DataType::Float64 ? nd::DataType::Float64
                                                                                     : nd::DataType::Float32);
  network.computeGradientAndScore(batch);
  return network.gradientTable();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::filesystem::path> arguments(argv, argv + argc);
  if (arguments.at(2).extension() == ".npz") {
    nd::writeNpz(arguments[2], probe(arguments));
    return 0;
  }
  const data::Subwords subwords(readJson(arguments[1] / "tokenizer.json"));
  for (const std::string& text : fromNode<std::vector<std::string>>(readJson(arguments[2])))
    std::cout << toJsonLine(toNode(subwords.encode(text))) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
