#include "ops/neural/window.h"

#include <algorithm>
#include <numeric>

namespace dl4cpp::nd {
namespace {

constexpr int64_t kLargestSetting = int64_t{1} << 30;

/// Pooling notes its winning cell in a float, which counts exactly to this.
constexpr int64_t kMaxCells = int64_t{1} << 24;

/// Does the work of `forEachCell` from `axis` on. `index` numbers the cell along the axes before it.
template <class Visit>
void forCellsFrom(const Window& window, int64_t axis, int64_t index, const Tensor& x, const Tensor& patches,
                  Visit visit) {
  if (axis == std::ssize(window.axes)) return visit(x, patches.select(2, index));
  const WindowAxis& along = window.axes[axis];
  for (int64_t cell = 0; cell < along.kernel; ++cell) {
    int64_t first = 0;
    int64_t end = along.positions();
    while (first < end && along.source(first, cell) < 0) ++first;
    while (first < end && along.source(end - 1, cell) >= along.size) --end;
    if (first == end) continue;
    const Tensor inside =
        x.slice(2 + axis, along.source(first, cell), kEnd, along.stride).slice(2 + axis, 0, end - first);
    forCellsFrom(window, axis + 1, index * along.kernel + cell, inside, patches.slice(3 + axis, first, end), visit);
  }
}

/// Calls `visit(inside, cells)` for each cell of the kernel that reads more than padding, with views of the same shape:
/// the elements of `x` that the cell reads, and where they go in `patches`.
template <class Visit>
void forEachCell(const Tensor& x, const Tensor& patches, const Attributes& attributes, Visit visit) {
  forCellsFrom(Window(x.shape(), attributes.integers("kernel"), attributes), 0, 0, x, patches, visit);
}

const Op kPatches({
    .name = "patches",
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      const Window window(in[0].shape(), attributes.integers("kernel"), attributes);
      return {{in[0].dtype(), window.outputShape({in[0].dim(0), in[0].dim(1), window.cellCount()})}};
    },
    .kernel =
        [](const Tensors& in, const Tensors& out, const Attributes& attributes) {
          out[0].assign(attributes.real("padding"));
          forEachCell(in[0], out[0], attributes,
                      [](const Tensor& inside, const Tensor& cells) { cells.assign(inside); });
        },
    .strided = true,
    .gradient = [](const Backward& b) -> Tensors {
      return {foldPatches(b.gradient(), b.input().shape(), b.attributes.integers("kernel"), b.attributes)};
    },
});

const Op kFoldPatches({
    .name = "fold_patches",
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      return {{in[0].dtype(), attributes.integers("input")}};
    },
    .kernel =
        [](const Tensors& in, const Tensors& out, const Attributes& attributes) {
          out[0].assign(0);
          forEachCell(out[0], in[0], attributes, [](const Tensor& inside, const Tensor& cells) { inside += cells; });
        },
    .strided = true,
    .gradient = [](const Backward& b) -> Tensors {
      return {patchesOf(b.gradient(), b.attributes.integers("kernel"), b.attributes)};
    },
});

}  // namespace

Window::Window(const Shape& input, const Shape& kernel, const Attributes& attributes) : axes(kernel.size()) {
  require(input.size() >= 3 && input.size() <= 5,
          "the input must be [batch, channels] and one to three spatial axes, not ", input);
  const size_t rank = input.size() - 2;
  require(kernel.size() == rank, "kernel ", kernel, " must have ", rank,
          " sizes, one for each spatial axis of the input ", input);
  const auto fill = [&](std::string_view name, const Shape& values, int64_t WindowAxis::* member, int64_t lowest) {
    require(values.empty() || values.size() == rank, name, ' ', values, " must have ", rank,
            " values, one for each spatial axis of the input ", input);
    for (size_t i = 0; i < values.size(); ++i) {
      require(values[i] >= lowest && values[i] <= kLargestSetting, "the ", name, " on axis ", i + 2, " must be from ",
              lowest, " to ", kLargestSetting, ", not ", values[i]);
      axes[i].*member = values[i];
    }
  };
  fill("size", spatial(input), &WindowAxis::size, 0);
  fill("kernel", kernel, &WindowAxis::kernel, 1);
  require(std::accumulate(kernel.begin(), kernel.end(), 1.0, std::multiplies()) <= kMaxCells, "kernel ", kernel,
          " has more than ", kMaxCells, " cells");
  fill("stride", attributes.integers("stride"), &WindowAxis::stride, 1);
  fill("dilation", attributes.integers("dilation"), &WindowAxis::dilation, 1);
  fill("padding", attributes.integers("pad_before"), &WindowAxis::before, -kLargestSetting);
  fill("padding", attributes.integers("pad_after"), &WindowAxis::after, -kLargestSetting);
  for (size_t i = 0; i < rank; ++i) {
    const int64_t padded = axes[i].before + axes[i].size + axes[i].after;
    require(axes[i].extent() <= padded, "the kernel spans ", axes[i].extent(), " on axis ", i + 2, ", but the input ",
            input, " has only ", padded, " there, with its padding");
  }
}

Shape Window::outputShape(Shape leading) const {
  for (const WindowAxis& axis : axes) leading.push_back(axis.positions());
  return leading;
}

Attributes attributesOf(const Sliding& sliding) {
  return {{"stride", sliding.stride},
          {"dilation", sliding.dilation},
          {"pad_before", sliding.padBefore},
          {"pad_after", sliding.padAfter}};
}

Shape spatial(const Shape& shape) { return {shape.begin() + std::min<int64_t>(2, std::ssize(shape)), shape.end()}; }

Tensor patchesOf(const Tensor& x, const Shape& kernel, const Attributes& sliding, double padding) {
  return kPatches({x}, sliding.with({"kernel", kernel}).set({"padding", padding}));
}

Tensor foldPatches(const Tensor& cells, const Shape& input, const Shape& kernel, const Attributes& sliding) {
  return kFoldPatches({cells}, sliding.with({"kernel", kernel}).set({"input", input}));
}

Tensor patches(const Tensor& x, const Shape& kernel, const Sliding& sliding, double padding) {
  return patchesOf(x, kernel, attributesOf(sliding), padding);
}

}  // namespace dl4cpp::nd
