#pragma once

#include "ops/neural/window.h"

namespace dl4cpp::nd::cpu {

/// One channels-last example with its padding written out, so that every window lies wholly inside it. All offsets are
/// in floats. Small enough to stay in cache, it spares the kernels any test for borders.
class PaddedImage {
 public:
  PaddedImage(const Window& window, int64_t channels);

  int64_t size() const { return size_; }
  int64_t unpaddedSize() const { return unpaddedSize_; }
  bool hasPadding() const { return size_ != unpaddedSize_; }

  /// Where the window at each position starts, and where each cell lies within a window; both in row-major order.
  const std::vector<int64_t>& positions() const { return positions_; }
  const std::vector<int64_t>& cells() const { return cells_; }

  /// Gives `padded` its padding, which `place` then leaves alone.
  void prepare(float* padded, float padding, int64_t examples = 1) const;

  /// The image with its padding: copied into a prepared `padded`, or itself if there is none.
  const float* place(const float* image, float* padded, int64_t examples = 1) const;

  /// As `place`, from images with twice the channels, whose neighbours are paired. See simd/bf16.h.
  const float* placeBf16Channels(const float* image, float* padded, int64_t examples) const;

  /// As `place`, but each two examples become one of pairs.
  const float* placeBf16Examples(const float* image, float* padded, int64_t examples) const;

  /// Has `fill(target)` write a padded image, and leaves the part inside the padding in `image`.
  template <class Fill>
  void produce(float* image, float* padded, Fill fill) const {
    fill(hasPadding() ? padded : image);
    if (hasPadding()) crop(padded, image);
  }

  /// Copies the part inside the padding.
  void crop(const float* padded, float* image) const;

 private:
  int64_t size_;
  int64_t unpaddedSize_;
  int64_t lineSize_;
  std::vector<int64_t> lines_;
  std::vector<int64_t> positions_;
  std::vector<int64_t> cells_;
};

/// Whether the attributes pad and do not crop.
bool hasPlainPadding(const Attributes& attributes);

}  // namespace dl4cpp::nd::cpu
