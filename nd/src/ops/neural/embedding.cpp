#include "ops/neural/embedding.h"

#include <algorithm>
#include <map>

#include "dl4cpp/nd/internal/rows.h"
#include "dl4cpp/nd/ops.h"
#include "ops/common.h"
#include "threads/parallel.h"

namespace dl4cpp::nd {
namespace {

/// A bag's inputs are a matrix, indices [B, L] and weights of that shape.
void requireBag(const Tensors& in) {
  require(in[0].rank() == 2 && isFloating(in[0].dtype()), "the table must be a floating matrix, not ", specOf(in[0]));
  require(in[1].rank() == 2 && in[1].dtype() == DataType::Int64, "the indices must be a matrix, not ", specOf(in[1]));
  requireShape("the weights", in[2], in[1].shape());
  require(in[2].dtype() == in[0].dtype(), "the weights must have the dtype of the table");
}

template <class T>
void addScaled(const T* from, T weight, T* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] += weight * from[i];
}

template <class T>
void sumRows(const Tensors& in, const Tensor& output) {
  const T* table = in[0].data<T>();
  const int64_t* indices = in[1].data<int64_t>();
  const T* weights = in[2].data<T>();
  const int64_t length = in[1].dim(1);
  const int64_t width = output.dim(1);
  T* sums = output.data<T>();
  parallelFor(output.dim(0), length * width, [&](int64_t begin, int64_t end) {
    std::fill(sums + begin * width, sums + end * width, T{});
    for (int64_t i = begin * length; i < end * length; ++i) {
      if (weights[i] != 0) addScaled(table + indices[i] * width, weights[i], sums + i / length * width, width);
    }
  });
}

/// Each task owns a range of the rows and takes the entries in order, so no sum depends on the threads.
template <class T>
void spreadToRows(const Tensors& in, const Tensor& output) {
  const T* gradient = in[0].data<T>();
  const auto indices = elementsOf<const int64_t>(in[1]);
  const T* weights = in[2].data<T>();
  const int64_t length = in[1].dim(1);
  const int64_t width = output.dim(1);
  T* rows = output.data<T>();
  const int tasks = threadsFor(output.dim(0), width);
  parallelTasks(tasks, [&](int task) {
    const Range own = chunkOf(output.dim(0), task, tasks);
    std::fill(rows + own.begin * width, rows + own.end * width, T{});
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      if (weights[i] == 0 || indices[i] < own.begin || indices[i] >= own.end) continue;
      addScaled(gradient + i / length * width, weights[i], rows + indices[i] * width, width);
    }
  });
}

Tensor weightsGradient(const Tensor& table, const Tensor& indices, const Tensor& gradient) {
  return sum(gather(table, indices) * gradient.expandDims(1), {2});
}

Tensors bagGradient(const Backward& b);

const Op kBagRows({
    .name = "bag_rows",
    .inputs = 3,
    .widensHalves = true,
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      requireBag(in);
      return {{in[0].dtype(), {in[1].dim(0), in[0].dim(1)}}};
    },
    .kernel =
        [](const Tensors& in, const Tensors& out, const Attributes&) {
          requireRows(elementsOf<const int64_t>(in[1]), in[0].dim(0));
          in[0].dtype() == DataType::Float32 ? sumRows<float>(in, out[0]) : sumRows<double>(in, out[0]);
        },
    .gradient = bagGradient,
});

/// The output's gradient, the indices and the weights give the gradient of a table of `size` rows.
const Op kBagAdjoint({
    .name = "bag_rows_adjoint",
    .inputs = 3,
    .widensHalves = true,
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      requireBag(in);
      requireShape("the gradient", in[0], {in[1].dim(0), in[0].dim(1)});
      return {{in[0].dtype(), {attributes.integer("size"), in[0].dim(1)}}};
    },
    .kernel =
        [](const Tensors& in, const Tensors& out, const Attributes&) {
          in[0].dtype() == DataType::Float32 ? spreadToRows<float>(in, out[0]) : spreadToRows<double>(in, out[0]);
        },
    .gradient = [](const Backward& b) -> Tensors {
      return {kBagRows({b.gradient(), b.input(1), b.input(2)}), Tensor(),
              b.wanted[2] ? weightsGradient(b.gradient(), b.input(1), b.input(0)) : Tensor()};
    },
});

