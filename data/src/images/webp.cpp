#include <webp/decode.h>

#include "images/decode.h"

namespace dl4cpp::data {

DecodedImage decodeWebp(std::string_view bytes, const ImageOptions& /*options*/) {
  const auto* start = reinterpret_cast<const uint8_t*>(bytes.data());
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(start, bytes.size(), &features) != VP8_STATUS_OK) throw InputError("the WebP image is damaged.");
  if (features.has_animation != 0) throw UnsupportedError("the WebP image is animated. Save one of its frames.");

  const bool alpha = features.has_alpha != 0;
  Raster<uint8_t> image(features.height, features.width, alpha ? 4 : 3);
  const auto decode = alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  const auto stride = static_cast<int>(image.width * image.channels);
  if (decode(start, bytes.size(), image.samples.data(), image.samples.size(), stride) == nullptr) {
    throw InputError("the WebP image is damaged or cut short.");
  }
  return {{.height = image.height, .width = image.width, .colour = true, .alpha = alpha}, std::move(image)};
}

}  // namespace dl4cpp::data
