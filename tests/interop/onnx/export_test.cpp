// Exported networks are imported again here. check_exports.py has ONNX's checker and ONNX Runtime judge the same files.
#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/onnx.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nn/implied_signature.h"
#include "nd/tensors.h"
#include "nn/layers/layer_cases.h"
#include "support/errors.h"

namespace dl4cpp::interop {
namespace {

using test::LayerCase;
using testing::HasSubstr;

/// Returns the case's network in float32, with random parameters and with as many sizes left open as it allows.
nn::ComputationGraph networkOfCase(const LayerCase& layerCase) {
  nn::GraphConfig config{
      .seed = 1, .model = {.layers = fromNode<std::vector<nn::Vertex>>(parseYaml(str('[', layerCase.layers, ']')))}};
  std::vector<std::string> names;
  for (const nn::InputType& type : layerCase.inputs)
    config.model.inputs.emplace_back(names.emplace_back(1, 'a' + names.size()), type);
  if (config.model.layers[0].inputs.empty()) config.model.layers[0].inputs = names;
  nn::ComputationGraph network(config);
  network.setParams(network.params() + nd::Random(2).uniform({network.numParams()}, 0, 0.3));
  return network;
}

nd::Tensors inputsFor(const LayerCase& layerCase, int64_t examples, int64_t moreSteps) {
  nd::Random random(examples);
  nd::Tensors inputs;
  for (const nn::InputType& type : layerCase.inputs) {
    nd::Shape shape = type.shape();
    if (type.isSequence()) shape[1] += moreSteps;
    shape.insert(shape.begin(), examples);
    const nd::Tensor x = layerCase.indices > 0 ? random.integers(shape, 0, layerCase.indices, nd::DataType::Float32)
                                               : random.normal(shape);
    inputs.push_back(type.channelsLast ? x.moveAxis(1, -1) : x);
  }
  return inputs;
}

void keepForOnnxRuntime(const std::string& bytes, const nd::NamedTensors& arrays, const std::string& about) {
  static int count = 0;
  const char* folder = std::getenv("DL4CPP_EXPORTS");  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr) return;
  const std::string stem = str(folder, '/', count++);
  writeFile(stem + ".onnx", bytes);
  writeFile(stem + ".txt", about);
  nd::writeNpz(stem + ".npz", arrays);
}

/// Returns whether the file also took longer sequences.
bool expectSameOnceExported(const LayerCase& layerCase, const nn::ComputationGraph& network, bool masked) {
  SCOPED_TRACE(str(layerCase.layers, " on ", layerCase.inputs, masked ? ", masked" : ""));
  data::Signature signature = nn::impliedSignature(network);
  if (masked) signature.sequence = data::Column{.name = "id"};
  const std::string bytes = encodeOnnx(network, signature, {.bare = true});
  const nd::Graph graph = decodeOnnx(bytes);
  const bool isFree = layerCase.inputs[0].isSequence() && std::ranges::count(graph.shapeOf("a").value(), -1) == 2;
  for (const auto& [examples, moreSteps] : {std::pair(1, 0), {4, isFree ? 1 : 0}}) {
    const nd::Tensors inputs = inputsFor(layerCase, examples, moreSteps);
    nd::Tensors masks(inputs.size());
    nd::NamedTensors arrays;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string name(1, static_cast<char>('a' + i));
      arrays[name] = inputs[i];
      if (!masked) continue;
      arrays[name + "_mask"] = masks[i] = nd::ones({examples, layerCase.inputs[i].extent[0] + moreSteps});
      masks[i][-1].slice(0, -2).assign(0);
    }
    const nd::Tensor expected = network.expectedLabels(inputs, masks).back();
    EXPECT_TRUE(nd::test::areClose(graph.result(arrays), expected, 1e-4));
    arrays["expected"] = expected;
    keepForOnnxRuntime(bytes, arrays, layerCase.layers);
  }
  return isFree;
}

/// Such a layer is told to train even in inference, which the file cannot follow.
bool drawsAlways(const LayerCase& layerCase) { return layerCase.layers.find("training: true") != std::string::npos; }

