// These ops take or give indices.
#include <cmath>
#include <map>

#include "mapping/shared_ops.h"
#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

/// Returns indices counted from the front, each checked before it is combined with others.
Tensor within(const Tensor& indices, int64_t size) { return findOp("check_indices")({indices}, {{"size", size}}); }

/// A constant index is a view, where a gather would copy.
Tensor gathered(In c) {
  const int64_t axis = c.integer("axis", 0);
  return !c[1].isSymbolic() && c[1].rank() == 0 ? c[0].select(axis, c.integerAt(1)) : gather(c[0], c[1], axis);
}

/// Returns the place in a flattened `x` of each element that `indices` picks along `axis`.
Tensor flatIndices(const Tensor& x, const Tensor& indices, int64_t axis) {
  Tensor flat = zeros({}, DataType::Int64);
  for (int64_t k = 0; k < withRank(indices, x.rank(), "the indices").rank(); ++k) {
    const Tensor own = k == checkedAxis(axis, x.rank()) ? indices : alongAxis(positions(indices.dim(k)), k, x.rank());
    flat = flat * x.dim(k) + within(own, x.dim(k));
  }
  return flat;
}

ScatterMode modeOf(In c) {
  const std::string_view name = c.choice("reduction", {"none", "add", "mul", "max", "min"});
  using enum ScatterMode;
  return name == "none" ? Update : name == "add" ? Add : name == "mul" ? Mul : name == "max" ? Max : Min;
}

Tensor scatterElements(In c) {
  const Tensor flat = flatIndices(c[0], c[1], c.attributes.integer("axis"));
  return scatter(c[0].reshape({c[0].size()}), flat, c[2], modeOf(c)).reshape(c[0].shape());
}

/// This holds `x` with its first `batch` axes and those that `indices` covers as one, and the indices along that.
struct Rows {
  Rows(const Tensor& x, const Tensor& indices, int64_t batch = 0) {
    const Shape shared = sizesOf(x, 0, batch);
    require(batch >= 0 && batch < indices.rank(), "batch_dims cannot be ", batch, " for indices of shape ",
            indices.shape());
    const int64_t end = batch + indices.dim(-1);
    all = x.reshape(joined({elementCount(sizesOf(x, 0, end))}, sizesOf(x, end)));
    numbers = positions(elementCount(shared)).reshape(joined(shared, Shape(indices.rank() - batch - 1, 1)));
    for (int64_t axis = batch; axis < end; ++axis)
      numbers = numbers * x.dim(axis) + within(indices.select(-1, axis - batch), x.dim(axis));
  }

  Tensor all;
  Tensor numbers;
};

Tensor gatherNd(In c) {
  const Rows rows(c[0], c[1], c.integer("batch_dims", 0));
  return gather(rows.all, rows.numbers);
}

Tensor scatterNd(In c) {
  const Rows rows(c[0], c[1]);
  return scatter(rows.all, rows.numbers, c[2], modeOf(c)).reshape(c[0].shape());
}

/// Writes each example's update into its cache, from that example's index on.
Tensor tensorScatter(In c) {
  const Tensor& cache = c[0];
  const int64_t axis = c.attributes.integer("axis");
  Tensor steps = alongAxis(positions(c[1].dim(axis)), axis, cache.rank());
  if (c.has(2)) steps = steps + alongAxis(c[2], 0, cache.rank());
  if (c.choice("mode", {"linear", "circular"}) == "circular") steps = floorMod(steps, cache.dim(axis));
  const Tensor flat = flatIndices(cache, steps.broadcastTo(c[1].shape()), axis);
  return scatter(cache.reshape({cache.size()}), flat, c[1]).reshape(cache.shape());
}

Tensor compress(In c) {
  const Tensor kept = nonZero(withRank(c[1], 1, "the condition")).squeeze({1});
  return c.attributes.has("axis") ? gather(c[0], kept, c.attributes.integer("axis")) : gather(c[0].reshape({-1}), kept);
}

/// Gives the different slices, where each first comes, which of them each slice is, and how often each comes.
Tensors uniqueSlices(In c) {
  const Tensor x = c.attributes.has("axis") ? c[0] : c[0].reshape({c[0].size()});
  const int64_t axis = c.integer("axis", 0);
  // An element's rank among the different values stands for it, whatever its dtype.
  const Unique elements = unique(x.eval().moveAxis(axis, 0).reshape({x.size()}));
  const Shape ranks = gather(argSort(argSort(elements.values)), elements.indices).toVector<int64_t>();
  const int64_t count = x.dim(axis);
  std::map<Shape, Shape> places;
  for (int64_t i = 0, size = x.size() / std::max<int64_t>(count, 1); i < count; ++i)
    places[{ranks.begin() + i * size, ranks.begin() + (i + 1) * size}].push_back(i);
  std::vector<Shape> groups;
  for (auto& [slice, own] : places) groups.push_back(std::move(own));
  if (!c.flag("sorted")) std::ranges::sort(groups);

  Shape first;
  Shape inverse(count);
  Shape counts;
  for (const Shape& group : groups) {
    for (const int64_t place : group) inverse[place] = std::ssize(first);
    first.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  return {gather(x, array(first), axis), array(first), array(inverse), array(counts)};
}

/// Gives a row of example, class and box for each box that is kept.
Tensor suppress(In c) {
  Tensor boxes = withRank(c[0], 3, "the boxes").eval();
  const Tensor scores = withRank(c[1], 3, "the scores").eval();
  if (c.flag("center_point_box")) {
    const Tensors halves = split(boxes, 2, 2);
    boxes = concat({halves[0] - halves[1] / 2, halves[0] + halves[1] / 2}, 2);
  }
  const Suppression rule{c.has(2) ? c.integerAt(2) : 0, c.has(3) ? c.realAt(3) : 0, c.has(4) ? c.realAt(4) : -HUGE_VAL};
  Shape rows;
  unrolled(elementCount(sizesOf(scores, 0, 2)), "classes");
  for (int64_t example = 0; example < scores.dim(0); ++example) {
    for (int64_t label = 0; label < scores.dim(1); ++label) {
      for (const int64_t box : nonMaxSuppression(boxes[example], scores[example][label], rule).indices)
        rows.insert(rows.end(), {example, label, box});
    }
  }
  return array(rows, {std::ssize(rows) / 3, 3});
}

}  // namespace

Mappers indexMappers() {
  return {
      {"Gather", kUse<gathered>},
      {"GatherElements",
       [](In c) { return gather(c[0].reshape({c[0].size()}), flatIndices(c[0], c[1], c.attributes.integer("axis"))); }},
      {"GatherND", kUse<gatherNd>},
      {"Scatter", kUse<scatterElements>},
      {"ScatterElements", kUse<scatterElements>},
      {"ScatterND", kUse<scatterNd>},
      {"TensorScatter", kUse<tensorScatter>},

      {"Compress", kUse<compress>},
      {"NonMaxSuppression", kUse<suppress>},
      {"NonZero", [](In c) { return nonZero(c[0]).transpose(); }},
      {"Unique", kUse<uniqueSlices>},
  };
}

}  // namespace dl4cpp::interop::onnx
