#include "dl4cpp/nd/ops/index.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/nd/ops/math.h"
#include "ops/common.h"
#include "threads/parallel.h"

// The primitives see every tensor as [outer, rows, inner], and a vector of int64 that picks rows.
namespace dl4cpp::nd {
namespace {

template <class T>
int64_t checkedIndex(T index, int64_t size) {
  const auto value = static_cast<double>(index);
  require(std::floor(value) == value, "index ", index, " is not a whole number");
  require(value >= -static_cast<double>(size) && value < static_cast<double>(size), "index ", index,
          " is out of range for an axis of size ", size);
  return static_cast<int64_t>(index) + (value < 0 ? size : 0);
}

/// Converts indices of any numeric dtype to int64, counted from the front.
const Op kCheckIndices({
    .name = "check_indices",
    .infer = [](const Tensors& inputs, const Attributes&) { return Specs{{DataType::Int64, inputs[0].shape()}}; },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          const int64_t size = attributes.integer("size");
          dispatchCompute(inputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
            std::ranges::transform(elementsOf<const T>(inputs[0]), outputs[0].data<int64_t>(),
                                   [size](T index) { return checkedIndex(index, size); });
          });
        },
    .gradient = zeroGradient,
});

Tensor checkedIndices(const Tensor& indices, int64_t size) {
  require(isInteger(indices.dtype()) || isFloating(indices.dtype()), "indices must be numbers, not ", indices.dtype());
  return kCheckIndices({widened(indices)}, {{"size", size}});
}

const Op kToIndices({
    .name = "to_indices",
    .infer = [](const Tensors& inputs, const Attributes&) { return Specs{{DataType::Int64, inputs[0].shape()}}; },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          const int64_t count = attributes.integer("count");
          const std::string& place = attributes.text("place");
          dispatchCompute(inputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
            std::ranges::transform(elementsOf<const T>(inputs[0]), outputs[0].data<int64_t>(), [&](T index) {
              const auto value = static_cast<double>(index);
              require(std::floor(value) == value && value >= 0 && value < static_cast<double>(count), place, ": index ",
                      index, " is not a whole number from 0 to ", count - 1, '.');
              return static_cast<int64_t>(index);
            });
          });
        },
    .gradient = zeroGradient,
});

/// A saved graph may name a primitive directly, so each one makes sure of its own indices.
void requireRows(const Tensor& indices, int64_t size) {
  const int64_t* data = indices.data<const int64_t>();
  for (int64_t i = 0, count = indices.size(), stride = indices.strides()[0]; i < count; ++i) {
    require(data[i * stride] >= 0 && data[i * stride] < size, "there is no row ", data[i * stride], " among ", size);
  }
}

/// Calls `action` with a type that copies the elements of `dtype`.
template <class Action>
void dispatchCopy(DataType dtype, const Action& action) {
  if (dtype == DataType::String) return action(std::type_identity<std::string>{});
  if (sizeOf(dtype) == 1) return action(std::type_identity<uint8_t>{});
  if (sizeOf(dtype) == 2) return action(std::type_identity<uint16_t>{});
  if (sizeOf(dtype) == 4) return action(std::type_identity<uint32_t>{});
  action(std::type_identity<uint64_t>{});
}

void gatherKernel(const Tensors& inputs, const Tensors& outputs, const Attributes&) {
  requireRows(inputs[1], inputs[0].dim(1));
  const int64_t* indices = inputs[1].data<const int64_t>();
  const int64_t indexStride = inputs[1].strides()[0];
  const Strides& from = inputs[0].strides();
  const Strides& to = outputs[0].strides();
  const AroundAxis shape(outputs[0].shape(), 1);
  dispatchCopy(inputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
    const auto* x = static_cast<const T*>(inputs[0].rawData());
    auto* out = static_cast<T*>(outputs[0].rawData());
    parallelFor(shape.outer * shape.size, shape.inner, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end && shape.inner > 0; ++row) {
        const T* source = x + row / shape.size * from[0] + indices[row % shape.size * indexStride] * from[1];
        T* target = out + row / shape.size * to[0] + row % shape.size * to[1];
        if (from[2] == 1 && to[2] == 1) {
          std::copy_n(source, shape.inner, target);
        } else {
          for (int64_t i = 0; i < shape.inner; ++i) target[i * to[2]] = source[i * from[2]];
        }
      }
    });
  });
}

