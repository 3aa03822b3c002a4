// These ops work on colours along the last axis. Hue runs from 0 to 1 around the circle.
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

Tensors componentsOf(const Tensor& colours) {
  require(colours.dim(-1) == 3, "the last axis of shape ", colours.shape(), " must have size 3");
  return unstack(colours, -1);
}

struct Hue {
  explicit Hue(const Tensor& rgb) : highest(max(rgb, {-1})), range(highest - min(rgb, {-1})) {
    const Tensors parts = componentsOf(rgb);
    const Tensor isGrey = lessEqual(range, 0);
    const auto sector = [&](int from, int to, int start) {
      return ((parts[from] - parts[to]) / where(isGrey, 1, range) + start) / 6;
    };
    const Tensor turn = where(equal(parts[0], highest), sector(1, 2, 0),
                              where(equal(parts[1], highest), sector(2, 0, 2), sector(0, 1, 4)));
    hue = where(isGrey, 0, where(less(turn, 0), turn + 1, turn));
  }

  Tensor saturation() const { return where(greater(highest, 0), range / where(greater(highest, 0), highest, 1), 0); }

  Tensor highest;  ///< It is the highest of red, green and blue.
  Tensor range;    ///< It is the range from the lowest of them to the highest.
  Tensor hue;
};

Tensor rgbOf(const Tensor& hue, const Tensor& highest, const Tensor& range) {
  const Tensor sixths = hue * 6;
  const Tensor shares = stack({abs(sixths - 3) - 1, 2 - abs(sixths - 2), 2 - abs(sixths - 4)}, -1);
  return highest.expandDims(-1) - range.expandDims(-1) * (1 - clip(shares, 0, 1));
}

Tensor rgbToHsv(In c) {
  const Hue colour(c[0]);
  return stack({colour.hue, colour.saturation(), colour.highest}, -1);
}

Tensor hsvToRgb(In c) {
  const Tensors parts = componentsOf(c[0]);
  return rgbOf(parts[0], parts[2], parts[1] * parts[2]);
}

Tensor adjustHue(In c) {
  const Hue colour(c[0].castTo(DataType::Float32));
  return rgbOf(floorMod(colour.hue + c[1], 1), colour.highest, colour.range).castTo(c[0].dtype());
}

Tensor adjustSaturation(In c) {
  const Hue colour(c[0].castTo(DataType::Float32));
  return rgbOf(colour.hue, colour.highest, clip(colour.saturation() * c[1], 0, 1) * colour.highest)
      .castTo(c[0].dtype());
}

Tensor adjustContrast(In c) {
  const Tensor average = mean(c[0], {-3, -2}, /*keepDims=*/true);
  return ((c[0] - average) * c[1] + average).castTo(c[0].dtype());
}

}  // namespace

Mappers colourMappers() {
  return {
      {"AdjustContrastv2", 2, kUse<adjustContrast>},
      {"AdjustHue", 2, kUse<adjustHue>},
      {"AdjustSaturation", 2, kUse<adjustSaturation>},
      {"HSVToRGB", 1, kUse<hsvToRgb>},
      {"RGBToHSV", 1, kUse<rgbToHsv>},
  };
}

}  // namespace dl4cpp::interop::tensorflow
