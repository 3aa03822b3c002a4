// These ops move elements without looking at them.
#include <algorithm>

#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

/// Where both shapes have a zero, an open size follows from the sizes that are not zero.
Tensor reshape(In c) {
  Shape shape = c.integersAt(1);
  if (std::ranges::count(shape, -1) == 1 && std::ranges::count(shape, 0) > 0) {
    const auto others = [](Shape sizes) {
      std::erase_if(sizes, [](int64_t size) { return size == 0 || size == -1; });
      return elementCount(sizes);
    };
    std::ranges::replace(shape, -1, others(c[0].shape()) / others(shape));
  }
  return c[0].reshape(shape);
}

Tensor slice(In c) {
  Tensor x = c[0];
  const Shape starts = c.integersAt(1);
  const Shape sizes = c.integersAt(2);
  require(std::ssize(starts) == x.rank() && sizes.size() == starts.size(), "starts ", starts, " and sizes ", sizes,
          " must each have ", x.rank(), " values, one for each axis of shape ", x.shape());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t room = x.dim(axis) - std::max<int64_t>(starts[axis], 0);
    const int64_t size = sizes[axis] == -1 ? room : sizes[axis];
    require(starts[axis] >= 0 && size >= 0 && size <= room, "a slice of size ", sizes[axis], " from ", starts[axis],
            " does not lie within the ", x.dim(axis), " elements on axis ", axis, " of shape ", c[0].shape());
    if (size < x.dim(axis)) x = x.slice(axis, starts[axis], starts[axis] + size);
  }
  return x;
}

/// Applies Python's subscripts. Bit i of each mask says what subscript i is: `...`, `None`, a single index, or open at
/// an end.
Tensor stridedSlice(In c, Tensor x) {
  const Shape starts = c.integersAt(1);
  const Shape stops = c.integersAt(2);
  const Shape steps = c.integersAt(3);
  const int64_t count = std::ssize(starts);
  require(count <= kMaxRank && std::ssize(stops) == count && std::ssize(steps) == count, "starts ", starts, ", stops ",
          stops, " and steps ", steps, " must be equally many");
  const auto has = [&](std::string_view mask, int64_t i) { return (c.integer(mask, 0) >> i & 1) != 0; };
  int64_t axis = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (has("ellipsis_mask", i)) {
      int64_t end = x.rank();
      for (int64_t later = i + 1; later < count; ++later) end -= has("new_axis_mask", later) ? 0 : 1;
      require(end >= axis, "shape ", c[0].shape(), " has too few axes for ", count, " subscripts");
      axis = end;
    } else if (has("new_axis_mask", i)) {
      x = x.expandDims(axis++);
    } else if (has("shrink_axis_mask", i)) {
      x = x.select(axis, starts[i]);
    } else {
      const int64_t start = !has("begin_mask", i) ? starts[i] : steps[i] > 0 ? 0 : -1;
      x = x.slice(axis++, start, has("end_mask", i) ? kEnd : std::min(stops[i], kEnd - 1), steps[i]);
    }
  }
  return x;
}

Tensor updateSlice(In c) {
  const Tensor places = stridedSlice(c, positions(c[0].size()).reshape(c[0].shape()));
  return scatter(c[0].reshape({c[0].size()}), places, c[4]).reshape(c[0].shape());
}

/// Returns the two columns of an input that has a row for each of `rank` axes.
std::pair<Shape, Shape> amountsAt(In c, size_t index, int64_t rank) {
  const Shape amounts = c.integersAt(index);
  require(std::ssize(amounts) == 2 * rank, "input ", index, " must have shape ", Shape{rank, 2}, ", not ",
          c[index].shape());
  std::pair<Shape, Shape> columns;
  for (size_t i = 0; i < amounts.size(); ++i) (i % 2 == 0 ? columns.first : columns.second).push_back(amounts[i]);
  return columns;
}

Tensor padded(In c, PadMode mode, const Operand& value = 0) {
  const auto [before, after] = amountsAt(c, 1, c[0].rank());
  return pad(c[0], before, after, mode, value);
}

