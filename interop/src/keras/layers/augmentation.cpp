#include "dl4cpp/nn/layers/augmentation.h"

#include <algorithm>

#include "keras/table.h"

// These map the layers that change images at random in training.
namespace dl4cpp::interop::keras {
namespace {

using nn::Bounds;

/// Reads two numbers, or one that stands for itself and its negative.
Bounds boundsOf(const Node& given) {
  const std::vector<double> numbers = arrayOf(given).toVector();
  if (numbers.size() > 2) given.expected("one or two numbers");
  return numbers.size() == 1 ? Bounds{-numbers[0], numbers[0]} : Bounds{numbers[0], numbers[1]};
}

Bounds boundsOf(const LayerCall& call, const char* key, double offset = 0) {
  const auto [low, high] = boundsOf(call.config().at(key));
  return {low + offset, high + offset};
}

Bounds valueRange(const LayerCall& call) {
  return call.config().find("value_range") != nullptr ? boundsOf(call, "value_range") : Bounds{0, 255};
}

Values addRandom(LayerCall& call, const nn::AnyLayer& layer) {
  const Value x = call.arranged(call.input(), call.channelAxis());
  if (x.rank() == 4) return {call.withMode(call.add("", layer, {x}))};
  call.refuseTraining(str(call.layer().type, " of anything but a batch of images"));
  return {x};
}

Values flip(LayerCall& call) {
  using Mode = nn::RandomFlip::Mode;
  const std::string mode = call.config().text("mode", "horizontal_and_vertical");
  const Mode both = call.keras3() ? Mode::Both : Mode::Either;
  return addRandom(call, nn::RandomFlip(mode == "horizontal_and_vertical" ? both : fromNode<Mode>(mode)));
}

Values addAffine(LayerCall& call, nn::RandomAffine layer) {
  const Config& config = call.config();
  layer.fill(fromNode<nn::RandomAffine::Fill>(config.text("fill_mode", "reflect")));
  layer.interpolation(fromNode<nn::Interpolation>(config.text("interpolation", "bilinear")));
  return addRandom(call, layer.fillValue(config.number("fill_value", 0)));
}

Values rotation(LayerCall& call) { return addAffine(call, nn::RandomAffine().rotation(boundsOf(call, "factor"))); }

Values translation(LayerCall& call) {
  return addAffine(
      call, nn::RandomAffine().heightShift(boundsOf(call, "height_factor")).widthShift(boundsOf(call, "width_factor")));
}

Values zoom(LayerCall& call) {
  nn::RandomAffine layer;
  if (call.config().find("width_factor") != nullptr) layer.widthZoom(boundsOf(call, "width_factor", 1));
  return addAffine(call, layer.heightZoom(boundsOf(call, "height_factor", 1)));
}

Values contrast(LayerCall& call) {
  // The first number is taken from 1, whatever its sign, and the second is added to it.
  const auto [below, above] = boundsOf(call, "factor");
  const Bounds factor{1 - (call.config().at("factor").isList() ? below : above), 1 + above};
  return addRandom(call, nn::ColorJitter().contrast(factor).valueRange(valueRange(call)));
}

Values brightness(LayerCall& call) {
  const auto [low, high] = boundsOf(call, "factor");
  const Bounds range = valueRange(call);
  const double width = range[1] - range[0];
  return addRandom(call, nn::ColorJitter().brightness({low * width, high * width}).valueRange(range));
}

constexpr Mapper kAugmentationMappers[] = {
    {"RandomFlip", "`random_flip`", flip},
    {"RandomRotation", "`random_affine`", rotation},
    {"RandomTranslation", "`random_affine`", translation},
    {"RandomZoom", "`random_affine`", zoom},
    {"RandomContrast", "`color_jitter`", contrast},
    {"RandomBrightness", "`color_jitter`", brightness},
};

}  // namespace

std::span<const Mapper> augmentationMappers() { return kAugmentationMappers; }

}  // namespace dl4cpp::interop::keras
