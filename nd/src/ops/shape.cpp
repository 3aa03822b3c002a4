#include "dl4cpp/nd/ops/shape.h"

#include <algorithm>

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "ops/common.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

int64_t checkedSum(int64_t a, int64_t b) {
  int64_t total = 0;
  require(!__builtin_add_overflow(a, b, &total), "sizes ", a, " and ", b, " add up to more than 64 bits can count");
  return total;
}

/// Returns a slice of an array for use in kernels, which skips the checks and bookkeeping of an op.
Tensor narrowed(const Tensor& x, int64_t axis, int64_t start, int64_t size) {
  Layout layout = layoutOf(x);
  layout.shape[axis] = size;
  if (size > 0) layout.offset += start * layout.strides[axis];
  return viewOf(x, std::move(layout));
}

Tensors slices(const Tensor& x, const Shape& sizes, int64_t axis) {
  Tensors parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(x.slice(axis, start, start + size));
    start += size;
  }
  return parts;
}

const Op kConcat({
    .name = "concat",
    .inputs = -1,
    .promotion = Promotion::Common,
    .infer = [](const Tensors& parts, const Attributes& attributes) -> Specs {
      const int64_t axis = checkedAxis(attributes.integer("axis"), parts[0].rank());
      Shape shape = parts[0].shape();
      int64_t total = 0;
      for (const Tensor& part : parts) {
        if (part.rank() > axis) shape[axis] = part.dim(axis);
        require(part.shape() == shape, "shapes ", parts[0].shape(), " and ", part.shape(),
                " may differ only along axis ", axis, ", so part ", &part - parts.data(), " must have shape ", shape);
        total = checkedSum(total, shape[axis]);
      }
      shape[axis] = total;
      return {{parts[0].dtype(), shape}};
    },
    .kernel =
        [](const Tensors& parts, const Tensors& outputs, const Attributes& attributes) {
          const int64_t axis = checkedAxis(attributes.integer("axis"), parts[0].rank());
          int64_t start = 0;
          for (const Tensor& part : parts) {
            narrowed(outputs[0], axis, start, part.dim(axis)).assign(part);
            start += part.dim(axis);
          }
        },
    .strided = true,
    .gradient =
        [](const Backward& backward) {
          const int64_t axis = backward.attributes.integer("axis");
          Shape sizes;
          for (const Tensor& part : backward.inputs) sizes.push_back(part.dim(axis));
          return slices(backward.gradient(), sizes, axis);
        },
});

const Op kStack({
    .name = "stack",
    .inputs = -1,
    .expand = [](const Tensors& parts, const Attributes& attributes) -> Tensors {
      Tensors expanded;
      for (const Tensor& part : parts) {
        requireShape(str("part ", expanded.size()), part, parts[0].shape());
        expanded.push_back(part.expandDims(attributes.integer("axis")));
      }
      return {kConcat(expanded, attributes)};
    },
});

const Op kSplit({
    .name = "split",
    .outputs = -1,
    .expand =
        [](const Tensors& inputs, const Attributes& attributes) {
          const int64_t axis = attributes.integer("axis");
          const int64_t count = attributes.integer("outputs");
          const int64_t size = inputs[0].dim(axis);
          require(count > 0 && size % count == 0, "axis ", axis, " of shape ", inputs[0].shape(),
                  " does not divide into ", count, " equal parts");
          return slices(inputs[0], Shape(count, size / count), axis);
        },
});

const Op kSplitSizes({
    .name = "split_sizes",
    .outputs = -1,
    .expand =
        [](const Tensors& inputs, const Attributes& attributes) {
          const int64_t axis = attributes.integer("axis");
          Shape sizes = attributes.integers("sizes");
          const auto rest = std::ranges::find(sizes, -1);
          if (rest != sizes.end()) *rest = 0;
          int64_t total = 0;
          for (const int64_t size : sizes) {
            require(size >= 0, "sizes ", attributes.integers("sizes"), " must not be negative, but for one -1");
            total = checkedSum(total, size);
          }
          const int64_t left = inputs[0].dim(axis) - total;
          require(left == 0 || (left > 0 && rest != sizes.end()), "sizes ", attributes.integers("sizes"),
                  " do not add up to ", inputs[0].dim(axis), ", the size of axis ", axis, " of shape ",
                  inputs[0].shape());
          if (left > 0) *rest = left;
          return slices(inputs[0], sizes, axis);
        },
});

Shape paddedShape(const Tensor& x, const Attributes& attributes) {
  const Shape& before = attributes.integers("before");
  const Shape& after = attributes.integers("after");
  require(std::ssize(before) == x.rank() && std::ssize(after) == x.rank(), "padding ", before, " and ", after,
          " must have an amount for each axis of shape ", x.shape());
  Shape shape = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    require(before[axis] >= 0 && after[axis] >= 0, "padding ", before, " and ", after, " must not be negative");
    shape[axis] = checkedSum(shape[axis], checkedSum(before[axis], after[axis]));
  }
  return shape;
}

const Op kPadConstant({
    .name = "pad_constant",
    .inputs = 2,
    .infer = [](const Tensors& inputs, const Attributes& attributes) -> Specs {
      return {{inputs[0].dtype(), paddedShape(inputs[0], attributes)}};
    },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          Tensor inside = outputs[0];
          for (int64_t axis = 0; axis < inside.rank(); ++axis) {
            const int64_t before = attributes.integers("before")[axis];
            const int64_t after = attributes.integers("after")[axis];
            const int64_t size = inputs[0].dim(axis);
            if (before > 0) narrowed(inside, axis, 0, before).assign(inputs[1]);
            if (after > 0) narrowed(inside, axis, before + size, after).assign(inputs[1]);
            if (before + after > 0) inside = narrowed(inside, axis, before, size);
          }
          inside.assign(inputs[0]);
        },
    .strided = true,
    .gradient = [](const Backward& backward) -> Tensors {
      Tensor inside = backward.gradient();
      for (int64_t axis = 0; axis < inside.rank(); ++axis) {
        const int64_t before = backward.attributes.integers("before")[axis];
        inside = inside.slice(axis, before, before + backward.input().dim(axis));
      }
      return {inside, backward.wanted[1] ? sum(backward.gradient()) - sum(inside) : Tensor()};
    },
});

