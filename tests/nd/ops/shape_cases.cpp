#include "dl4cpp/nd/random.h"
#include "nd/ops/op_cases.h"

namespace dl4cpp::nd::test {
namespace {

const Input kCube = real({3, 4, 5});

Tensors both(const TopK& top) { return {top.values, top.indices}; }
Tensors allThree(const Unique& found) { return {found.values, found.indices, found.counts}; }

void addShapeOps(OpCases& cases) {
  OpCases rows{
      {ND(a.reshape({5, 12})), "a.reshape(5, 12)", {kCube}},
      {ND(a.reshape({2, -1, 3})), "a.reshape(2, -1, 3)", {kCube}},
      {ND(a.transpose()), "a.swapaxes(1, 2)", {kCube}},
      {ND(a.moveAxis(0, -1)), "moveaxis(a, 0, -1)", {kCube}},
      {ND(a.slice(1, 1, 3)), "a[:, 1:3]", {kCube}},
      {ND(a.slice(2, 1, kEnd, 2)), "a[:, :, 1::2]", {kCube}},
      {ND(a.slice(-1, -2, kEnd, -2).slice(0, -9, 2)), "a[-9:2, :, -2::-2]", {kCube}},
      {ND(a.select(1, -1)), "a[:, -1]", {kCube}},
      {ND(a[2]), "a[2]", {kCube}},
      {ND(a.expandDims(0).expandDims(2).squeeze()), "a[None, :, None].squeeze()", {kCube}},
      {ND(a.expandDims(1).broadcastTo({2, 3, 2, 4, 5})), "broadcast_to(a[:, None], (2, 3, 2, 4, 5))", {kCube}},
      {ND(concat({a, b, a}, 1)), "concatenate([a, b, a], 1)", {kCube, real({3, 2, 5})}},
      {ND(concat({b, a}, 0)), "concatenate([b, a], 0)", {kCube, real({0, 4, 5})}},
      {ND(split(a, 2, 1)), "tuple(split(a, 2, 1))", {kCube}},
      {ND(splitSizes(a, {1, -1, 2}, -1)), "tuple(split(a, [1, 3], -1))", {kCube}},
      {ND(unstack(a, 1)), "unstack(a, axis=1)", {kCube}},
      {ND(pad(a, {1, 0, 2}, {0, 3, 1})), "pad(a, [(1, 0), (0, 3), (2, 1)])", {kCube}},
      {ND(pad(a, {1, 0, 0}, {0, 1, 0}, PadMode::Constant, b)),
       "pad(a, [(1, 0), (0, 1), (0, 0)], constant_values=b)",
       {kCube, real({})}},
      {ND(pad(a, {2, 0, 1}, {1, 3, 0}, PadMode::Reflect)), "pad(a, [(2, 1), (0, 3), (1, 0)], 'reflect')", {kCube}},
      {ND(pad(a, {3, 0, 1}, {1, 4, 0}, PadMode::Symmetric)), "pad(a, [(3, 1), (0, 4), (1, 0)], 'symmetric')", {kCube}},
      {ND(tile(a, {2, 1, 3})), "tile(a, (2, 1, 3))", {kCube}},
      {ND(gatherElements(a, b, 1)), "take_along_axis(a, b, 1)", {kCube, whole({3, 6, 5}, -4, 4)}},
      {ND(both(topK(a, 3, 1))), "torch.topk(a, 3, 1)", {kCube}},
  };
  for (const Axes& order : std::vector<Axes>{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}) {
    rows.push_back({ND(a.permute(order)), str("a.transpose(", order, ")"), {kCube}});
  }
  for (const Axes& axes : axisSets()) {
    rows.push_back({ND(reverse(a, axes)), str("flip(a, ", axes, " or None)"), {kCube}});
  }
  for (const int64_t axis : {0, 1, 2, -1}) {
    const std::string end = str(", ", axis, ")");
    rows.push_back({ND(a.expandDims(axis)), "expand_dims(a" + end, {kCube}});
    rows.push_back(
        {ND(a.expandDims(axis).squeeze({axis})), str("expand_dims(a", end, ".squeeze(", axis, ")"), {kCube}});
    rows.push_back({ND(concat({a, b}, axis)), "concatenate([a, b]" + end, {kCube, kCube}});
    rows.push_back({ND(stack({a, b}, axis)), "stack([a, b]" + end, {kCube, kCube}});
    rows.push_back({ND(repeat(a, 2, axis)), "repeat(a, 2" + end, {kCube}});
    rows.push_back({ND(sort(a, axis)), "sort(a" + end, {kCube}});
    rows.push_back({ND(sort(a, axis, SortOrder::Descending)), "-sort(-a" + end, {kCube}});
    rows.push_back({ND(gather(a, b, axis)), "take(a, b" + end, {kCube, whole({2, 3}, -3, 3)}});
  }
  using enum ScatterMode;
  for (const auto& mode : std::vector<std::pair<ScatterMode, const char*>>{{Update, "None"},
                                                                           {Add, "add"},
                                                                           {Sub, "subtract"},
                                                                           {Mul, "multiply"},
                                                                           {Div, "divide"},
                                                                           {Min, "minimum"},
                                                                           {Max, "maximum"}}) {
    rows.push_back({ND(scatter(a, b, c, mode.first, 1)),
                    str("scatter(", mode.second, ", a, b, c, 1)"),
                    {kCube, whole({5}, 0, 3), real({3, 5, 5}, 0.5, 2)}});
    rows.push_back({ND(scatter(a, b, c, mode.first)),
                    str("scatter(", mode.second, ", a, b, c, 0)"),
                    {kCube, whole({2, 2}, -2, 1), real({5}, 0.5, 2)}});
  }
  for (OpCase& row : rows) row.gradient = Gradient::InEveryLayout;
  cases.insert(cases.end(), rows.begin(), rows.end());
}

void addOthers(OpCases& cases) {
  const Input none = real({0, 3});
  const Input small = whole({4, 5}, 0, 6);
  const OpCases rows{
      {ND(a.reshape({3, 0}).transpose()), "a", {none}},
      {ND(a.slice(0, 2, 1)), "a[2:1]", {kCube}},
      {ND(reverse(tile(a, {2, 2}))), "tile(a, (2, 2))", {none}},
      {ND(pad(a, {1, 0}, {1, 1})), "pad(a, [(1, 1), (0, 1)])", {none}},
      {ND(stack({a, b})), "stack([a, b])", {real({}), real({})}},
      {ND(tile(pad(reverse(a), {}, {}), {})), "a", {real({})}},
      {ND(gather(a, b)), "a[b]", {kCube, whole({0}, 0, 1)}},
      {ND(gather(a, b)), "a[b]", {kCube, whole({}, 0, 3)}},
      {ND(gather(a, b, 1)), "a[:, b]", {none, whole({2}, 0, 3)}},
      {ND(gather(a, b)), "a[b]", {real({300, 130}), whole({20, 30}, 0, 300)}},
      {ND(gather(a, floor(b))), "a[b.astype(int)]", {kCube, real({4}, 0, 2.9)}},
      {ND(scatter(a, b, c, ScatterMode::Add)),
       "scatter(add, a, b, c, 0)",
       {small, whole({6}, 0, 4), whole({6, 5}, -9, 9)}},
      {ND(oneHot(a, 4)), "a[..., None] == arange(4)", {whole({3, 5}, -1, 6)}},
      {ND(oneHot(a, 6, 1, DataType::UInt8)), "a[:, None] == arange(6)[:, None]", {small}},
      {ND(both(topK(a, 4))), "-sort(-a)[:, :4], argsort(-a, kind='stable')[:, :4]", {small}},
      {ND(both(topK(a, 0))), "a[..., :0], a[..., :0]", {kCube}},
      {ND(sort(a, 0)), "a", {none}},
      {ND(argSort(a)), "argsort(a, kind='stable')", {whole({70, 300}, 0, 9)}},
      {ND(argSort(a, 0, SortOrder::Descending, DataType::UInt8)), "argsort(-a, 0, kind='stable')", {small}},
      {ND(unique(a).values), "unique_in_order(a)[0]", {real({6})}},
      {ND(allThree(uniqueWithCounts(a, DataType::Int32))), "unique_in_order(a)", {small}},
      {ND(allThree(uniqueWithCounts(a))), "a, a, a", {whole({0}, 0, 1)}},
      {ND(bincount(a)), "bincount(a.ravel())", {small}},
      {ND(bincount(a, b, 9)), "bincount(a.ravel(), b.ravel(), 9)", {small, real({4, 5})}},
      {ND(Tensors{shapeOf(a), sizeOf(a, DataType::Int32)}), "array(a.shape), a.size", {kCube}},
      {ND(Tensors{zerosLike(a), onesLike(a), fullLike(a, b)}), "0 * a, 0 * a + 1, 0 * a + b", {kCube, real({})}},
  };
  cases.insert(cases.end(), rows.begin(), rows.end());
}

void addDraws(OpCases& cases) {
  const auto from = [](const Tensor& key) { return Random(key.castTo(DataType::Int64)); };
  const std::vector<Input> key{whole({2}, 0, 1000)};
  const OpCases rows{
      {ND(from(a).uniform({999}, -1, 3, DataType::Float64)), "-1 + 4 * fractions(a, 999)", key},
      {ND(from(a).bernoulli({999}, 0.3)), "fractions(a, 999) < 0.3", key},
      {ND(from(a).integers({999}, -3, 7)), "floor(-3 + 10 * fractions(a, 999))", key},
      // A seed gives other draws in each run, and draws_test.cpp follows those.
      {ND(floor(from(a[0]).uniform({999}, 4, 5))), "full(999, 4)", key},
      // Rounded, because the quantile is an approximation.
      {ND(round(from(a).normal({999}, 5, 100, DataType::Float64))), "rint(5 + 100 * special.ndtri(fractions(a, 999)))",
       key},
      {ND(round(from(a).truncatedNormal({999}, 0, 100, DataType::Float64))),
       "rint(100 * special.ndtri(0.5 + torch.erf(array(2**0.5)) * (fractions(a, 999) - 0.5)))", key},
  };
  cases.insert(cases.end(), rows.begin(), rows.end());
}

const AddCases kShapeOps(addShapeOps);
const AddCases kOthers(addOthers);
const AddCases kDraws(addDraws);

}  // namespace
}  // namespace dl4cpp::nd::test