/// Each thread owns a range of the result's rows and takes the updates in order, so no sum depends on the threads.
template <class T, class Combine>
void combineRows(const Tensors& inputs, const Tensor& output, Combine combine) {
  const auto indices = elementsOf<const int64_t>(inputs[0]);
  const auto* updates = static_cast<const T*>(inputs[1].rawData());
  const auto* x = inputs[2].defined() ? static_cast<const T*>(inputs[2].rawData()) : nullptr;
  auto* out = static_cast<T*>(output.rawData());
  const AroundAxis shape(output.shape(), 1);
  const int64_t count = std::ssize(indices);
  if (output.size() == 0) return;
  parallelFor(shape.outer * shape.size, shape.inner * (1 + count / shape.size), [&](int64_t begin, int64_t end) {
    if (x != nullptr) {
      std::copy(x + begin * shape.inner, x + end * shape.inner, out + begin * shape.inner);
    } else {
      std::fill(out + begin * shape.inner, out + end * shape.inner, T{});
    }
    for (int64_t outer = begin / shape.size; outer * shape.size < end; ++outer) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t row = outer * shape.size + indices[i];
        if (row < begin || row >= end) continue;
        T* target = out + row * shape.inner;
        std::transform(target, target + shape.inner, updates + (outer * count + i) * shape.inner, target, combine);
      }
    }
  });
}

template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_same_v<T, int64_t>) {
    if (b == -1) return static_cast<T>(0 - static_cast<uint64_t>(a));
  }
  return a / b;
}

void scatterKernel(const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
  const Tensor& out = outputs[0];
  requireRows(inputs[0], out.dim(1));
  const auto mode = attributes.choice<ScatterMode>("mode");
  if (mode == ScatterMode::Update) {
    return dispatchCopy(out.dtype(), [&]<class T>(std::type_identity<T>) {
      combineRows<T>(inputs, out, [](const T&, const T& update) { return update; });
    });
  }
  dispatchCompute(out.dtype(), [&]<class T>(std::type_identity<T>) {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    if (mode == ScatterMode::Add) return combineRows<Wrapping>(inputs, out, std::plus<>{});
    if (mode == ScatterMode::Div && std::is_integral_v<T>) {
      require(std::ranges::count(elementsOf<const T>(inputs[1]), 0) == 0, "integer division by zero");
    }
    combineRows<T>(inputs, out, [mode](T a, T b) {
      if (mode == ScatterMode::Sub) return static_cast<T>(static_cast<Wrapping>(a) - static_cast<Wrapping>(b));
      if (mode == ScatterMode::Mul) return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
      if (mode == ScatterMode::Div) return quotient(a, b);
      return (mode == ScatterMode::Min ? isBelow(b, a) : isAbove(b, a)) ? b : a;
    });
  });
}

Tensors scatterGradient(const Backward& backward);

/// Takes indices, updates and the tensor that they go into, which is all zeros if absent.
const Op kScatterRows({
    .name = "scatter_rows",
    .inputs = 3,
    .optionalInputs = 1,
    .infer = [](const Tensors& inputs, const Attributes& attributes) -> Specs {
      const Tensor& updates = inputs[1];
      choiceUpTo(attributes, "mode", ScatterMode::Max);
      require(updates.rank() == 3, "the updates must be [outer, rows, inner], not ", updates.shape());
      requireShape("the indices", inputs[0], {updates.dim(1)});
      const Spec result{updates.dtype(), {updates.dim(0), attributes.integer("size"), updates.dim(2)}};
      require(!inputs[2].defined() || specOf(inputs[2]) == result, "the target must be ", result);
      return {result};
    },
    .kernel = scatterKernel,
    .gradient = scatterGradient,
});