Tensors bagGradient(const Backward& b) {
  return {kBagAdjoint({b.gradient(), b.input(1), b.input(2)}, {{"size", b.input(0).dim(0)}}), Tensor(),
          b.wanted[2] ? weightsGradient(b.input(0), b.input(1), b.gradient()) : Tensor()};
}

const Op kEmbeddingBag({
    .name = "embedding_bag",
    .inputs = 3,
    .expand = [](const Tensors& in, const Attributes&) -> Tensors {
      return {kBagRows({in[0], toIndices(in[1], in[0].dim(0), "the table"), in[2].castTo(in[0].dtype())})};
    },
});

void findUniqueRows(const Tensors& in, const Tensors& out, const Attributes& attributes) {
  const auto indices = elementsOf<const int64_t>(in[0]);
  const auto rows = elementsOf<int64_t>(out[0]);
  int64_t* inverse = out[1].data<int64_t>();
  requireRows(indices, attributes.integer("size"));
  if (rows.empty()) return;

  std::map<int64_t, int64_t> positions;
  for (const int64_t row : indices) {
    const int64_t position = positions.try_emplace(row, std::ssize(positions)).first->second;
    rows[position] = row;
    *inverse++ = position;
  }
  std::fill(rows.begin() + std::ssize(positions), rows.end(), rows[0]);
}

const Op kUniqueRows({
    .name = "unique_rows",
    .outputs = 2,
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      require(in[0].dtype() == DataType::Int64, "the indices must be int64, not ", in[0].dtype());
      return {{DataType::Int64, {std::min(in[0].size(), attributes.integer("size"))}}, specOf(in[0])};
    },
    .kernel = findUniqueRows,
    .gradient = zeroGradient,
});

const Op kPutRows({
    .name = "put_rows",
    .inputs = 3,
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      require(in[0].rank() == 2 && isFloating(in[0].dtype()), "the table must be a floating matrix");
      require(in[1].rank() == 1 && in[1].dtype() == DataType::Int64, "the rows must be a vector of int64");
      const Spec values{in[0].dtype(), {in[1].size(), in[0].dim(1)}};
      require(specOf(in[2]) == values, "the values must be ", values, ", not ", specOf(in[2]));
      return {specOf(in[0])};
    },
    .kernel =
        [](const Tensors& in, const Tensors& out, const Attributes&) {
          const int64_t rowBytes = in[0].dim(1) * sizeOf(in[0].dtype());
          auto* table = static_cast<std::byte*>(out[0].rawData());
          std::copy_n(static_cast<const std::byte*>(in[0].rawData()), in[0].dim(0) * rowBytes, table);
          copyIntoRows(table, in[0].dim(0), rowBytes, elementsOf<const int64_t>(in[1]),
                       static_cast<const std::byte*>(in[2].rawData()));
        },
    .gradient = zeroGradient,
});

}  // namespace

void requireRows(std::span<const int64_t> rows, int64_t size) {
  for (const int64_t row : rows) require(row >= 0 && row < size, "there is no row ", row, " among ", size);
}

void copyIntoRows(std::byte* table, int64_t size, int64_t rowBytes, std::span<const int64_t> rows,
                  const std::byte* values) {
  if (rows.empty()) return;
  rows = {rows.begin(), std::find(rows.begin() + 1, rows.end(), rows[0])};
  requireRows(rows, size);
  for (size_t i = 0; i < rows.size(); ++i) std::copy_n(values + i * rowBytes, rowBytes, table + rows[i] * rowBytes);
}

Tensor embeddingBag(const Tensor& table, const Tensor& indices, const Tensor& weights) {
  return kEmbeddingBag({table, indices, weights});
}

UniqueRows uniqueRows(const Tensor& indices, int64_t size) {
  const Tensors results = nd::apply(kUniqueRows, {indices}, {{"size", size}});
  return {results[0], results[1]};
}

Tensor putRows(const Tensor& table, const Tensor& rows, const Tensor& values) {
  return kPutRows({table, rows, values});
}

}  // namespace dl4cpp::nd
