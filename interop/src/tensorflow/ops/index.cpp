// These ops take or give indices.
#include <algorithm>
#include <bit>

#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

/// Returns indices as int64, each checked against `size` before it is combined with others.
Tensor within(const Tensor& indices, int64_t size) {
  return findOp("check_indices")({indices.castTo(DataType::Int64)}, {{"size", size}});
}

/// The first `batch_dims` axes of the input and of the indices go together.
Tensor gatherAlong(In c) {
  const Tensor& x = c[0];
  const Tensor& indices = c[1];
  const int64_t axis = checkedAxis(c.integerAt(2), x.rank());
  int64_t shared = c.integer("batch_dims", 0);
  if (shared < 0) shared += indices.rank();
  if (shared == 0) return gather(x, indices, axis);

  const Shape batch = sizesOf(x, 0, shared);
  require(shared > 0 && shared <= axis, "batch_dims must be from 0 to the axis, ", axis, ", not ", shared);
  requireShape("the indices", indices, joined(batch, sizesOf(indices, shared)));
  const Shape outer = sizesOf(x, 0, axis);
  const Shape picked = sizesOf(indices, shared);
  const Shape inner = sizesOf(x, axis + 1);
  const Tensor starts = positions(elementCount(outer)).reshape(joined(outer, Shape(picked.size(), 1))) * x.dim(axis);
  const Tensor rows = within(indices, x.dim(axis)).reshape(joined(joined(batch, Shape(axis - shared, 1)), picked));
  return gather(x.reshape(joined({elementCount(sizesOf(x, 0, axis + 1))}, inner)), starts + rows);
}

bool ignoresBadIndices(In c) { return c.choice("bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}) == "IGNORE"; }

/// This holds `x` with the axes that the last axis of `indices` covers as one, and the indices along that. If indices
/// that are out of range are to be ignored, they all go to a further row of zeros.
struct Rows {
  Rows(In c, const Tensor& x, const Tensor& indices)
      : count(elementCount(sizesOf(x, 0, indices.dim(-1)))), numbers(blank(sizesOf(indices, 0, -1), DataType::Int64)) {
    const Shape row = sizesOf(x, indices.dim(-1));
    const bool ignores = ignoresBadIndices(c);
    all = x.reshape(joined({count}, row));
    Tensor isValid = ones({}, DataType::Bool);
    for (int64_t axis = 0; axis < indices.dim(-1); ++axis) {
      const Tensor index = indices.select(-1, axis).castTo(DataType::Int64);
      if (ignores) isValid = logicalAnd(isValid, logicalAnd(greaterEqual(index, 0), less(index, x.dim(axis))));
      numbers = numbers * x.dim(axis) + (ignores ? index : within(index, x.dim(axis)));
    }
    if (!ignores) return;
    all = concat({all, blank(joined({1}, row), x.dtype())}, 0);
    numbers = where(isValid, numbers, count);
  }

  int64_t count;
  Tensor all;
  Tensor numbers;
};

Tensor gatherNd(In c) {
  const Rows rows(c, c[0], c[1]);
  return gather(rows.all, rows.numbers);
}

Tensor scatterNd(In c, const Tensor& x, const Tensor& indices, const Tensor& updates, ScatterMode mode) {
  if (indices.size() == 0 && updates.size() == 0) return x;
  const bool isListOfRows = indices.rank() == 1 && updates.rank() == x.rank() && updates.dim(0) == indices.size();
  const Rows rows(c, x, isListOfRows ? indices.expandDims(1) : indices);
  return scatter(rows.all, rows.numbers, updates, mode).slice(0, 0, rows.count).reshape(x.shape());
}

template <ScatterMode kMode>
Tensor scatterInto(In c) {
  return scatterNd(c, c[0], c[1], c[2], kMode);
}

Tensor sparseToDense(In c) {
  const Tensor indices = c[0].rank() == 2 ? c[0] : c[0].reshape({c[0].size(), 1});
  return scatterNd(c, c[3].broadcastTo(c.integersAt(1)), indices, c[2], ScatterMode::Update);
}

Tensors partition(In c) {
  const Shape parts = c.integersAt(1);
  requireShape("the partitions", c[1], sizesOf(c[0], 0, c[1].rank()));
  std::vector<Shape> members(c.attributes.integer("outputs"));
  for (int64_t row = 0; const int64_t part : parts) {
    require(part >= 0 && part < std::ssize(members), "there is no partition ", part, " among ", members.size());
    members[part].push_back(row++);
  }
  const Tensor rows = c[0].reshape(joined({c[1].size()}, sizesOf(c[0], c[1].rank())));
  Tensors outputs;
  for (const Shape& indices : members) outputs.push_back(gather(rows, array(indices)));
  return outputs;
}

/// The first half of the inputs says where the rows of the second half go.
Tensor stitch(In c) {
  const size_t count = c.inputs.size() / 2;
  const Shape rowShape = sizesOf(c[count], c[0].rank());
  Shape indices;
  Tensors rows;
  for (size_t i = 0; i < count; ++i) {
    indices = joined(std::move(indices), c.integersAt(i));
    rows.push_back(c[count + i].reshape(joined({c[i].size()}, rowShape)));
  }
  const int64_t size = indices.empty() ? 0 : std::min(std::ranges::max(indices), kEnd - 1) + 1;
  return scatter(blank(joined({size}, rowShape), c[count].dtype()), array(indices), concat(rows, 0));
}

Tensors largestItems(In c, int64_t k) {
  const TopK top = topK(c[0], k, -1, c.dtype("index_type", DataType::Int32));
  return {top.values, top.indices};
}

/// Ties at the edge are all in. A target that is out of range, or a row that is not finite, is not.
Tensor inTopK(In c, int64_t k) {
  const Tensor targets = c[1].expandDims(1);
  const Tensor inRange = clip(targets, 0, c[0].dim(1) - 1);
  const Tensor better = sum(greater(c[0], gatherElements(withRank(c[0], 2), inRange, 1)), {1});
  return logicalAnd(logicalAnd(less(better, k), equal(targets, inRange).squeeze({1})), all(isFinite(c[0]), {1}));
}

Tensor nthElement(In c) {
  const int64_t n = c.integerAt(1);
  require(n >= 0 && n < c[0].dim(-1), "there is no element ", n, " among ", c[0].dim(-1));
  return topK(c[0], c.flag("reverse") ? n + 1 : c[0].dim(-1) - n).values.select(-1, -1);
}

Tensors uniqueValues(In c) {
  const Unique found = uniqueWithCounts(withRank(c[0], 1), c.dtype("out_idx", DataType::Int32));
  return {found.values, found.indices, found.counts};
}

/// Counts, for each value, how many of its sorted row are below it or, with `kUpper`, not above it. All are bisected
/// together.
template <bool kUpper>
Tensor searchSorted(In c) {
  const int64_t size = withRank(c[0], 2).dim(1);
  Tensor count = blank(withRank(c[1], 2).shape(), DataType::Int64);
  for (auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size))); step > 0; step /= 2) {
    const Tensor further = minimum(count + step, size);
    const Tensor last = gatherElements(c[0], further - 1, 1);
    count = where(kUpper ? lessEqual(last, c[1]) : less(last, c[1]), further, count);
  }
  return count.castTo(c.dtype("out_type", DataType::Int32));
}

