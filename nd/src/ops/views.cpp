#include <algorithm>

#include "dl4cpp/nd/op.h"
#include "dl4cpp/nd/ops/math.h"

namespace dl4cpp::nd {
namespace {

using ViewRule = std::optional<Layout> (*)(const Layout&, const Attributes&);

/// A view's shape follows from its rule, and a row-major input always has a view.
template <ViewRule kRule>
OpDefinition view(std::string_view name, Tensors (*gradient)(const Backward&)) {
  const auto infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
    const Shape shape = kRule(denseLayout(in[0].shape()), attributes).value().shape;
    require(std::ssize(shape) <= kMaxRank, "rank ", shape.size(), " is above the limit of ", kMaxRank);
    return {{in[0].dtype(), shape}};
  };
  return {.name = name, .infer = infer, .view = kRule, .gradient = gradient};
}

std::optional<Layout> reshapeView(const Layout& input, const Attributes& attributes) {
  Shape shape = attributes.integers("shape");
  const int64_t count = elementCount(input.shape);
  if (const auto open = std::ranges::find(shape, -1); std::ranges::count(shape, -1) == 1) {
    *open = 1;
    *open = count / std::max<int64_t>(elementCount(shape), 1);
  }
  require(std::ranges::count(shape, -1) == 0 && elementCount(shape) == count, "cannot give the ", count,
          " elements of shape ", input.shape, " the shape ", attributes.integers("shape"));
  return reshaped(input, shape);
}

std::optional<Layout> permuteView(const Layout& input, const Attributes& attributes) {
  const Axes& axes = attributes.integers("axes");
  require(axes.size() == input.shape.size(), "axes ", axes, " do not name each axis of shape ", input.shape);
  return permuted(input, checkedAxes(axes, std::ssize(axes)));
}

std::optional<Layout> sliceView(const Layout& input, const Attributes& attributes) {
  const int64_t axis = checkedAxis(attributes.integer("axis"), std::ssize(input.shape));
  const int64_t size = input.shape[axis];
  require(attributes.integer("step") != 0, "the step cannot be 0");
  const int64_t step = std::clamp(attributes.integer("step"), -size - 1, size + 1);

  // Going backward, the range of positions is [-1, size - 1] in place of [0, size].
  const int64_t shift = step < 0 ? -1 : 0;
  const auto position = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + size : bound, shift, size + shift);
  };
  const int64_t start = position(attributes.integer("start"));
  const int64_t stop = attributes.integer("stop") == kEnd && step < 0 ? -1 : position(attributes.integer("stop"));
  const int64_t span = std::max<int64_t>(step < 0 ? start - stop : stop - start, 0);

  Layout result = input;
  result.shape[axis] = (span + std::abs(step) - 1) / std::abs(step);
  result.strides[axis] *= step;
  if (span > 0) result.offset += start * input.strides[axis];
  return result;
}

std::optional<Layout> broadcastView(const Layout& input, const Attributes& attributes) {
  elementCount(attributes.integers("shape"));
  return broadcast(input, attributes.integers("shape"));
}

std::optional<Layout> sameView(const Layout& input, const Attributes& /*attributes*/) { return input; }

Tensors sliceGradient(const Backward& b);

const Op kReshape(view<reshapeView>("reshape", [](const Backward& b) -> Tensors {
  return {b.gradient().reshape(b.input().shape())};
}));

const Op kPermute(view<permuteView>("permute", [](const Backward& b) -> Tensors {
  const Axes axes = checkedAxes(b.attributes.integers("axes"), b.input().rank());
  Axes inverse(axes.size());
  for (int64_t i = 0; i < std::ssize(axes); ++i) inverse[axes[i]] = i;
  return {b.gradient().permute(inverse)};
}));

const Op kSlice(view<sliceView>("slice", sliceGradient));
const Op kBroadcast(view<broadcastView>("broadcast", [](const Backward& b) -> Tensors { return {b.gradient()}; }));
const Op kStopGradient(view<sameView>("stop_gradient", zeroGradient));

