#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// libjpeg's headers need <cstdio> before them, and the errors need the library.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "dl4cpp/core/error.h"
#include "images/decode.h"
#include "io/memory.h"

namespace dl4cpp::data {
namespace {

using namespace std::string_view_literals;

constexpr int kMaxScans = 500;  // Thousands of empty progressive scans would take minutes.
constexpr size_t kFreeBlocks = size_t{1} << 16;

/// libjpeg reports errors by a jump, so the functions that call it hold nothing with a destructor.
class Decoder {
 public:
  Decoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = [](j_common_ptr jpeg, int level) {
      // A file that was cut short is refused. One that its encoder ended early is read, as other programs read it.
      if (level < 0 && jpeg->err->msg_code == JWRN_JPEG_EOF) fail(jpeg);
    };
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      if (static_cast<Decoder*>(jpeg->client_data)->jpeg_.input_scan_number > kMaxScans)
        ERREXIT(jpeg, JERR_BAD_PROGRESSION);
    };
  }
  ~Decoder() { jpeg_destroy_decompress(&jpeg_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  void readHeader(std::string_view bytes, ImageHeader& header) {
    if (setjmp(failure_) != 0) refuse();
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &progress_;
    jpeg_mem_src(&jpeg_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg_, TRUE);
    for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with("Exif\0\0"sv)) header.exif = data.substr(6);
    }
    requireImageSize(jpeg_.image_height, jpeg_.image_width);
    // Huffman coding spends at least a bit on each block of 8x8 pixels. Arithmetic coding may spend nothing, so past
    // a size it is held to the same.
    const size_t blocks = size_t{jpeg_.image_height / 8} * (jpeg_.image_width / 8);
    if (blocks > 8 * bytes.size() + (jpeg_.arith_code == 0 ? 0 : kFreeBlocks)) ERREXIT(&jpeg_, JERR_INPUT_EOF);
    header.height = jpeg_.image_height;
    header.width = jpeg_.image_width;
    header.colour = jpeg_.num_components > 1;
  }

  void readPixels(const ImageOptions& options, Raster<uint8_t>& image) {
    if (setjmp(failure_) != 0) refuse();
    jpeg_.mem->max_memory_to_use = memoryLimit() / 2;
    configure(options);
    jpeg_start_decompress(&jpeg_);
    image = Raster<uint8_t>(jpeg_.output_height, jpeg_.output_width, jpeg_.output_components);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      uint8_t* row = &image.samples[jpeg_.output_scanline * image.width * image.channels];
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
  }

  bool isCmyk() const { return jpeg_.out_color_space == JCS_CMYK; }
  bool isInverted() const { return jpeg_.saw_Adobe_marker != 0; }

 private:
  void configure(const ImageOptions& options) {
    if (options.loader == ImageLoader::TensorFlow) {
      jpeg_.dct_method = JDCT_IFAST;
      if (options.channels == 1 && !isCmyk()) jpeg_.out_color_space = JCS_GRAYSCALE;
    }
    const bool antialiases = options.loader == ImageLoader::Dl4cpp && options.interpolation == Interpolation::Bilinear;
    if (!antialiases || options.height <= 0 || options.width <= 0) return;
    // Twice the final size leaves the filter something to work with.
    const int64_t minSide = 2 * std::max(options.height, options.width);
    const int64_t side = std::min(jpeg_.image_height, jpeg_.image_width);
    while (jpeg_.scale_denom < 8 && side / (2 * jpeg_.scale_denom) >= minSide) jpeg_.scale_denom *= 2;
  }

  [[noreturn]] void refuse() const {
    if (jpeg_.input_scan_number > kMaxScans) {
      throw UnsupportedError(str("the JPEG image has more than ", kMaxScans, " scans, which is the limit."));
    }
    throw InputError(str("the JPEG image is damaged: ", message_.data(), "."));
  }

  [[noreturn]] static void fail(j_common_ptr jpeg) {
    auto* self = static_cast<Decoder*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, self->message_.data());
    std::longjmp(self->failure_, 1);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf failure_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

void cmykToRgb(Raster<uint8_t>& image, bool inverted) {
  const auto light = [&](int64_t i) { return inverted ? image.samples[i] : 255 - image.samples[i]; };
  for (int64_t pixel = 0; pixel < image.height * image.width; ++pixel) {
    const int notBlack = light(4 * pixel + 3);
    for (int64_t c = 0; c < 3; ++c) image.samples[3 * pixel + c] = (light(4 * pixel + c) * notBlack + 127) / 255;
  }
  image.channels = 3;
  image.samples.resize(image.height * image.width * 3);
}

}  // namespace

ImageHeader jpegHeader(std::string_view bytes) {
  ImageHeader header;
  Decoder().readHeader(bytes, header);
  return header;
}

DecodedImage decodeJpeg(std::string_view bytes, const ImageOptions& options) {
  ImageHeader header;
  Raster<uint8_t> image;
  Decoder decoder;
  decoder.readHeader(bytes, header);
  decoder.readPixels(options, image);
  if (decoder.isCmyk()) cmykToRgb(image, decoder.isInverted());
  return {std::move(header), std::move(image)};
}

}  // namespace dl4cpp::data
