#include "dl4cpp/nn/layers/blocks.h"

#include "dl4cpp/nn/layers/attention.h"
#include "dl4cpp/nn/layers/convolution.h"
#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/dropout.h"
#include "dl4cpp/nn/layers/normalization.h"
#include "dl4cpp/nn/layers/vertices.h"
#include "layers/inputs.h"
#include "layers/spatial/geometry.h"
#include "network/topology.h"

namespace dl4cpp::nn {
namespace {

const bool kHasBlocks =
    Layer::registry().add<Residual>("residual", "ResNet's block: convolutions with BatchNorms, and a shortcut.") &&
    Layer::registry().add<InvertedResidual>("inverted_residual",
                                            "MobileNetV2's block, around a depthwise convolution.") &&
    Layer::registry().add<Transformer>("transformer", "Self-attention and two dense layers, with norms and shortcuts.");

/// It pads as PyTorch's models do, equally on both sides.
Conv2D paddedConvolution(int64_t channels, int64_t kernel, int64_t stride = 1) {
  return Conv2D()
      .nOut(channels)
      .kernelSize(kernel)
      .stride(stride)
      .padding(kernel / 2)
      .hasBias(false)
      .convolutionMode(ConvolutionMode::Truncate)
      .activation(Activation::Identity);
}

void addNormalized(std::vector<Vertex>& layers, Vertex convolution, const Activation& activation = {}) {
  const std::string name = convolution.name + "_norm";
  layers.push_back(std::move(convolution));
  layers.push_back({name, BatchNorm().activation(activation)});
}

}  // namespace

void detail::Block::fields(Fields& f) {
  f("activation", settings().activation, "Of the layers in it.");
  f("drop_path_rate", dropPathRate_, "The share of examples for which training skips a branch.").atLeast(0).below(1);
  TrainableLayer::fields(f);
}

InputType detail::Block::setUp(Setup& setup) {
  Settings shared = settings();
  shared.activation.reset();
  shared.dropout = {.dropRate = 0.0};
  body_ = Subnetwork(layersFor(setup));
  for (Settings* own : settingsIn(body_)) own->inherit(shared);
  if (lora_) body_.setLora(*lora_);
  return body_.setUp(setup);
}

nd::Tensor detail::Block::forward(Pass& pass) const { return body_.forward(pass); }

void detail::Block::addSum(std::vector<Vertex>& layers, const std::string& suffix, const std::string& skipped) const {
  if (dropPathRate_ > 0) layers.push_back({"drop_path" + suffix, StochasticDepth(dropPathRate_)});
  layers.push_back({"sum" + suffix, ElementWise(ElementWise::Op::Add), {layers.back().name, skipped}});
}

void detail::ConvolutionalBlock::fields(Fields& f) {
  f("n_out", nOut_, "The channels of the output; by default those of the input.").atLeast(1);
  f("stride", stride_, "The step between windows.").atLeast(1).atMost(kMaxSize);
  f("kernel", kernel_, "The side of a window, which is odd.").atLeast(1).atMost(kMaxSize);
  Block::fields(f);
}

bool detail::ConvolutionalBlock::keepsShape(Setup& setup) {
  const int64_t channels = spatialInput(setup, 2).size;
  if (kernel_ % 2 == 0) setup.fail("kernel", "its kernel must be odd.");
  if (channels == kUnknown) setup.fail("inputs", "the channels of its input are unknown.");
  return stride_ == 1 && nOut_.value_or(channels) == channels;
}

void Residual::fields(Fields& f) {
  f("bottleneck", bottleneck_, "Whether 1x1 convolutions go down to a quarter of the channels and back.");
  ConvolutionalBlock::fields(f);
}

std::vector<Vertex> Residual::layersFor(Setup& setup) {
  const bool isPlain = keepsShape(setup);
  const int64_t channels = nOut_.value_or(setup.input().size);
  const Activation activation = settings().activation.value_or(Activation::Relu);
  std::vector<Vertex> layers;
  if (!isPlain) addNormalized(layers, {"shortcut", paddedConvolution(channels, 1, stride_)});
  if (bottleneck_) {
    const int64_t narrow = std::max<int64_t>(channels / 4, 1);
    addNormalized(layers, {"conv1", paddedConvolution(narrow, 1), {"input"}}, activation);
    addNormalized(layers, {"conv2", paddedConvolution(narrow, kernel_, stride_)}, activation);
    addNormalized(layers, {"conv3", paddedConvolution(channels, 1)});
  } else {
    addNormalized(layers, {"conv1", paddedConvolution(channels, kernel_, stride_), {"input"}}, activation);
    addNormalized(layers, {"conv2", paddedConvolution(channels, kernel_)});
  }
  addSum(layers, "", isPlain ? "input" : "shortcut_norm");
  layers.push_back({"activation", ActivationLayer(activation)});
  return layers;
}

void InvertedResidual::fields(Fields& f) {
  f("expansion", expansion_, "The depthwise convolution has this many times the input's channels.")
      .atLeast(1)
      .atMost(kMaxSize);
  ConvolutionalBlock::fields(f);
}

std::vector<Vertex> InvertedResidual::layersFor(Setup& setup) {
  const bool hasShortcut = keepsShape(setup);
  const int64_t wide = nd::elementCount({setup.input().size, expansion_});
  const Activation activation = settings().activation.value_or(Activation::Relu6);
  std::vector<Vertex> layers;
  if (expansion_ > 1) addNormalized(layers, {"expand", paddedConvolution(wide, 1)}, activation);
  addNormalized(layers, {"depthwise", paddedConvolution(wide, kernel_, stride_).groups(wide)}, activation);
  addNormalized(layers, {"project", paddedConvolution(nOut_.value_or(setup.input().size), 1)});
  if (hasShortcut) addSum(layers, "", "input");
  return layers;
}

std::vector<std::string> enumNames(Transformer::Norm /*kind*/) { return {"layer_norm", "rms_norm"}; }

void Transformer::fields(Fields& f) {
  f("n_heads", nHeads_, "How many heads attend side by side.").atLeast(1);
  f("n_key_value_heads", nKeyValueHeads_, "As in self_attention.").atLeast(1);
  f("causal", causal_, "Whether a step sees only itself and the steps before it.");
  f("rotary_base", rotaryBase_, "As in self_attention.").above(1);
  f("hidden_size", hiddenSize_, "The size between the dense layers; by default four times the input's.").atLeast(1);
  f("norm", norm_, "The kind of normalization.");
  f("norm_first", normFirst_, "Whether each norm comes before its branch, or after its sum.");
  f("residual_drop_rate", residualDropRate_, "The dropout of each branch's output.").atLeast(0).below(1);
  f("lora", lora_, "As in self_attention and dense. The norms are then frozen.");
  Block::fields(f);
}

std::vector<Vertex> Transformer::layersFor(Setup& setup) {
  const int64_t size = sequenceInput(setup).size;
  if (size == kUnknown) setup.fail("inputs", "the size of its input is unknown.");
  SelfAttention attention = SelfAttention().nHeads(nHeads_).causal(causal_).hasBias(true);
  if (nKeyValueHeads_) attention.nKeyValueHeads(*nKeyValueHeads_);
  if (rotaryBase_) attention.rotary(*rotaryBase_);
  const AnyLayer norm = norm_ == Norm::LayerNorm ? AnyLayer(LayerNorm()) : AnyLayer(RMSNorm());

  std::vector<Vertex> layers;
  const auto addBranch = [&](const std::string& number, const std::vector<Vertex>& branch) {
    const std::string skipped = layers.empty() ? "input" : layers.back().name;
    if (normFirst_) layers.push_back({"norm" + number, norm});
    layers.insert(layers.end(), branch.begin(), branch.end());
    if (residualDropRate_ > 0) layers.push_back({"dropout" + number, DropoutLayer().dropRate(residualDropRate_)});
    addSum(layers, number, skipped);
    if (!normFirst_) layers.push_back({"norm" + number, norm});
  };
  addBranch("1", {{"attention", attention}});
  addBranch("2", {{"expand", Dense(hiddenSize_.value_or(4 * size), settings().activation.value_or(Activation::Gelu))},
                  {"project", Dense(size, Activation::Identity)}});
  return layers;
}

}  // namespace dl4cpp::nn