Tensor mirrorPad(In c) {
  return padded(c, c.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT" ? PadMode::Reflect : PadMode::Symmetric);
}

Tensors unpack(In c) {
  const int64_t axis = c.integer("axis", 0);
  require(c[0].dim(axis) == c.attributes.integer("num"), "axis ", axis, " of shape ", c[0].shape(),
          " does not have size ", c.attributes.integer("num"));
  return unstack(c[0], axis);
}

Tensor reversed(const Tensor& x, const Axes& axes) { return axes.empty() ? x : reverse(x, axes); }

Tensor reverseSequence(In c) {
  const int64_t batchAxis = checkedAxis(c.integer("batch_dim", 0), c[0].rank());
  const int64_t timeAxis = checkedAxis(c.attributes.integer("seq_dim"), c[0].rank());
  Shape shape(c[0].rank(), 1);
  shape[batchAxis] = c[0].dim(batchAxis);
  const Tensor lengths = c[1].reshape(shape);
  std::ranges::fill(shape, 1);
  shape[timeAxis] = c[0].dim(timeAxis);
  const Tensor steps = positions(shape[timeAxis]).reshape(shape);
  const Tensor sources = where(less(steps, lengths), lengths - 1 - steps, steps);
  return gatherElements(c[0], sources.broadcastTo(c[0].shape()), timeAxis);
}

Tensor roll(In c) {
  Tensor x = c[0];
  const Shape shifts = c.integersAt(1);
  const Axes axes = c.integersAt(2);
  require(shifts.size() == axes.size(), "shifts ", shifts, " and axes ", axes, " must be equally many");
  for (size_t i = 0; i < axes.size() && x.size() > 0; ++i) {
    const int64_t cut = -(shifts[i] % x.dim(axes[i]));
    if (cut != 0) x = concat({x.slice(axes[i], cut), x.slice(axes[i], 0, cut)}, axes[i]);
  }
  return x;
}

/// Splits each axis after the first by its block, and moves the places within a block in front of the batch.
Tensor spaceToBatch(In c) {
  const Shape blocks = c.integersAt(1);
  const int64_t count = std::ssize(blocks);
  const auto [before, after] = amountsAt(c, 2, count);
  const Shape rest = sizesOf(c[0], count + 1);
  const auto forAllAxes = [&](const Shape& amounts) { return joined(joined({0}, amounts), Shape(rest.size(), 0)); };
  Tensor x = pad(c[0], forAllAxes(before), forAllAxes(after));
  Shape split{x.dim(0)};
  Shape result{elementCount(joined({x.dim(0)}, blocks))};
  for (int64_t i = 0; i < count; ++i) {
    require(blocks[i] > 0 && x.dim(i + 1) % blocks[i] == 0, "axis ", i + 1, " of the padded shape ", x.shape(),
            " must be a multiple of its block size, ", blocks[i]);
    result.push_back(x.dim(i + 1) / blocks[i]);
    split.insert(split.end(), {result.back(), blocks[i]});
  }
  x = x.reshape(joined(split, rest));
  for (int64_t i = 0; i < count; ++i) x = x.moveAxis(2 * i + 2, i);
  return x.reshape(joined(result, rest));
}

Tensor batchToSpace(In c) {
  const Shape blocks = c.integersAt(1);
  const int64_t count = std::ssize(blocks);
  const auto [before, after] = amountsAt(c, 2, count);
  const int64_t cells = elementCount(blocks);
  require(cells > 0 && c[0].dim(0) % cells == 0, "blocks ", blocks, " do not divide a batch of ", c[0].dim(0));
  require(count < c[0].rank(), "shape ", c[0].shape(), " has too few axes for blocks ", blocks);
  Shape shape = joined({c[0].dim(0) / cells}, sizesOf(c[0], 1));
  Tensor x = c[0].reshape(joined(blocks, shape));
  for (int64_t i = count - 1; i >= 0; --i) {
    x = x.moveAxis(i, 2 * i + 2);
    shape[i + 1] *= blocks[i];
  }
  x = x.reshape(shape);
  for (int64_t i = 0; i < count; ++i) {
    require(before[i] >= 0 && after[i] >= 0 && before[i] <= shape[i + 1] - after[i], "cannot crop ", before, " and ",
            after, " from shape ", shape);
    x = x.slice(i + 1, before[i], shape[i + 1] - after[i]);
  }
  return x;
}

template <bool kToDepth>
Tensor tradeDepth(In c) {
  const int64_t block = c.attributes.integer("block_size");
  require(block > 0 && block < 1 << 20, "the block size is ", block);
  const bool isFirst = isChannelsFirst(c);
  const Tensor x = isFirst ? withRank(c[0], 4).moveAxis(1, -1) : withRank(c[0], 4);
  const int64_t rows = kToDepth ? x.dim(1) / block : x.dim(1);
  const int64_t columns = kToDepth ? x.dim(2) / block : x.dim(2);
  const int64_t depth = kToDepth ? x.dim(3) : x.dim(3) / (block * block);
  const Tensor y = kToDepth ? x.reshape({x.dim(0), rows, block, columns, block, depth})
                                  .transpose(2, 3)
                                  .reshape({x.dim(0), rows, columns, block * block * depth})
                            : x.reshape({x.dim(0), rows, columns, block, block, depth})
                                  .transpose(2, 3)
                                  .reshape({x.dim(0), rows * block, columns * block, depth});
  return isFirst ? y.moveAxis(-1, 1) : y;
}

}  // namespace

