// transformers' and timm's ResNets differ only in names. The weights show how many blocks there are, and how wide.
#include <set>

#include "hugging_face/assembly.h"

namespace dl4cpp::interop::hugging_face {
namespace {

/// Names a convolution and its batch norm.
struct Unit {
  std::string convolution;
  std::string normalization;
};

struct Naming {
  Unit stem;
  std::function<std::string(int stage, int block)> block;
  std::function<Unit(const std::string& block, int index)> unit;
  std::function<Unit(const std::string& block)> shortcut;
  std::string head;
};

class ResNet {
 public:
  ResNet(Assembly& model, Naming naming) : model_(model), naming_(std::move(naming)) {}

  void assemble() {
    model_.takeImages();
    addUnit("stem", naming_.stem, 2, "relu", model_.last());
    model_.add("stem_pool", {{"type", "max_pool2d"}, {"kernel", 3}, {"stride", 2}, {"padding", 1}});
    for (int stage = 0; has(naming_.unit(naming_.block(stage, 0), 0)); ++stage) {
      for (int block = 0; has(naming_.unit(naming_.block(stage, block), 0)); ++block)
        addBlock(str("stage_", stage, "_block_", block), naming_.block(stage, block), stage > 0 && block == 0 ? 2 : 1);
    }
    model_.add("pool", {{"type", "global_pool"}, {"pooling", "avg"}});
    model_.addHead(naming_.head);
  }

 private:
  bool has(const Unit& unit) const { return model_.weights.contains(unit.convolution + ".weight"); }

  std::string addUnit(const std::string& name, const Unit& unit, int stride, const char* activation,
                      const std::string& input) {
    const nd::Tensor filters = model_.weights.read(unit.convolution + ".weight");
    model_.add(name + "_conv",
               {{"type", "conv2d"},
                {"n_out", filters.dim(0)},
                {"kernel", filters.dim(2)},
                {"stride", stride},
                {"padding", filters.dim(2) / 2},
                {"has_bias", false},
                {"activation", "identity"}},
               {{"W", filters}}, {input});
    const auto read = [&](const char* array) { return model_.weights.read(unit.normalization + array); };
    return model_.add(name, {{"type", "batch_norm"}, {"activation", activation}, {"unbiased_variance", true}},
                      {{"gamma", read(".weight")},
                       {"beta", read(".bias")},
                       {"mean", read(".running_mean")},
                       {"var", read(".running_var")}});
  }

  /// A block has two units, or three as a bottleneck. The first whose kernel is 3x3 has the stride.
  void addBlock(const std::string& name, const std::string& module, int stride) {
    const std::string input = model_.last();
    const Unit projection = naming_.shortcut(module);
    const std::string skip =
        has(projection) ? addUnit(name + "_shortcut", projection, stride, "identity", input) : input;
    const int count = has(naming_.unit(module, 2)) ? 3 : 2;
    for (int i = 0; i < count; ++i)
      addUnit(str(name, "_unit_", i), naming_.unit(module, i), i == count - 2 ? stride : 1,
              i + 1 < count ? "relu" : "identity", i == 0 ? input : model_.last());
    model_.addResidual(name + "_sum", skip);
    model_.add(name, {{"type", "activation"}, {"activation", "relu"}});
  }

  Assembly& model_;
  Naming naming_;
};

const Family kTransformers("resnet", [](Assembly& model) {
  requireSetting(model.config, "hidden_act", "relu");
  requireSetting(model.config, "downsample_in_first_stage", false);
  requireSetting(model.config, "downsample_in_bottleneck", false);
  const std::string prefix = model.prefixOf("resnet.", "embedder.embedder.convolution.weight");
  const auto unit = [](const std::string& module) { return Unit{module + ".convolution", module + ".normalization"}; };
  ResNet(model, {unit(prefix + "embedder.embedder"),
                 [&](int stage, int block) { return str(prefix, "encoder.stages.", stage, ".layers.", block); },
                 [&](const std::string& block, int index) { return unit(str(block, ".layer.", index)); },
                 [&](const std::string& block) { return unit(block + ".shortcut"); }, "classifier.1"})
      .assemble();
});

const Family kTimm("timm", [](Assembly& model) {
  const std::string& architecture = model.config.at("architecture").asString();
  static const std::set<std::string> kPlain{"resnet18",  "resnet26",  "resnet34",        "resnet50",        "resnet101",
                                            "resnet152", "resnet200", "wide_resnet50_2", "wide_resnet101_2"};
  if (!kPlain.contains(architecture)) {
    throw UnsupportedError(str("of timm's models dl4cpp knows the plain ResNets, and not ", quote(architecture),
                               ". Export it to ONNX, which dl4cpp opens too."));
  }
  requireSetting(model.config, "global_pool", "avg");
  requireSetting(model.config, "model_args", Node::map());
  ResNet(model, {{"conv1", "bn1"},
                 [](int stage, int block) { return str("layer", stage + 1, '.', block); },
                 [](const std::string& block, int index) {
                   return Unit{str(block, ".conv", index + 1), str(block, ".bn", index + 1)};
                 },
                 [](const std::string& block) { return Unit{block + ".downsample.0", block + ".downsample.1"}; },
                 "fc"})
      .assemble();
});

}  // namespace
}  // namespace dl4cpp::interop::hugging_face