Tensor scatterRows(const Tensor& x, const Tensor& indices, const Tensor& updates, ScatterMode mode) {
  return kScatterRows({indices, updates, x}, {{"mode", mode}, {"size", x.dim(1)}});
}

Tensor sumIntoRows(int64_t size, const Tensor& indices, const Tensor& updates) {
  const Attributes attributes{{"mode", ScatterMode::Add}, {"size", size}};
  return kScatterRows({indices, widened(updates), Tensor()}, attributes).castTo(updates.dtype());
}

const Op kGatherRows({
    .name = "gather_rows",
    .inputs = 2,
    .infer = [](const Tensors& inputs, const Attributes&) -> Specs {
      require(inputs[0].rank() == 3 && inputs[1].rank() == 1, "needs a tensor of rank 3 and a vector of indices");
      return {{inputs[0].dtype(), {inputs[0].dim(0), inputs[1].size(), inputs[0].dim(2)}}};
    },
    .kernel = gatherKernel,
    .strided = true,
    .gradient =
        [](const Backward& backward) {
          return Tensors{sumIntoRows(backward.input().dim(1), backward.input(1), backward.gradient())};
        },
});

Tensors scatterGradient(const Backward& backward) {
  const Tensor& indices = backward.input(0);
  const Tensor& updates = backward.input(1);
  const Tensor& out = backward.output();
  const Tensor& gradient = backward.gradient();
  const auto picked = [&](const Tensor& rows) { return kGatherRows({rows, indices}); };
  const auto results = [&](const Tensor& ofUpdates, const Tensor& ofTarget) {
    return Tensors{Tensor(), ofUpdates, backward.input(2).defined() ? ofTarget : Tensor()};
  };
  const Tensor x = backward.input(2).defined() ? backward.input(2) : zerosOf(specOf(out));

  switch (const auto mode = backward.attributes.choice<ScatterMode>("mode")) {
    case ScatterMode::Add:
      return results(picked(gradient), gradient);
    case ScatterMode::Sub:
      return results(-picked(gradient), gradient);
    case ScatterMode::Update: {
      const Tensor turn = positionsAlong(1, 3, indices.size());
      const Tensor lastTurn = picked(kScatterRows({indices, turn, Tensor()}, backward.attributes));
      return results(where(equal(turn, lastTurn), picked(gradient), 0),
                     scatterRows(gradient, indices, zerosOf(specOf(updates)), mode));
    }
    case ScatterMode::Mul: {
      // This is the product of the other factors, without dividing by a zero.
      const Tensor isZero = equal(updates, 0).castTo(updates.dtype());
      const Tensor nonZero = updates + isZero;
      const Tensor otherZeros = picked(sumIntoRows(out.dim(1), indices, isZero)) - isZero;
      return results(where(otherZeros, 0, picked(gradient * scatterRows(x, indices, nonZero, mode)) / nonZero),
                     scatterRows(gradient, indices, updates, mode));
    }
    case ScatterMode::Div:
      return results(-picked(gradient * out) / updates, scatterRows(gradient, indices, updates, mode));
    default: {
      // Ties for the extreme share the gradient.
      const Tensor targetWins = equal(x, out).castTo(out.dtype());
      const Tensor updateWins = equal(updates, picked(out)).castTo(out.dtype());
      const Tensor share = gradient / scatterRows(targetWins, indices, updateWins, ScatterMode::Add);
      return results(updateWins * picked(share), targetWins * share);
    }
  }
}

/// Returns the shape of `x` with that of `indices` in place of `axis`.
Shape gatheredShape(const Tensor& x, const Tensor& indices, int64_t axis) {
  Shape shape = x.shape();
  const auto place = shape.erase(shape.begin() + checkedAxis(axis, x.rank()));
  shape.insert(place, indices.shape().begin(), indices.shape().end());
  return shape;
}