Mappers rearrangeMappers() {
  return {
      {"BroadcastTo", 2, [](In c) { return c[0].broadcastTo(c.integersAt(1)); }},
      {"ConjugateTranspose", 2, [](In c) { return c[0].permute(c.integersAt(1)); }},
      {"ExpandDims", 2, [](In c) { return c[0].expandDims(c.integerAt(1)); }},
      {"Reshape", 2, kUse<reshape>},
      {"Squeeze", 1, [](In c) { return c[0].squeeze(c.integers("squeeze_dims")); }},
      {"Transpose", 2, [](In c) { return c[0].permute(c.integersAt(1)); }},

      {"Concat", kAnyInputs, [](In c) { return concat(c.from(1), c.integerAt(0)); }},
      {"ConcatV2", kAnyInputs, [](In c) { return concat(c.from(0, 1), c.integerAt(c.inputs.size() - 1)); }},
      {"Pack", kAnyInputs, [](In c) { return stack(c.inputs, c.integer("axis", 0)); }},
      {"ParallelConcat", kAnyInputs, [](In c) { return concat(c.inputs, 0); }},
      {"Split", 2, [](In c) { return split(c[1], c.attributes.integer("num_split"), c.integerAt(0)); }, "*num_split"},
      {"SplitV", 3, [](In c) { return splitSizes(c[0], c.integersAt(1), c.integerAt(2)); }, "*num_split"},
      {"Unpack", 1, kUse<unpack>, "*num"},

      {"Slice", 3, kUse<slice>},
      {"StridedSlice", 4, [](In c) { return stridedSlice(c, c[0]); }},
      {"TensorStridedSliceUpdate", 5, kUse<updateSlice>},

      {"MirrorPad", 2, kUse<mirrorPad>},
      {"Pad", 2, [](In c) { return padded(c, PadMode::Constant); }},
      {"PadV2", 3, [](In c) { return padded(c, PadMode::Constant, c[2]); }},
      {"ReverseSequence", 2, kUse<reverseSequence>},
      {"ReverseV2", 2, [](In c) { return reversed(c[0], c.integersAt(1)); }},
      {"Roll", 3, kUse<roll>},
      {"Tile", 2, [](In c) { return tile(c[0], c.integersAt(1)); }},

      {"BatchToSpaceND", 3, kUse<batchToSpace>},
      {"DepthToSpace", 1, kUse<tradeDepth<false>>},
      {"SpaceToBatchND", 3, kUse<spaceToBatch>},
      {"SpaceToDepth", 1, kUse<tradeDepth<true>>},
  };
}

}  // namespace dl4cpp::interop::tensorflow