const Op kPad({
    .name = "pad",
    .inputs = 2,
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      Tensor x = inputs[0];
      const PadMode mode = choiceUpTo(attributes, "mode", PadMode::Symmetric);
      if (mode == PadMode::Constant) return {kPadConstant({x, fillValue(inputs[1], x.dtype())}, attributes)};
      if (paddedShape(x, attributes) == x.shape()) return {x.dup()};
      const int64_t edge = mode == PadMode::Reflect ? 1 : 0;
      for (int64_t axis = 0; axis < x.rank(); ++axis) {
        const int64_t before = attributes.integers("before")[axis];
        const int64_t after = attributes.integers("after")[axis];
        const int64_t maxPadding = x.dim(axis) - edge;
        if (before + after == 0) continue;
        require(std::max(before, after) <= maxPadding, "axis ", axis, " of shape ", inputs[0].shape(),
                " is too short to mirror ", std::max(before, after), " elements. It needs a size of ",
                std::max(before, after) + edge);
        const Tensor mirror = reverse(x, {axis});
        x = concat({mirror.slice(axis, maxPadding - before, maxPadding), x, mirror.slice(axis, edge, edge + after)},
                   axis);
      }
      return {x};
    },
});

/// Copies `counts[i]` times along axis i: the whole axis each time, or each element in a row.
Tensor repeated(const Tensor& x, const Shape& counts, bool wholeAxis) {
  Shape source;
  Shape spread;
  Shape result;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.dim(axis);
    const int64_t count = counts[axis];
    require(count >= 0, "cannot make ", count, " copies");
    source.push_back(size);
    spread.push_back(size);
    result.push_back(elementCount({size, count}));
    if (count == 1) continue;
    source.insert(source.end() - (wholeAxis ? 1 : 0), 1);
    spread.insert(spread.end() - (wholeAxis ? 1 : 0), count);
  }
  return x.reshape(source).broadcastTo(spread).dup().reshape(result);
}

const Op kTile({
    .name = "tile",
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const Shape& repeats = attributes.integers("repeats");
      require(std::ssize(repeats) == inputs[0].rank(), "repeats ", repeats,
              " must have a count for each axis of shape ", inputs[0].shape());
      return {repeated(inputs[0], repeats, true)};
    },
});

const Op kRepeat({
    .name = "repeat",
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      Shape counts(inputs[0].rank(), 1);
      counts[checkedAxis(attributes.integer("axis"), inputs[0].rank())] = attributes.integer("count");
      return {repeated(inputs[0], counts, false)};
    },
});

const Op kReverse({
    .name = "reverse",
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      Tensor x = inputs[0];
      const Axes axes = checkedAxes(attributes.integers("axes"), x.rank());
      for (const int64_t axis : axes.empty() ? allAxes(x.rank()) : axes) x = x.slice(axis, -1, kEnd, -1);
      return {x};
    },
});

const Op kShapeOf({
    .name = "shape_of",
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const Shape& shape = inputs[0].shape();
      return {asIndexType(array(shape), attributes.dtype("dtype"), shape.empty() ? 0 : std::ranges::max(shape))};
    },
});

const Op kSizeOf({
    .name = "size_of",
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const int64_t size = inputs[0].size();
      return {asIndexType(scalar(size, DataType::Int64), attributes.dtype("dtype"), size)};
    },
});

}  // namespace

Tensor concat(const Tensors& parts, int64_t axis) { return kConcat(parts, {{"axis", axis}}); }
Tensor stack(const Tensors& parts, int64_t axis) { return kStack(parts, {{"axis", axis}}); }

Tensors split(const Tensor& x, int64_t count, int64_t axis) {
  return nd::apply(kSplit, {x}, {{"outputs", count}, {"axis", axis}});
}

Tensors splitSizes(const Tensor& x, Shape sizes, int64_t axis) {
  return nd::apply(kSplitSizes, {x}, {{"outputs", sizes.size()}, {"sizes", std::move(sizes)}, {"axis", axis}});
}

Tensors unstack(const Tensor& x, int64_t axis) {
  require(x.dim(axis) >= 0, "unstack: the size of axis ", axis, " is not known yet. Use split or select.");
  Tensors parts(x.dim(axis));
  for (int64_t i = 0; i < std::ssize(parts); ++i) parts[i] = x.select(axis, i);
  return parts;
}

Tensor pad(const Tensor& x, Shape before, Shape after, PadMode mode, const Operand& value) {
  return kPad({x, value}, {{"before", std::move(before)}, {"after", std::move(after)}, {"mode", mode}});
}

Tensor tile(const Tensor& x, Shape repeats) { return kTile({x}, {{"repeats", std::move(repeats)}}); }
Tensor repeat(const Tensor& x, int64_t count, int64_t axis) { return kRepeat({x}, {{"count", count}, {"axis", axis}}); }
Tensor reverse(const Tensor& x, Axes axes) { return kReverse({x}, {{"axes", std::move(axes)}}); }
Tensor shapeOf(const Tensor& x, DataType dtype) { return kShapeOf({x}, {{"dtype", dtype}}); }
Tensor sizeOf(const Tensor& x, DataType dtype) { return kSizeOf({x}, {{"dtype", dtype}}); }

}  // namespace dl4cpp::nd
