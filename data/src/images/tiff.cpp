#include <tiffio.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "images/decode.h"

namespace dl4cpp::data {
namespace {

/// A file in memory, as libtiff's callbacks see it.
struct Bytes {
  static Bytes& of(thandle_t handle) { return *static_cast<Bytes*>(handle); }

  static tmsize_t read(thandle_t handle, void* to, tmsize_t count) {
    Bytes& self = of(handle);
    const size_t copied = self.at < self.all.size() ? self.all.copy(static_cast<char*>(to), count, self.at) : 0;
    self.at += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    Bytes& self = of(handle);
    return self.at = offset + (from == SEEK_CUR ? self.at : from == SEEK_END ? self.all.size() : 0);
  }

  std::string_view all;
  toff_t at = 0;
};

using Tiff = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

[[noreturn]] void fail() { throw InputError("the TIFF image is damaged or cut short."); }

/// The handlers are this file's own, so libtiff prints nothing and those of the host program stay as they are.
Tiff open(Bytes& bytes) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  const auto silence = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), silence, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), silence, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 4 * kMaxImagePixels);
  Tiff tiff(TIFFClientOpenExt(
                "", "rm", &bytes, Bytes::read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, Bytes::seek,
                [](thandle_t) { return 0; }, [](thandle_t handle) -> toff_t { return Bytes::of(handle).all.size(); },
                nullptr, nullptr, options.get()),
            TIFFClose);
  if (!tiff) fail();
  return tiff;
}

template <class T>
T fieldOf(TIFF* tiff, uint32_t tag) {
  T value{};
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

Raster<uint16_t> readSixteenBits(TIFF* tiff, const ImageHeader& header, int64_t channels) {
  Raster<uint16_t> image(header.height, header.width, channels);
  const int64_t stride = header.width * channels;
  if (TIFFScanlineSize(tiff) != 2 * stride) fail();
  for (uint32_t row = 0; row < header.height; ++row) {
    if (TIFFReadScanline(tiff, &image.samples[row * stride], row, 0) != 1) fail();
  }
  return image;
}

/// libtiff converts every colour space, and multiplies colours by alpha.
Raster<uint8_t> readRgba(TIFF* tiff, const ImageHeader& header) {
  Raster<uint8_t> image(header.height, header.width, 4);
  std::vector<uint32_t> packed(header.height * header.width);
  const auto orientation = fieldOf<uint16_t>(tiff, TIFFTAG_ORIENTATION);
  if (TIFFReadRGBAImageOriented(tiff, header.width, header.height, packed.data(), orientation, 1) != 1) fail();
  uint8_t* to = image.samples.data();
  for (const uint32_t pixel : packed) {
    const uint32_t alpha = TIFFGetA(pixel);
    for (const uint32_t colour : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) {
      *to++ = static_cast<uint8_t>(alpha == 0 || !header.colour ? colour
                                                                : std::min(255U, (colour * 255 + alpha / 2) / alpha));
    }
    *to++ = static_cast<uint8_t>(alpha);
  }
  return image;
}

}  // namespace

DecodedImage decodeTiff(std::string_view bytes, const ImageOptions& options) {
  Bytes file{bytes};
  const Tiff owner = open(file);
  TIFF* tiff = owner.get();
  const auto photometric = fieldOf<uint16_t>(tiff, TIFFTAG_PHOTOMETRIC);
  const auto bits = fieldOf<uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const int64_t channels = fieldOf<uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL);
  const int64_t colours = photometric == PHOTOMETRIC_SEPARATED ? 4 : channels >= 3 ? 3 : 1;
  if (bits > 16 || fieldOf<uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT || channels > colours + 1) {
    throw UnsupportedError(
        "the TIFF image is not grey or colour in unsigned samples of up to 16 bits. Save it as an array.");
  }

  const bool plain = photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB;
  const bool inRows =
      TIFFIsTiled(tiff) == 0 && (channels == 1 || fieldOf<uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG);
  const ImageHeader header{.height = fieldOf<uint32_t>(tiff, TIFFTAG_IMAGELENGTH),
                           .width = fieldOf<uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
                           .colour = colours > 1 || photometric == PHOTOMETRIC_PALETTE,
                           .alpha = channels > colours,
                           .sixteenBits = bits == 16 && plain && inRows};
  DecodedImage image =
      header.sixteenBits && options.whiteLevel
          ? DecodedImage{header, fromSixteenBits(readSixteenBits(tiff, header, channels), *options.whiteLevel)}
          : fromRgba(header, readRgba(tiff, header));
  const auto orientation = fieldOf<uint16_t>(tiff, TIFFTAG_ORIENTATION);
  if (orientation > ORIENTATION_TOPLEFT && orientation <= ORIENTATION_LEFTBOT)
    image.pixels = upright(std::move(image.pixels), orientation);
  if (orientation >= ORIENTATION_LEFTTOP) std::swap(image.header.height, image.header.width);
  return image;
}

}  // namespace dl4cpp::data
