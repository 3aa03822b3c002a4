#pragma once

#include <functional>
#include <span>

#include "images/pixels.h"
#include "signature/compiled.h"

namespace dl4cpp::data {

/// Images in files or in memory.
struct ImageList {
  explicit ImageList(std::vector<std::filesystem::path> files);
  /// The images must outlive the list.
  explicit ImageList(const Images& images);

  static constexpr const char* kInMemory = "<images>";

  int64_t size() const { return std::ssize(origins); }
  Place place(int64_t image) const { return {origins[image].file, origins[image].line}; }
  /// Returns the image with the channels and the size that it was decoded to. Errors name it.
  Pixels read(int64_t image, const ImageOptions& options) const;

  std::vector<Provenance> origins;
  /// This decodes an image, and may shrink it towards the size in the options.
  std::function<Pixels(int64_t, const ImageOptions&)> decode;
  bool inMemory = false;
};

/// Returns how a signature has images decoded and resampled, without their size and what is done about its proportions.
ImageOptions decodingOf(const ImageSignature& image);

/// Gives images the size, the channels and the order of colours that a signature says.
class ImageEncoder {
 public:
  /// `shape` is [channels, height, width].
  ImageEncoder(const nd::Shape& shape, std::shared_ptr<const CompiledSignature> compiled, size_t input = 0);

  int64_t bytesEach() const { return samplesEach() * nd::sizeOf(options_.dtype); }

  /// Decodes on all cores, into bytes or floats. Of several errors, that of the first image is thrown.
  nd::Tensor encode(const ImageList& images, std::span<const int64_t> chosen) const;

 private:
  int64_t samplesEach() const { return options_.channels * options_.height * options_.width; }
  template <class Sample>
  void write(Pixels image, Sample* planes) const;

  ImageOptions options_;
  std::shared_ptr<const CompiledSignature> compiled_;
  size_t input_;
  bool bgr_;
};

}  // namespace dl4cpp::data
