#include "dl4cpp/nn/layers/resizing.h"

#include <algorithm>

#include "layers/spatial/geometry.h"
#include "network/layer_error.h"

namespace dl4cpp::nn {
namespace {

template <template <size_t> class Resizing>
bool addRanks(const char* name, const char* description) {
  return Layer::registry().add<Resizing<1>>(str(name, "1d"), description) &&
         Layer::registry().add<Resizing<2>>(str(name, "2d"), description) &&
         Layer::registry().add<Resizing<3>>(str(name, "3d"), description);
}

const bool kHasResizing =
    addRanks<Upsampling>("upsampling", "Enlarges each axis by a whole factor.") &&
    Layer::registry().add<Resize2D>("resize2d", "Resamples an image to a fixed size, without antialiasing.") &&
    addRanks<ZeroPadding>("zero_padding", "Adds a border of zeros.") &&
    addRanks<Cropping>("cropping", "Removes a border.") &&
    Layer::registry().add<SpaceToBatch>("space_to_batch",
                                        "Makes an example of each place within the blocks of an image.") &&
    Layer::registry().add<SpaceToDepth>("space_to_depth",
                                        "Turns each square block of an image into one pixel. Channel c at (i, j) in "
                                        "the block becomes channel (i × block_size + j) × channels + c.");

int64_t scaled(int64_t size, int64_t factor) { return size == kUnknown ? kUnknown : nd::elementCount({size, factor}); }

/// Gives `x` with `count` values along `axis`. Old and new pixels cover the same length, and each stands at its centre.
nd::Tensor resample(const nd::Tensor& x, int64_t axis, int64_t count, Interpolation method) {
  const int64_t size = x.dim(axis);
  if (count == size) return x;
  if (method == Interpolation::Nearest && count % size == 0) return nd::repeat(x, count / size, axis);

  std::vector<int64_t> nearest;
  std::vector<int64_t> below;
  std::vector<int64_t> above;
  std::vector<double> shares;
  for (int64_t i = 0; i < count; ++i) {
    const double centre = (i + 0.5) * size / count;
    const double place = std::max(centre - 0.5, 0.0);
    nearest.push_back(static_cast<int64_t>(centre));
    below.push_back(static_cast<int64_t>(place));
    above.push_back(std::min(below.back() + 1, size - 1));
    shares.push_back(place - below.back());
  }
  if (method == Interpolation::Nearest) return nd::gather(x, nd::array(nearest), axis);
  nd::Shape along(x.rank() - axis, 1);
  along[0] = count;
  const nd::Tensor share = nd::array(shares, along).castTo(x.dtype());
  return nd::gather(x, nd::array(below), axis) * (1 - share) + nd::gather(x, nd::array(above), axis) * share;
}

/// Gives the extent with the border `sides` added or cropped.
nd::Shape withBorder(const Extent& input, const nd::Shape& sides, bool crops) {
  nd::Shape sizes = input.sizes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == kUnknown) continue;
    sizes[i] += (crops ? -1 : 1) * (sides[2 * i] + sides[2 * i + 1]);
    if (sizes[i] < 1) throw KeyError("cropping", str("cropping ", sides, " leaves nothing of its input, ", input, '.'));
  }
  return sizes;
}

/// Gives the number of blocks along each axis.
nd::Shape blocksOf(const Extent& input, int64_t blockSize) {
  nd::Shape blocks = input.sizes;
  for (int64_t& size : blocks) {
    if (size == kUnknown) continue;
    if (size % blockSize != 0) {
      throw KeyError("block_size",
                     str("block_size ", blockSize, " does not divide its input, ", input, ". Pad or crop it first."));
    }
    size /= blockSize;
  }
  return blocks;
}

}  // namespace

std::vector<std::string> enumNames(Interpolation /*method*/) { return {"nearest", "bilinear"}; }