/// This is the transpose of a slice. It gives zeros of the attribute "shape", with the input where the slice would
/// read.
const Op kUnslice({
    .name = "unslice",
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      return {{in[0].dtype(), attributes.integers("shape")}};
    },
    .kernel = [](const Tensors& in, const Tensors& out,
                 const Attributes& attributes) { kSlice({out[0].assign(0)}, attributes).assign(in[0]); },
    .strided = true,
    .gradient = [](const Backward& b) -> Tensors { return {kSlice({b.gradient()}, b.attributes)}; },
});

Tensors sliceGradient(const Backward& b) {
  if (b.output().shape() == b.input().shape())
    return {kSlice({b.gradient()}, b.attributes)};  // As it was, or reversed.
  return {kUnslice({b.gradient()}, b.attributes.with({"shape", b.input().shape()}))};
}

const Op kTranspose({
    .name = "transpose",
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      Axes axes = allAxes(in[0].rank());
      std::swap(axes[checkedAxis(attributes.integer("first"), in[0].rank())],
                axes[checkedAxis(attributes.integer("second"), in[0].rank())]);
      return {in[0].permute(axes)};
    },
});

const Op kMoveAxis({
    .name = "move_axis",
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const int64_t from = checkedAxis(attributes.integer("from"), in[0].rank());
      const int64_t to = checkedAxis(attributes.integer("to"), in[0].rank());
      Axes axes = allAxes(in[0].rank());
      axes.erase(axes.begin() + from);
      axes.insert(axes.begin() + to, from);
      return {in[0].permute(axes)};
    },
});

const Op kSelectIndex({
    .name = "select_index",
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const int64_t axis = attributes.integer("axis");
      const int64_t index = attributes.integer("index");
      require(index >= -in[0].dim(axis) && index < in[0].dim(axis), "index ", index, " is outside axis ", axis,
              " of shape ", in[0].shape());
      return {in[0].slice(axis, index, index == -1 ? kEnd : index + 1).squeeze({axis})};
    },
});

const Op kExpandDims({
    .name = "expand_dims",
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      Shape shape = in[0].shape();
      const int64_t axis = checkedAxis(attributes.integer("axis"), in[0].rank() + 1);
      shape.insert(shape.begin() + axis, 1);
      return {in[0].reshape(shape)};
    },
});

const Op kSqueeze({
    .name = "squeeze",
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Axes axes = checkedAxes(attributes.integers("axes"), in[0].rank());
      Shape shape;
      for (int64_t axis = 0; axis < in[0].rank(); ++axis) {
        const bool named = std::ranges::count(axes, axis) > 0;
        require(!named || in[0].dim(axis) == 1, "axis ", axis, " of shape ", in[0].shape(), " does not have size 1");
        if (!named && !(axes.empty() && in[0].dim(axis) == 1)) shape.push_back(in[0].dim(axis));
      }
      return {in[0].reshape(shape)};
    },
});

}  // namespace

Tensor Tensor::reshape(Shape shape) const { return kReshape({*this}, {{"shape", std::move(shape)}}); }
Tensor Tensor::permute(Axes axes) const { return kPermute({*this}, {{"axes", std::move(axes)}}); }
Tensor Tensor::moveAxis(int64_t from, int64_t to) const { return kMoveAxis({*this}, {{"from", from}, {"to", to}}); }
Tensor Tensor::expandDims(int64_t axis) const { return kExpandDims({*this}, {{"axis", axis}}); }
Tensor Tensor::squeeze(Axes axes) const { return kSqueeze({*this}, {{"axes", std::move(axes)}}); }
Tensor Tensor::broadcastTo(Shape shape) const { return kBroadcast({*this}, {{"shape", std::move(shape)}}); }

Tensor Tensor::transpose(int64_t first, int64_t second) const {
  return kTranspose({*this}, {{"first", first}, {"second", second}});
}

Tensor Tensor::slice(int64_t axis, int64_t start, int64_t stop, int64_t step) const {
  return kSlice({*this}, {{"axis", axis}, {"start", start}, {"stop", stop}, {"step", step}});
}

Tensor Tensor::select(int64_t axis, int64_t index) const {
  return kSelectIndex({*this}, {{"axis", axis}, {"index", index}});
}

Tensor stopGradient(const Tensor& x) { return kStopGradient({x}); }

}  // namespace dl4cpp::nd