const Op kGather({
    .name = "gather",
    .inputs = 2,
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const Tensor& x = inputs[0];
      const int64_t axis = attributes.integer("axis");
      const auto [outer, size, inner] = AroundAxis(x.shape(), axis);
      const Tensor rows = checkedIndices(inputs[1], size).reshape({inputs[1].size()});
      return {kGatherRows({x.reshape({outer, size, inner}), rows}).reshape(gatheredShape(x, inputs[1], axis))};
    },
});

const Op kGatherElements({
    .name = "gather_elements",
    .inputs = 2,
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const Tensor& x = inputs[0];
      const Tensor& indices = inputs[1];
      const int64_t axis = checkedAxis(attributes.integer("axis"), x.rank());
      require(indices.rank() == x.rank(), "indices ", indices.shape(), " must have the rank of ", x.shape());
      const Strides strides = denseLayout(x.shape()).strides;
      Tensor offsets = zeros({}, DataType::Int64);
      for (int64_t other = 0; other < x.rank(); ++other) {
        if (other == axis) continue;
        require(indices.dim(other) <= x.dim(other), "indices ", indices.shape(), " have size ", indices.dim(other),
                " on axis ", other, ", but the input ", x.shape(), " allows at most ", x.dim(other));
        offsets = offsets + positionsAlong(other, x.rank(), indices.dim(other)) * strides[other];
      }
      return {gather(x.reshape({x.size()}), checkedIndices(indices, x.dim(axis)) * strides[axis] + offsets)};
    },
});

const Op kScatter({
    .name = "scatter",
    .inputs = 3,
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const Tensor& x = inputs[0];
      const Tensor& indices = inputs[1];
      const int64_t axis = attributes.integer("axis");
      const auto mode = attributes.choice<ScatterMode>("mode");
      const auto [outer, size, inner] = AroundAxis(x.shape(), axis);
      const Tensor target = mode == ScatterMode::Update ? x : widened(x);
      const Tensor updates = inputs[2].castTo(target.dtype()).broadcastTo(gatheredShape(x, indices, axis));
      const Tensor rows = checkedIndices(indices, size).reshape({indices.size()});
      const Tensor result = scatterRows(target.reshape({outer, size, inner}), rows,
                                        updates.reshape({outer, indices.size(), inner}), mode);
      return {result.reshape(x.shape()).castTo(x.dtype())};
    },
});

const Op kOneHot({
    .name = "one_hot",
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const int64_t depth = attributes.integer("depth");
      require(depth >= 0, "depth ", depth, " is negative");
      const int64_t rank = inputs[0].rank() + 1;
      const int64_t axis = checkedAxis(attributes.integer("axis"), rank);
      Tensor indices = widened(inputs[0]).expandDims(axis);
      if (!countsTo(indices.dtype(), depth)) indices = indices.castTo(DataType::Float64);
      return {equal(indices, positionsAlong(axis, rank, depth, indices.dtype())).castTo(attributes.dtype("dtype"))};
    },
});

}  // namespace

Tensor toIndices(const Tensor& values, int64_t count, const std::string& place) {
  return kToIndices({widened(values)}, {{"count", count}, {"place", place}});
}

Tensor gather(const Tensor& x, const Tensor& indices, int64_t axis) { return kGather({x, indices}, {{"axis", axis}}); }

Tensor gatherElements(const Tensor& x, const Tensor& indices, int64_t axis) {
  return kGatherElements({x, indices}, {{"axis", axis}});
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, ScatterMode mode, int64_t axis) {
  return kScatter({x, indices, updates}, {{"mode", mode}, {"axis", axis}});
}

Tensor oneHot(const Tensor& indices, int64_t depth, int64_t axis, DataType dtype) {
  return kOneHot({indices}, {{"depth", depth}, {"axis", axis}, {"dtype", dtype}});
}

}  // namespace dl4cpp::nd
