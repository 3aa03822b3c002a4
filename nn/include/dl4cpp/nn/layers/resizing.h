#pragma once

#include <concepts>

#include "dl4cpp/nn/layer.h"

// Layers that change the extent of a sequence, an image or a volume, and have no parameters.
namespace dl4cpp::nn {

enum class Interpolation : uint8_t {
  Nearest,
  Bilinear,  ///< Between the centres of the pixels, with the border repeated.
};
std::vector<std::string> enumNames(Interpolation);

namespace detail {

class UpsamplingLayer : public Layer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 protected:
  size_t rank_ = 0;
  nd::Shape size_{2};
  Interpolation interpolation_ = Interpolation::Nearest;
};

/// Adds a border or removes one.
class BorderLayer : public Layer {
 public:
  BorderLayer(size_t rank, bool crops, nd::Shape sizes) : rank_(rank), crops_(crops), sizes_(std::move(sizes)) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  const char* key() const { return crops_ ? "cropping" : "padding"; }

  size_t rank_;
  bool crops_;
  nd::Shape sizes_;
};

}  // namespace detail

/// Enlarges each axis by a whole factor, which is 2 by default.
template <size_t Rank>
class Upsampling : public LayerOf<Upsampling<Rank>, detail::UpsamplingLayer> {
 public:
  Upsampling() { this->rank_ = Rank; }

  /// Takes one factor for all axes, or one for each.
  Upsampling& size(nd::Shape factors) { return this->set(this->size_, std::move(factors)); }
  Upsampling& size(std::integral auto... factors) { return size({static_cast<int64_t>(factors)...}); }
  Upsampling& interpolation(Interpolation method)
    requires(Rank == 2)
  {
    return this->set(this->interpolation_, method);
  }
};
using Upsampling1D = Upsampling<1>;
using Upsampling2D = Upsampling<2>;
using Upsampling3D = Upsampling<3>;

/// Resamples an image of any size to a fixed one, bilinearly by default and without antialiasing.
class Resize2D : public LayerOf<Resize2D> {
 public:
  Resize2D() = default;
  Resize2D(int64_t height, int64_t width) : size_{height, width} {}

  Resize2D& interpolation(Interpolation method) { return set(interpolation_, method); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Shape size_;
  Interpolation interpolation_ = Interpolation::Bilinear;
};

/// Takes one size for all sides, one for each axis, or two for each axis: `ZeroPadding2D(top, bottom, left, right)`.
template <size_t Rank>
class ZeroPadding : public LayerOf<ZeroPadding<Rank>, detail::BorderLayer> {
 public:
  explicit ZeroPadding(nd::Shape sizes) : ZeroPadding::LayerOf(Rank, /*crops=*/false, std::move(sizes)) {}
  explicit ZeroPadding(std::integral auto... sizes) : ZeroPadding(nd::Shape{static_cast<int64_t>(sizes)...}) {}
};
using ZeroPadding1D = ZeroPadding<1>;
using ZeroPadding2D = ZeroPadding<2>;
using ZeroPadding3D = ZeroPadding<3>;

/// Takes its sizes as `ZeroPadding` does.
template <size_t Rank>
class Cropping : public LayerOf<Cropping<Rank>, detail::BorderLayer> {
 public:
  explicit Cropping(nd::Shape sizes) : Cropping::LayerOf(Rank, /*crops=*/true, std::move(sizes)) {}
  explicit Cropping(std::integral auto... sizes) : Cropping(nd::Shape{static_cast<int64_t>(sizes)...}) {}
};
using Cropping1D = Cropping<1>;
using Cropping2D = Cropping<2>;
using Cropping3D = Cropping<3>;

/// Turns each square block of an image into one pixel. Channel c at (i, j) in the block becomes channel
/// (i * blockSize + j) * channels + c.
class SpaceToDepth : public LayerOf<SpaceToDepth> {
 public:
  SpaceToDepth() = default;
  explicit SpaceToDepth(int64_t blockSize) : blockSize_(blockSize) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t blockSize_ = 2;
};

/// Pads an image, and makes an example of each place within its blocks: [B, C, H, W] becomes
/// [rows columns B, C, H / rows, W / columns].
class SpaceToBatch : public LayerOf<SpaceToBatch> {
 public:
  SpaceToBatch& blocks(int64_t rows, int64_t columns) { return set(blocks_, std::array{rows, columns}); }
  /// Sets the zeros at the top, the bottom, the left and the right.
  SpaceToBatch& padding(std::array<int64_t, 4> sides) { return set(padding_, sides); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Shape blocksIn(const nd::Shape& extent) const;

  std::array<int64_t, 2> blocks_{2, 2};
  std::array<int64_t, 4> padding_{};
};

}  // namespace dl4cpp::nn
