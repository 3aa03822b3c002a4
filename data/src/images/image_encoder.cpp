#include "images/image_encoder.h"

#include <atomic>

#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/nd/internal/parallel_for.h"
#include "images/decode.h"

namespace dl4cpp::data {

ImageList::ImageList(std::vector<std::filesystem::path> files) {
  for (const std::filesystem::path& file : files) origins.push_back({file.string()});
  decode = [files = std::move(files)](int64_t i, const ImageOptions& options) { return readImage(files[i], options); };
}

ImageList::ImageList(const Images& images) : inMemory(true) {
  if (images.empty()) throw InputError({kInMemory}, "there are no images.");
  for (int64_t i = 0; i < std::ssize(images); ++i) origins.push_back({kInMemory, i + 1});
  decode = [&images](int64_t i, const ImageOptions& options) {
    const Image& image = images[i];
    if (image.pixels.defined() != image.encoded.empty())
      throw InputError("an image needs either `pixels` or `encoded`.");
    return image.pixels.defined() ? pixelsOf(image.pixels, image.layout, options) : decodeImage(image.encoded, options);
  };
}

Pixels ImageList::read(int64_t image, const ImageOptions& options) const {
  return amendingErrors([&](Error& error) { error.locate(place(image)); }, [&] { return decode(image, options); });
}

ImageOptions decodingOf(const ImageSignature& image) {
  const bool fractions = image.whiteLevel || image.loader == ImageLoader::TensorFlow;
  return {.dtype = fractions ? nd::DataType::Float32 : nd::DataType::UInt8,
          .loader = image.loader.value_or(ImageLoader::Dl4cpp),
          .interpolation = image.interpolation.value_or(Interpolation::Bilinear),
          .whiteLevel = image.whiteLevel,
          .cropFraction = image.cropFraction};
}

ImageEncoder::ImageEncoder(const nd::Shape& shape, std::shared_ptr<const CompiledSignature> compiled, size_t input)
    : options_(decodingOf(compiled->input(input).image)),
      compiled_(std::move(compiled)),
      input_(input),
      bgr_(shape[0] >= 3 && compiled_->channelOrder(input) == ChannelOrder::Bgr) {
  options_.channels = shape[0];
  options_.height = shape[1];
  options_.width = shape[2];
}

template <class Sample>
void ImageEncoder::write(Pixels image, Sample* planes) const {
  ImageOptions options = options_;
  if (const nd::Shape own = shapeOf(image);
      own[1] != options.height || own[2] != options.width || options.cropFraction) {
    options.resize = compiled_->resize(input_);
  }
  const auto separate = [this, planes](const auto& own) {
    const int64_t channels = own.channels;
    const int64_t pixels = own.height * own.width;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const auto* from = own.samples.data() + (bgr_ && channel < 3 ? 2 - channel : channel);
      Sample* to = planes + channel * pixels;
      for (int64_t pixel = 0; pixel < pixels; ++pixel) to[pixel] = static_cast<Sample>(from[pixel * channels]);
    }
  };
  std::visit(separate, converted(std::move(image), options));
}

nd::Tensor ImageEncoder::encode(const ImageList& images, std::span<const int64_t> chosen) const {
  const int64_t count = std::ssize(chosen);
  const nd::Tensor batch = nd::empty({count, options_.channels, options_.height, options_.width}, options_.dtype);
  std::vector<std::exception_ptr> errors(count);
  std::atomic<int64_t> failed = count;
  const auto fill = [&](auto* planes) {
    nd::parallelForEach(count, [&](int64_t i) {
      if (i > failed) return;
      try {
        write(images.read(chosen[i], options_), planes + i * samplesEach());
      } catch (...) {
        errors[i] = std::current_exception();
        failed = i;
      }
    });
  };
  options_.dtype == nd::DataType::UInt8 ? fill(batch.data<uint8_t>()) : fill(batch.data<float>());
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return batch;
}

}  // namespace dl4cpp::data