/// Returns the elements of one vector that are not in another, and where they are.
Tensors difference(In c) {
  const Tensor groups = unique(concat({withRank(c[1], 1), withRank(c[0], 1)}, 0)).indices;
  // Groups are numbered as they first appear, so those of the other vector come first.
  const Tensor kept = nonZero(greaterEqual(groups.slice(0, c[1].size()), unique(c[1]).values.size())).squeeze({1});
  return {gather(c[0], kept), kept.castTo(c.dtype("out_idx", DataType::Int32))};
}

Tensor unravelIndex(In c) {
  const Shape shape = c.integersAt(1);
  const Tensor flat = within(c[0], elementCount(shape));
  const Shape column = joined({std::ssize(shape)}, Shape(flat.rank(), 1));
  return mod(flat / array(denseLayout(shape).strides, column), array(shape, column)).castTo(c[0].dtype());
}

}  // namespace

Mappers indexMappers() {
  return {
      {"Gather", 2, [](In c) { return gather(c[0], c[1]); }},
      {"GatherNd", 2, kUse<gatherNd>},
      {"GatherV2", 3, kUse<gatherAlong>},

      {"InvertPermutation", 1, [](In c) { return scatter(withRank(c[0], 1), c[0], positions(c[0].size())); }},
      {"ScatterNd", 3,
       [](In c) { return scatterNd(c, blank(c.integersAt(2), c[1].dtype()), c[0], c[1], ScatterMode::Add); }},
      {"SparseTensorDenseAdd", 4, [](In c) { return scatterNd(c, c[3], c[0], c[1], ScatterMode::Add); }},
      {"SparseToDense", 4, kUse<sparseToDense>},
      {"TensorScatterAdd", 3, kUse<scatterInto<ScatterMode::Add>>},
      {"TensorScatterMax", 3, kUse<scatterInto<ScatterMode::Max>>},
      {"TensorScatterMin", 3, kUse<scatterInto<ScatterMode::Min>>},
      {"TensorScatterSub", 3, kUse<scatterInto<ScatterMode::Sub>>},
      {"TensorScatterUpdate", 3, kUse<scatterInto<ScatterMode::Update>>},

      {"DynamicPartition", 2, kUse<partition>, "*num_partitions"},
      {"DynamicStitch", kAnyInputs, kUse<stitch>},
      {"ParallelDynamicStitch", kAnyInputs, kUse<stitch>},

      {"InTopK", 2, [](In c) { return inTopK(c, c.attributes.integer("k")); }},
      {"InTopKV2", 3, [](In c) { return inTopK(c, c.integerAt(2)); }},
      {"ListDiff", 2, kUse<difference>, "out idx"},
      {"LowerBound", 2, kUse<searchSorted<false>>},
      {"NthElement", 2, kUse<nthElement>},
      {"TopK", 1, [](In c) { return largestItems(c, c.attributes.integer("k")); }, "values indices"},
      {"TopKV2", 2, [](In c) { return largestItems(c, c.integerAt(1)); }, "values indices"},
      {"Unique", 1, kUse<uniqueValues>, "y idx"},
      {"UniqueWithCounts", 1, kUse<uniqueValues>, "y idx count"},
      {"UnravelIndex", 2, kUse<unravelIndex>},
      {"UpperBound", 2, kUse<searchSorted<true>>},
      {"Where", 1, kUnary<nonZero>},
  };
}

}  // namespace dl4cpp::interop::tensorflow
