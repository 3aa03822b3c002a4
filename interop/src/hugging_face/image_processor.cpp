#include "hugging_face/assembly.h"

namespace dl4cpp::interop::hugging_face {
namespace {

using Reals = std::vector<double>;

int64_t sideOf(const Node& number) { return detail::readInteger(number, 1, 1 << 14); }

data::Scaling scalingOf(double unit, Reals mean, Reals stddev) {
  mean.resize(std::max(mean.size(), stddev.size()), mean.empty() ? 0 : mean.back());
  stddev.resize(mean.size(), stddev.empty() ? 1 : stddev.back());
  for (size_t i = 0; i < mean.size(); ++i) std::tie(mean[i], stddev[i]) = std::pair(mean[i] * unit, stddev[i] * unit);
  return data::Scaling::standardize(mean, stddev);
}

data::Interpolation interpolationOf(const Node& method) {
  if (method == Node(2) || method == Node("bilinear")) return data::Interpolation::Bilinear;
  if (method == Node(3) || method == Node("bicubic")) return data::Interpolation::Bicubic;
  throw UnsupportedError(method.location().place(),
                         str("dl4cpp resizes bilinearly or bicubically, and not by the method ", method, '.'));
}

void readTimm(const Node& settings, data::InputSignature& input) {
  requireSetting(settings, "crop_mode", "center");
  for (const Node& size : fromNode<std::array<Node, 3>>(settings.at("input_size"))) input.shape.push_back(sideOf(size));
  input.image.resize = data::Resize::Crop;
  input.image.loader = data::ImageLoader::Torchvision;
  input.image.interpolation = interpolationOf(settings.at("interpolation"));
  input.image.cropFraction = valueOf(settings, "crop_pct", 0.875);
  input.scaling = scalingOf(255, fromNode<Reals>(settings.at("mean")), fromNode<Reals>(settings.at("std")));
}

/// ViT's processor stretches an image. ConvNeXT's, which ResNets use, crops it unless the size is 384 or more.
void readTransformers(const Node& settings, int64_t channels, data::InputSignature& input) {
  constexpr int64_t kSmallestStretched = 384;
  const auto type =
      valueOf(settings, "image_processor_type", valueOf(settings, "feature_extractor_type", std::string("ViT")));
  const bool isConvNext = type.starts_with("ConvNext");
  if (!isConvNext && !type.starts_with("ViT")) {
    throw UnsupportedError(settings.location().place(),
                           str("dl4cpp does not know the image processor ", quote(type), '.'));
  }
  requireSetting(settings, "do_resize", true);
  const Node size = valueOf(settings, "size", Node(224));
  const auto side = [&](const char* key) {
    return sideOf(size.isMap() ? size.at(isConvNext ? "shortest_edge" : key) : size);
  };
  input.shape = {channels, side("height"), side("width")};
  const bool crops = isConvNext && input.shape[1] < kSmallestStretched;
  input.image.resize = crops ? data::Resize::Crop : data::Resize::Stretch;
  input.image.loader = data::ImageLoader::Pillow;
  input.image.interpolation = interpolationOf(valueOf(settings, "resample", Node(2)));
  if (crops) input.image.cropFraction = valueOf(settings, "crop_pct", 0.875);
  const double unit = valueOf(settings, "do_rescale", true) ? 1 / valueOf(settings, "rescale_factor", 1 / 255.0) : 1;
  input.scaling = valueOf(settings, "do_normalize", true) ? scalingOf(unit, valueOf(settings, "image_mean", Reals{0.5}),
                                                                      valueOf(settings, "image_std", Reals{0.5}))
                                                          : scalingOf(unit, {0}, {1});
}

}  // namespace

data::InputSignature imageInputOf(const std::filesystem::path& folder, const Node& config) {
  data::InputSignature input{
      .name = "input", .layout = data::Layout::ChannelsFirst, .image = {.order = data::ChannelOrder::Rgb}};
  if (const Node* settings = config.find("pretrained_cfg")) {
    readTimm(*settings, input);
  } else {
    readTransformers(readJson(folder / "preprocessor_config.json"), sideOf(valueOf(config, "num_channels", Node(3))),
                     input);
  }
  input.image.channels = input.shape[0];
  input.image.height = input.shape[1];
  input.image.width = input.shape[2];
  validate(input);
  return input;
}

}  // namespace dl4cpp::interop::hugging_face