TEST(OnnxExport, EveryLayerGivesTheSameAtOtherSizes) {
  int sequences = 0;
  int free = 0;
  for (const LayerCase& layerCase : test::layerCases()) {
    if (drawsAlways(layerCase)) continue;
    try {
      const nn::ComputationGraph network = networkOfCase(layerCase);
      free += expectSameOnceExported(layerCase, network, /*masked=*/false) ? 1 : 0;
      if (!std::ranges::all_of(layerCase.inputs, &nn::InputType::isSequence)) continue;
      expectSameOnceExported(layerCase, network, /*masked=*/true);
      ++sequences;
    } catch (const Error& error) {
      ADD_FAILURE() << layerCase.layers << ": " << error.what();
    }
  }
  EXPECT_GT(free, sequences * 3 / 4);
}

TEST(OnnxExport, RandomChainsOfLayersGiveTheSame) {
  std::vector<LayerCase> links = test::layerCases();
  std::erase_if(links, [](const LayerCase& own) {
    return own.inputs.size() > 1 || drawsAlways(own) || own.layers.find("name:") != std::string::npos ||
           own.layers.find("inputs:") != std::string::npos;
  });
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int done = 0; done < 40; ++done) {
    LayerCase chain = links[random() % links.size()];
    for (int tries = 0, length = 1; length < 4 && tries < 20; ++tries) {
      const LayerCase& link = links[random() % links.size()];
      const LayerCase longer{str(chain.layers, ", ", link.layers), chain.inputs, chain.indices};
      try {
        if (link.indices > 0 ||
            !nd::all(nd::isFinite(networkOfCase(longer).output(inputsFor(longer, 2, 0)).back())).item<bool>())
          continue;
        chain = longer;
        ++length;
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): these layers do not fit together.
      }
    }
    EXPECT_NO_THROW(expectSameOnceExported(chain, networkOfCase(chain), /*masked=*/false)) << chain.layers;
  }
}

TEST(OnnxExport, LengthsAndImageSizesAreFree) {
  for (const char* model :
       {"inputs: {a: {type: recurrent, size: 3}}, layers: [{type: positional_embedding, encoding: sinusoidal}, "
        "{type: conv1d, n_out: 4, kernel: 3, stride: 2, mode: same}, {type: self_attention, causal: true}, "
        "{type: gru, n_out: 2}, {type: lstm, n_out: 2}, {type: global_pool, pooling: avg}]",
        "inputs: {a: {type: convolutional, channels: 3}}, layers: [{type: conv2d, n_out: 4, kernel: 3, stride: 2, "
        "mode: same}, "
        "{type: max_pool2d, kernel: 2, stride: 2}, {type: upsampling2d, size: 2}, {type: global_pool, pooling: "
        "avg}]"}) {
    const nn::ComputationGraph network(nn::GraphConfig::fromYaml(str("model: {", model, '}')));
    const std::string bytes = encodeOnnx(network, nn::impliedSignature(network), {.bare = true});
    for (const int64_t length : {7, 300}) {
      const nd::Tensor x = nd::Random(1).normal(
          network.config().model.inputs[0].second.isSequence() ? nd::Shape{2, 3, length} : nd::Shape{2, 3, length, 10});
      EXPECT_TRUE(nd::test::areClose(decodeOnnx(bytes).result({{"a", x}}), network.outputSingle(x), 1e-4)) << model;
      keepForOnnxRuntime(bytes, {{"a", x}, {"expected", network.outputSingle(x)}}, model);
    }
  }
}

class Cubes : public nn::LayerOf<Cubes> {
 public:
  explicit Cubes(bool special) : special_(special) {}

  nn::InputType setUp(nn::Setup& setup) override { return setup.input(); }
  nd::Tensor forward(nn::Pass& pass) const override {
    return special_ ? nd::lgamma(pass.input()) : nd::cumsum(nd::cube(pass.input()), 1) / pass.input().dim(0);
  }

 private:
  bool special_;
};

TEST(OnnxExport, AUsersLayerIsExportedOrItsOpIsNamed) {
  const auto exported = [](bool special) {
    const nn::ComputationGraph network(
        nn::GraphBuilder().addInput("a", nn::InputType::feedForward(2)).addLayer(Cubes(special)).build());
    return decodeOnnx(encodeOnnx(network, {}, {.bare = true}));
  };
  EXPECT_EQ(exported(false).result({{"a", nd::full({4, 2}, 2)}})[3].toVector(), (std::vector<double>{2, 4}));
  EXPECT_THAT(test::errorOf<UnsupportedError>([&] { exported(true); }), HasSubstr("op lgamma"));
}

}  // namespace
}  // namespace dl4cpp::interop
