#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "dl4cpp/core/error.h"
#include "images/decode.h"
#include "io/memory.h"

namespace dl4cpp::data {
namespace {

/// libpng reports errors by a jump, so the functions that call it hold nothing with a destructor.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
  }
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  void readHeader(ImageHeader& header) {
    if (setjmp(png_jmpbuf(png_)) != 0) refuse();
    png_set_read_fn(png_, this, read);
    // Each of these may inflate to megabytes, and none is used.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, reinterpret_cast<png_const_bytep>("zTXt\0iTXt\0iCCP"), 3);
    png_read_info(png_, info_);
    header.height = png_get_image_height(png_, info_);
    header.width = png_get_image_width(png_, info_);
    requireImageSize(header.height, header.width);
    const size_t pixelBytes = png_get_rowbytes(png_, info_) * header.height;
    if (static_cast<double>(pixelBytes) > kMaxDeflateRatio * static_cast<double>(rest_.size())) {
      png_error(png_, "it is too short for the size that it states");
    }
    const png_byte type = png_get_color_type(png_, info_);
    header.colour = (type & PNG_COLOR_MASK_COLOR) != 0;
    header.alpha = (type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    header.sixteenBits = png_get_bit_depth(png_, info_) == 16;
    takeExif(header);
  }

  template <class Sample>
  void readPixels(const ImageOptions& options, Raster<Sample>& image) {
    if (setjmp(png_jmpbuf(png_)) != 0) refuse();
    png_set_expand(png_);
    const bool tensorFlow = options.loader == ImageLoader::TensorFlow;
    if constexpr (sizeof(Sample) == 1) {
      tensorFlow ? png_set_strip_16(png_) : png_set_scale_16(png_);
    } else if constexpr (std::endian::native == std::endian::little) {
      png_set_swap(png_);
    }
    if (tensorFlow && options.channels == 1 && (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0) {
      png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    image = Raster<Sample>(png_get_image_height(png_, info_), png_get_image_width(png_, info_),
                           png_get_channels(png_, info_));
    for (int64_t row = 0; row < passes * image.height; ++row) {
      Sample* samples = &image.samples[row % image.height * image.width * image.channels];
      png_read_row(png_, reinterpret_cast<png_bytep>(samples), nullptr);
    }
  }

  /// The pixels are whole by now, so the file may end anywhere.
  void readEnd(ImageHeader& header) {
    if (setjmp(png_jmpbuf(png_)) == 0) {
      png_read_end(png_, info_);
    } else if (message_ != kCutShort) {
      refuse();
    }
    takeExif(header);
  }

 private:
  static constexpr const char* kCutShort = "it is cut short";

  void takeExif(ImageHeader& header) const {
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) header.exif.assign(exif, exif + size);
  }

  [[noreturn]] void refuse() const { throw InputError(str("the PNG image is damaged: ", message_, ".")); }

  [[noreturn]] static void fail(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void read(png_structp png, png_bytep bytes, size_t count) {
    std::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, kCutShort);
    std::memcpy(bytes, rest.data(), count);
    rest.remove_prefix(count);
  }

  std::string_view rest_;
  std::string message_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

ImageHeader pngHeader(std::string_view bytes) {
  ImageHeader header;
  PngDecoder(bytes).readHeader(header);
  return header;
}

DecodedImage decodePng(std::string_view bytes, const ImageOptions& options) {
  DecodedImage image;
  PngDecoder decoder(bytes);
  decoder.readHeader(image.header);
  if (image.header.sixteenBits && options.whiteLevel) {
    Raster<uint16_t> deep;
    decoder.readPixels(options, deep);
    image.pixels = fromSixteenBits(deep, *options.whiteLevel);
  } else {
    decoder.readPixels(options, image.pixels.emplace<Raster<uint8_t>>());
  }
  decoder.readEnd(image.header);
  return image;
}

std::string encodePng(const nd::Tensor& image) {
  if (image.rank() != 3 || image.dim(0) > 4 || image.size() == 0) {
    throw InputError(str("expected an image of [1 to 4 channels, height, width], but found ", image.shape(), "."));
  }
  const std::vector<float> values = image.moveAxis(0, 2).toVector<float>();
  std::vector<uint8_t> pixels(values.size());
  std::ranges::transform(values, pixels.begin(), [](float v) { return v > 0 ? std::lround(std::min(v, 255.0F)) : 0; });

  constexpr std::array<png_uint_32, 4> kFormats = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB, PNG_FORMAT_RGBA};
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.dim(2)),
                .height = static_cast<png_uint_32>(image.dim(1)),
                .format = kFormats[image.dim(0) - 1]};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    throw InputError(str("cannot write a PNG image: ", static_cast<const char*>(png.message), "."));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace dl4cpp::data
