// These ops move elements without changing them.
#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

Tensor reshape(In c) {
  Shape shape = c.integersAt(1);
  for (int64_t axis = 0; axis < std::ssize(shape) && !c.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = c[0].dim(axis);
  }
  return c[0].reshape(shape);
}

Tensor flatten(In c) {
  const int64_t axis = c.attributes.integer("axis");
  return c[0].reshape({elementCount(sizesOf(c[0], 0, axis)), elementCount(sizesOf(c[0], axis))});
}

Tensor unsqueeze(In c) {
  const Axes given = integersOf(c, "axes", 1);
  Axes axes = checkedAxes(given, c[0].rank() + std::ssize(given));
  std::ranges::sort(axes);
  Shape shape = c[0].shape();
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return c[0].reshape(shape);
}

Tensor transposed(In c) {
  const Axes forward = allAxes(c[0].rank());
  return c[0].permute(c.integers("perm", {forward.rbegin(), forward.rend()}));
}

/// Without sizes the parts are equal, but for a smaller last one.
Tensors parts(In c) {
  const int64_t axis = c.attributes.integer("axis");
  const int64_t count = outputCount(c);
  Shape sizes = integersOf(c, "split", 1);
  for (int64_t size = c[0].dim(axis), each = (size + count - 1) / count; std::ssize(sizes) < count;
       size -= sizes.back())
    sizes.push_back(std::min(each, size));
  return splitSizes(c[0], sizes, axis);
}

Tensor sliced(In c) {
  const Shape starts = integersOf(c, "starts", 1);
  const Shape ends = integersOf(c, "ends", 2);
  Axes axes = integersOf(c, "axes", 3);
  if (axes.empty()) axes = allAxes(std::ssize(starts));
  const Shape steps = c.has(4) ? c.integersAt(4) : Shape(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "the starts, ends, axes and steps must be equally many");
  Tensor x = c[0];
  for (size_t i = 0; i < starts.size(); ++i) {
    // Going backward, a start before the first element still takes that.
    const int64_t size = x.dim(axes[i]);
    x = x.slice(axes[i], std::max(starts[i], -size), std::min(ends[i], size), steps[i]);
  }
  return x;
}

/// Returns the index that each position from -before to size + after reads.
Tensor paddedIndices(std::string_view mode, int64_t size, int64_t before, int64_t after) {
  require(size > 0, "an empty axis has no elements to pad with");
  const Tensor at = positions(before + size + after) - before;
  if (mode == "edge" || size == 1) return clip(at, 0, size - 1);
  if (mode == "wrap") return floorMod(at, size);
  return size - 1 - abs(floorMod(at, 2 * size - 2) - (size - 1));
}

Tensor padded(In c) {
  Tensor x = c[0];
  const Shape pads = integersOf(c, "pads", 1);
  const Axes axes = c.has(3) ? checkedAxes(c.integersAt(3), x.rank()) : allAxes(x.rank());
  require(pads.size() == 2 * axes.size(), "needs two amounts for each of ", axes.size(), " axes, not ", pads);
  const std::string_view mode = c.choice("mode", {"constant", "reflect", "edge", "wrap"});
  Shape before(x.rank());
  Shape after(x.rank());
  for (size_t i = 0; const int64_t axis : axes) {
    const int64_t front = pads[i];
    const int64_t back = pads[axes.size() + i++];
    require(std::min(front, back) >= -x.dim(axis) && std::max(front, back) < int64_t{1} << 40, "cannot pad by ", pads);
    // A negative amount crops.
    if (front < 0 || back < 0)
      x = x.slice(axis, std::max<int64_t>(-front, 0), x.dim(axis) + std::min<int64_t>(back, 0));
    before[axis] = std::max<int64_t>(front, 0);
    after[axis] = std::max<int64_t>(back, 0);
    if (mode != "constant" && (front > 0 || back > 0))
      x = gather(x, paddedIndices(mode, x.dim(axis), before[axis], after[axis]), axis);
  }
  if (mode != "constant") return x;
  return pad(x, before, after, PadMode::Constant, c.has(2) ? c[2].reshape({}) : scalar(c.real("value", 0), x.dtype()));
}

int64_t blockSizeOf(In c) {
  const int64_t size = c.attributes.integer("blocksize");
  require(size > 0 && size < 1 << 15, "the block size cannot be ", size);
  return size;
}

Tensor depthToSpace(In c) {
  const Tensor x = withRank(c[0], 4);
  const int64_t block = blockSizeOf(c);
  const int64_t channels = x.dim(1) / block / block;
  const Tensor cells =
      c.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? x.reshape({x.dim(0), block, block, channels, x.dim(2), x.dim(3)}).permute({0, 3, 4, 1, 5, 2})
          : x.reshape({x.dim(0), channels, block, block, x.dim(2), x.dim(3)}).permute({0, 1, 4, 2, 5, 3});
  return cells.reshape({x.dim(0), channels, x.dim(2) * block, x.dim(3) * block});
}

Tensor spaceToDepth(In c) {
  const Tensor x = withRank(c[0], 4);
  const int64_t block = blockSizeOf(c);
  const Tensor cells = x.reshape({x.dim(0), x.dim(1), x.dim(2) / block, block, x.dim(3) / block, block});
  return cells.permute({0, 3, 5, 1, 2, 4}).reshape({x.dim(0), x.dim(1) * block * block, cells.dim(2), cells.dim(4)});
}

Tensor triangle(In c) {
  const Tensor diagonal = positions(c[0].dim(-1)) - positions(c[0].dim(-2)).expandDims(1);
  const Tensor k = c.has(1) ? c[1].reshape({}) : zeros({}, DataType::Int64);
  return where(c.flag("upper") ? greaterEqual(diagonal, k) : lessEqual(diagonal, k), c[0], blank({}, c[0].dtype()));
}

Tensor reverseSequence(In c) {
  const Tensor& x = c[0];
  const int64_t time = c.attributes.integer("time_axis");
  const Tensor steps = alongAxis(positions(x.dim(time)), time, x.rank());
  const Tensor lengths = alongAxis(c[1], c.attributes.integer("batch_axis"), x.rank());
  return gatherElements(x, where(less(steps, lengths), lengths - 1 - steps, steps).broadcastTo(x.shape()), time);
}

}  // namespace

Mappers rearrangeMappers() {
  return {
      {"Concat", [](In c) { return concat(c.inputs, c.attributes.integer("axis")); }},
      {"DepthToSpace", kUse<depthToSpace>},
      {"Expand", [](In c) { return c[0].broadcastTo(broadcastShapes(c[0].shape(), c.integersAt(1))); }},
      {"Flatten", kUse<flatten>},
      {"Pad", kUse<padded>},
      {"Reshape", kUse<reshape>},
      {"ReverseSequence", kUse<reverseSequence>},
      {"Slice", kUse<sliced>},
      {"SpaceToDepth", kUse<spaceToDepth>},
      {"Split", kUse<parts>},
      {"Squeeze", [](In c) { return c[0].squeeze(integersOf(c, "axes", 1)); }},
      {"Tile", [](In c) { return tile(c[0], c.integersAt(1)); }},
      {"Transpose", kUse<transposed>},
      {"Trilu", kUse<triangle>},
      {"Unsqueeze", kUse<unsqueeze>},
  };
}

}  // namespace dl4cpp::interop::onnx
