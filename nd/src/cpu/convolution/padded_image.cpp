#include "cpu/convolution/padded_image.h"

#include <algorithm>

#include "cpu/simd/bf16.h"
#include "cpu/simd/loops.h"
#include "tensor/walk.h"

namespace dl4cpp::nd::cpu {
namespace {

std::vector<int64_t> offsetsOf(const Layout& layout) {
  std::vector<int64_t> offsets(elementCount(layout.shape));
  for (int64_t i = 0; i < std::ssize(offsets); ++i) offsets[i] = layout.offset + offsetOf(layout, i);
  return offsets;
}

}  // namespace

PaddedImage::PaddedImage(const Window& window, int64_t channels)
    : unpaddedSize_(elementCount(window.each(&WindowAxis::size)) * channels),
      lineSize_(window.axes.back().size * channels) {
  Shape shape = window.each([](const WindowAxis& axis) { return axis.before + axis.size + axis.after; });
  shape.push_back(channels);
  size_ = elementCount(shape);
  const Strides strides = denseLayout(shape).strides;

  Layout inside{window.each(&WindowAxis::size)};
  Layout positions{window.each(&WindowAxis::positions)};
  Layout cells{window.each(&WindowAxis::kernel)};
  for (size_t i = 0; i < window.axes.size(); ++i) {
    inside.strides.push_back(strides[i]);
    inside.offset += strides[i] * window.axes[i].before;
    positions.strides.push_back(strides[i] * window.axes[i].stride);
    cells.strides.push_back(strides[i] * window.axes[i].dilation);
  }
  lines_ = offsetsOf(withoutAxis(inside, std::ssize(window.axes) - 1));
  positions_ = offsetsOf(positions);
  cells_ = offsetsOf(cells);
}

void PaddedImage::prepare(float* padded, float padding, int64_t examples) const {
  if (hasPadding()) simd::fill(padded, examples * size_, padding);
}

const float* PaddedImage::place(const float* image, float* padded, int64_t examples) const {
  if (!hasPadding()) return image;
  for (int64_t example = 0; example < examples; ++example) {
    for (const int64_t line : lines_) {
      std::copy_n(image, lineSize_, padded + example * size_ + line);
      image += lineSize_;
    }
  }
  return padded;
}

const float* PaddedImage::placeBf16Channels(const float* image, float* padded, int64_t examples) const {
  for (int64_t example = 0; example < examples; ++example) {
    for (const int64_t line : lines_) {
      simd::packBf16Columns(image, 0, 1, 2 * lineSize_, padded + example * size_ + line);
      image += 2 * lineSize_;
    }
  }
  return padded;
}

const float* PaddedImage::placeBf16Examples(const float* image, float* padded, int64_t examples) const {
  for (int64_t example = 0; example < examples; example += 2) {
    for (int64_t i = 0; i < std::ssize(lines_); ++i) {
      simd::packBf16Rows(image + example * unpaddedSize_ + i * lineSize_, unpaddedSize_,
                         std::min<int64_t>(examples - example, 2), lineSize_, padded + example / 2 * size_ + lines_[i]);
    }
  }
  return padded;
}

void PaddedImage::crop(const float* padded, float* image) const {
  for (size_t i = 0; i < lines_.size(); ++i) std::copy_n(padded + lines_[i], lineSize_, image + i * lineSize_);
}

bool hasPlainPadding(const Attributes& attributes) {
  const auto crops = [](int64_t padding) { return padding < 0; };
  return std::ranges::none_of(attributes.integers("pad_before"), crops) &&
         std::ranges::none_of(attributes.integers("pad_after"), crops);
}

}  // namespace dl4cpp::nd::cpu