namespace detail {

void UpsamplingLayer::fields(Fields& f) {
  f("size", size_, "The factor: one for all axes, or one for each.").atLeast(1).atMost(kMaxSize);
  if (rank_ == 2) f("interpolation", interpolation_, "Bilinear blends between the centres of the pixels.");
}

InputType UpsamplingLayer::setUp(Setup& setup) {
  const InputType input = spatialInput(setup, rank_);
  fillAxes(setup, "size", size_, rank_);
  nd::Shape extent(rank_);
  std::ranges::transform(input.extent, size_, extent.begin(), scaled);
  return {input.size, extent};
}

nd::Tensor UpsamplingLayer::forward(Pass& pass) const {
  if (rank_ == 1 && pass.mask().defined()) pass.setMask(nd::repeat(pass.mask(), size_[0], 1));
  nd::Tensor x = applyMask(pass.input(), pass.mask());
  for (int64_t axis = x.rank() - 1; axis >= 2; --axis) {
    x = resample(x, axis, scaled(x.dim(axis), size_[axis - 2]), interpolation_);
  }
  return x;
}

void BorderLayer::fields(Fields& f) {
  f(key(), sizes_, "For all sides, for each axis, or before and after each axis.")
      .required()
      .atLeast(0)
      .atMost(kMaxSize);
}

InputType BorderLayer::setUp(Setup& setup) {
  const InputType input = spatialInput(setup, rank_);
  fillSides(setup, key(), sizes_, rank_);
  return {input.size, withBorder(Extent::of(setup, input), sizes_, crops_)};
}

nd::Tensor BorderLayer::forward(Pass& pass) const {
  nd::Tensor x = applyMask(pass.input(), pass.mask());
  const nd::Shape extent = withBorder(Extent::of(x), sizes_, crops_);
  nd::Tensor mask = pass.mask();
  if (rank_ == 1 && mask.defined()) mask = resizedMask(mask, extent[0] - x.dim(2));
  pass.setMask(mask);

  nd::Sliding sides = slidingWithSides(sizes_);
  if (!crops_) {
    sides.padBefore.insert(sides.padBefore.begin(), 2, 0);
    sides.padAfter.insert(sides.padAfter.begin(), 2, 0);
    return nd::pad(x, sides.padBefore, sides.padAfter);
  }
  for (size_t i = 0; i < rank_; ++i) x = x.slice(i + 2, sides.padBefore[i], sides.padBefore[i] + extent[i]);
  return applyMask(x, mask);
}

}  // namespace detail

void Resize2D::fields(Fields& f) {
  f("size", size_, "The height and width of the output.").required().atLeast(1).atMost(kMaxSize);
  f("interpolation", interpolation_, "Bilinear blends between the centres of the pixels.");
}

InputType Resize2D::setUp(Setup& setup) {
  fillAxes(setup, "size", size_, 2);
  return {spatialInput(setup, 2).size, size_};
}

nd::Tensor Resize2D::forward(Pass& pass) const {
  return resample(resample(pass.input(), 3, size_[1], interpolation_), 2, size_[0], interpolation_);
}

void SpaceToDepth::fields(Fields& f) {
  f("block_size", blockSize_, "The side of a block.").atLeast(1).atMost(kMaxSize);
}

InputType SpaceToDepth::setUp(Setup& setup) {
  const InputType input = spatialInput(setup, 2);
  return {scaled(input.size, blockSize_ * blockSize_), blocksOf(Extent::of(setup, input), blockSize_)};
}

nd::Tensor SpaceToDepth::forward(Pass& pass) const {
  const nd::Tensor& x = pass.input();
  const nd::Shape blocks = blocksOf(Extent::of(x), blockSize_);
  return x.reshape({x.dim(0), x.dim(1), blocks[0], blockSize_, blocks[1], blockSize_})
      .permute({0, 3, 5, 1, 2, 4})
      .reshape({x.dim(0), -1, blocks[0], blocks[1]});
}

void SpaceToBatch::fields(Fields& f) {
  f("blocks", blocks_, "The height and the width of a block.").atLeast(1).atMost(kMaxSize);
  f("padding", padding_, "Zeros at the top, the bottom, the left and the right.").atLeast(0).atMost(kMaxSize);
}

nd::Shape SpaceToBatch::blocksIn(const nd::Shape& extent) const {
  nd::Shape counts;
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t padded = extent[axis] + padding_[2 * axis] + padding_[2 * axis + 1];
    if (extent[axis] != kUnknown && padded % blocks_[axis] != 0) {
      throw InputError(
          str("with its padding, an image of ", sizesText(extent), " does not divide into blocks of ", blocks_, '.'));
    }
    counts.push_back(extent[axis] == kUnknown ? kUnknown : padded / blocks_[axis]);
  }
  return counts;
}

InputType SpaceToBatch::setUp(Setup& setup) {
  const InputType input = spatialInput(setup, 2);
  return {input.size, blocksIn(input.extent)};
}

nd::Tensor SpaceToBatch::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const nd::Shape counts = blocksIn(Extent::of(x).sizes);
  if (pass.mask().defined()) pass.setMask(nd::tile(pass.mask(), {blocks_[0] * blocks_[1], 1}));
  return nd::pad(x, {0, 0, padding_[0], padding_[2]}, {0, 0, padding_[1], padding_[3]})
      .reshape({x.dim(0), x.dim(1), counts[0], blocks_[0], counts[1], blocks_[1]})
      .permute({3, 5, 0, 1, 2, 4})
      .reshape({-1, x.dim(1), counts[0], counts[1]});
}

}  // namespace dl4cpp::nn
