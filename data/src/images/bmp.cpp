#include <algorithm>
#include <array>
#include <bit>

#include "images/decode.h"

namespace dl4cpp::data {
namespace {

constexpr size_t kInfoStart = 14;
constexpr uint32_t kCoreInfoBytes = 12;
constexpr uint32_t kPlainInfoBytes = 40;
// These are the values of the field for compression that mean none.
constexpr uint32_t kPlain = 0;
constexpr uint32_t kBitFields = 3;
constexpr uint32_t kAlphaBitFields = 6;

using Rgba = std::array<uint8_t, 4>;

class Bitmap {
 public:
  explicit Bitmap(std::string_view bytes) : bytes_(bytes), start_(numberAt(10, 4)) {
    const uint32_t infoBytes = numberAt(kInfoStart, 4);
    const bool isCore = infoBytes == kCoreInfoBytes;
    width_ = static_cast<int32_t>(numberAt(18, isCore ? 2 : 4));
    signedHeight_ = static_cast<int32_t>(isCore ? numberAt(20, 2) : numberAt(22, 4));
    bits_ = numberAt(isCore ? 24 : 28, 2);
    const uint32_t compression = isCore ? kPlain : numberAt(30, 4);
    if (compression != kPlain && compression != kBitFields && compression != kAlphaBitFields) {
      throw UnsupportedError("the BMP image is compressed. Save it without compression, or as PNG.");
    }
    if (width_ <= 0 || signedHeight_ == 0 || bits_ > 32 || (!std::has_single_bit(bits_) && bits_ != 24)) fail();
    stride_ = (width_ * bits_ + 31) / 32 * 4;
    requireImageSize(height(), width_);
    if (start_ + stride_ * height() > std::ssize(bytes)) fail();

    if (bits_ <= 8) readPalette(kInfoStart + infoBytes, isCore ? 3 : 4);
    if (bits_ == 16) masks_ = {0x7c00, 0x3e0, 0x1f, 0};
    const size_t stated = compression == kPlain ? 0 : compression == kAlphaBitFields || infoBytes >= 56 ? 4 : 3;
    for (size_t i = 0; i < stated; ++i) masks_[i] = numberAt(kInfoStart + kPlainInfoBytes + 4 * i, 4);
  }

  DecodedImage decode() const {
    Raster<uint8_t> image(height(), width_, 4);
    uint8_t* to = image.samples.data();
    for (int64_t y = 0; y < height(); ++y) {
      const int64_t row = start_ + stride_ * (signedHeight_ < 0 ? y : height() - 1 - y);
      for (int64_t x = 0; x < width_; ++x) to = std::ranges::copy(pixelAt(row, x), to).out;
    }
    const auto isGrey = [](const Rgba& colour) { return colour[0] == colour[1] && colour[1] == colour[2]; };
    const bool colour = bits_ > 8 || !std::ranges::all_of(palette_, isGrey);
    return fromRgba({.height = height(), .width = width_, .colour = colour, .alpha = bits_ > 8 && masks_[3] != 0},
                    image);
  }

 private:
  [[noreturn]] static void fail() { throw InputError("the BMP image is damaged or cut short."); }

  int64_t height() const { return std::abs(signedHeight_); }

  uint32_t numberAt(size_t at, size_t size) const {
    if (at + size > bytes_.size()) fail();
    uint32_t number = 0;
    while (size > 0) number = number << 8 | static_cast<uint8_t>(bytes_[at + --size]);
    return number;
  }

  /// The palette may be shorter than the bits allow, and then ends where the pixels start.
  void readPalette(size_t at, size_t entryBytes) {
    for (; palette_.size() < size_t{1} << bits_ && at + entryBytes <= static_cast<size_t>(start_); at += entryBytes) {
      palette_.push_back(unpack(numberAt(at, 3)));
    }
  }

  Rgba unpack(uint32_t pixel) const {
    Rgba colour{0, 0, 0, 255};
    for (size_t i = 0; i < colour.size(); ++i) {
      if (masks_[i] != 0)
        colour[i] = static_cast<uint8_t>((uint64_t{pixel & masks_[i]} * 255 + masks_[i] / 2) / masks_[i]);
    }
    return colour;
  }

  Rgba pixelAt(int64_t row, int64_t x) const {
    const int64_t bit = x * bits_;
    if (bits_ > 8) return unpack(numberAt(row + bit / 8, bits_ / 8));
    const size_t index = numberAt(row + bit / 8, 1) >> (8 - bits_ - bit % 8) & ((1U << bits_) - 1);
    if (index >= palette_.size()) fail();
    return palette_[index];
  }

  std::string_view bytes_;
  int64_t start_;
  int64_t width_ = 0;
  int64_t signedHeight_ = 0;  ///< Rows run upward, unless this is negative.
  uint32_t bits_ = 0;
  int64_t stride_ = 0;
  std::array<uint32_t, 4> masks_{0xff0000, 0xff00, 0xff, 0};
  std::vector<Rgba> palette_;
};

}  // namespace

DecodedImage decodeBmp(std::string_view bytes, const ImageOptions& /*options*/) { return Bitmap(bytes).decode(); }

}  // namespace dl4cpp::data
