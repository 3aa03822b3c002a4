#include "dl4cpp/nd/internal/cross_entropy.h"
#include "dl4cpp/nd/internal/rows.h"
#include "nd/ops/op_cases.h"

namespace dl4cpp::nd::test {
namespace {

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Tensors allOf(const LstmResult& result) { return {result.output, result.last.hidden, result.last.cell}; }
Tensors statisticsOf(const BatchNormResult& result) { return {result.mean, result.variance}; }

void addWindows(OpCases& cases) {
  struct Geometry {
    int64_t channels;
    int64_t filters;
    Shape size;
    Shape kernel;
    Sliding sliding = {};
    int64_t groups = 1;
  };
  const std::vector<Geometry> table{
      {3, 5, {11}, {3}},
      {4, 6, {13}, {3}, {{2}, {2}, {3}, {0}}, 2},
      {1, 20, {9, 8}, {5, 5}},
      {3, 4, {7, 6}, {3, 2}, {{2, 1}, {}, {1, 0}, {2, 1}}},
      {17, 33, {6, 7}, {3, 3}, {{}, {}, {1, 1}, {1, 1}}},
      {16, 32, {8, 8}, {2, 2}, {{2, 2}}},
      {19, 7, {5, 5}, {1, 1}, {{2, 2}}},
      {5, 10, {9, 7}, {2, 3}, {{}, {3, 2}, {1, 1}, {0, 1}}, 5},
      {2, 3, {4, 5, 6}, {2, 3, 2}, {{1, 2, 2}, {}, {0, 1, 1}, {1, 1, 0}}},
  };
  for (const Geometry& row : table) {
    const Sliding& sliding = row.sliding;
    const std::string window = str("Window(", row.kernel, ", ", sliding.stride, ", ", sliding.dilation, ", ",
                                   sliding.padBefore, ", ", sliding.padAfter, ").");
    const Input x = real(joined({3, row.channels}, row.size));
    const Input weights = real(joined({row.filters, row.channels / row.groups}, row.kernel), -0.5, 0.5);
    const Input transposed = real(joined({row.channels, row.filters / row.groups}, row.kernel), -0.5, 0.5);
    const Input bias = real({row.filters});
    const auto convolve = ND(convolution(a, b, c, sliding, row.groups));
    const OpCases rows{
        {convolve, str(window, "convolve(a, b, c, ", row.groups, ")"), {x, weights, bias}},
        {convolve, str(window, "convolve(a, b, None, ", row.groups, ")"), {x, weights}},
        {ND(transposedConvolution(a, b, c, sliding, row.groups)),
         str(window, "transposed(a, b, c, ", row.groups, ")"),
         {x, transposed, bias}},
        {ND(patches(a, row.kernel, sliding, 1.5)), window + "patches(a, 1.5)", {x}},
        {ND(maxPool(a, row.kernel, sliding)), window + "patches(a, -inf).max(2)", {x}},
        {ND(averagePool(a, row.kernel, sliding)), str("nanmean(", window, "patches(a, nan), 2)"), {x}},
        {ND(averagePool(a, row.kernel, sliding, true)), window + "patches(a, 0).mean(2)", {x}},
    };
    cases.insert(cases.end(), rows.begin(), rows.end());
  }
  const Sliding strided{{2, 1}, {}, {1, 0}, {0, 0}};
  cases.push_back({ND(locallyConnected(a, b, c, {2})),
                   "Window([2]).local(a, b, c)",
                   {real({2, 3, 5}), real({4, 6, 7}), real({7})}});
  cases.push_back({ND(locallyConnected(a, b, c, {2, 3}, strided)),
                   "Window([2, 3], [2, 1], [], [1, 0], [0, 0]).local(a, b, 0)",
                   {real({2, 3, 5, 4}), real({6, 18, 5})}});
}

void addNormalizations(OpCases& cases) {
  for (const Shape& shape : std::vector<Shape>{{6, 5}, {3, 19, 7}, {4, 32, 3, 5}}) {
    const std::vector<Input> inputs{real(shape, -1, 3), real({shape[1]}), real({shape[1]})};
    const OpCases rows{
        {ND(batchNorm(a, b, c, 1e-3).output), "F.batch_norm(a, None, None, b, c, True, eps=1e-3)", inputs},
        {ND(statisticsOf(batchNorm(a, b, c))), "[f(a, (0, *range(2, a.ndim))) for f in (mean, var)]", inputs,
         Gradient::Skipped},
        {ND(layerNorm(a, b, c, 1)), "F.layer_norm(a.swapaxes(1, -1), b.shape, b, c).swapaxes(1, -1)", inputs},
        {ND(layerNorm(a, b, c, -1, 0.1)), "F.layer_norm(a, b.shape, b, eps=0.1)", {real(shape), real({shape.back()})}},
    };
    cases.insert(cases.end(), rows.begin(), rows.end());
    for (const int64_t axis : {0, 1, -1}) {
      const std::string arguments = str("(a, ", axis, ")");
      cases.push_back({ND(softmax(a, axis)), "F.softmax" + arguments, {real(shape)}});
      cases.push_back({ND(logSoftmax(a, axis)), "F.log_softmax" + arguments, {real(shape)}});
      cases.push_back({ND(softmaxCrossEntropy(a, b, axis)),
                       str("-sum(b * F.log_softmax", arguments, ", ", axis, ")"),
                       {real(shape), real(shape, 0, 1)}});
    }
  }
  cases.push_back({ND(softmax(a)), "F.softmax(a, -1)", {real({3, 5}, 900, 904)}});
}

/// Doubles the rows that `indices` name, the way that a sparse update does.
Tensor withRowsDoubled(const Tensor& table, const Tensor& indices) {
  const Tensor rows = uniqueRows(indices.castTo(DataType::Int64), table.dim(0)).rows;
  return putRows(table, rows, gather(table, rows) * 2);
}

void addLinear(OpCases& cases) {
  cases.push_back(
      {ND(embeddingBag(a, b, c)), "(a[b] * c[..., None]).sum(1)", {real({7, 19}), whole({3, 5}, 0, 7), real({3, 5})}});
  cases.push_back({ND(sparseSoftmaxCrossEntropy(a, b.castTo(DataType::Int64))),
                   "log(exp(a).sum(1)) - a[arange(6), b]",
                   {real({6, 19}), whole({6}, 0, 19)}});
  for (const int64_t count : {4, 30}) {
    cases.push_back({ND(withRowsDoubled(a, b)),
                     "a * (1 + isin(arange(9), b))[:, None]",
                     {real({9, 5}), whole({count}, 0, 9)},
                     Gradient::Skipped});
  }
  for (const Shape& shape : std::vector<Shape>{{1, 7}, {37, 65}, {0, 3}, {3, 17, 5}, {2, 3, 4, 5}}) {
    const std::string product = "einsum('bi...,io->b...o', a, b)";
    const Input weights = real({shape[1], 19}, -0.5, 0.5);
    cases.push_back({ND(linear(a, b)), str("moveaxis(", product, ", -1, 1)"), {real(shape), weights}});
    cases.push_back({ND(relu(linear(a, b, c))),
                     str("moveaxis(", product, " + c, -1, 1).clip(0)"),
                     {real(shape), weights, real({19})}});
  }
}

void addSequences(OpCases& cases) {
  for (const auto& [batch, in, n, steps] :
       std::vector<std::array<int64_t, 4>>{{1, 2, 3, 1}, {3, 5, 4, 6}, {9, 7, 19, 4}}) {
    std::vector<Input> inputs{real({batch, in, steps}), real({in, 4 * n}, -0.5, 0.5), real({n, 4 * n}, -0.5, 0.5),
                              real({4 * n})};
    const auto run = ND(allOf(lstm(a, b, c, d, {e, f}, g.defined() ? g.castTo(a.dtype()) : g)));
    cases.push_back({run, "lstm(a, b, c, d)", inputs});
    inputs.insert(inputs.end(), 2, real({batch, n}, -1, 1));
    cases.push_back({run, "lstm(a, b, c, d, e, f)", inputs});
    inputs.push_back(flags({batch, steps}));
    cases.push_back({run, "lstm(a, b, c, d, e, f, g)", inputs});
  }
  for (const auto& sizes : std::vector<std::array<int64_t, 5>>{{1, 3, 3, 4, 4}, {2, 4, 3, 5, 7}, {3, 16, 16, 19, 19}}) {
    const auto [count, keySize, valueSize, queries, keys] = sizes;
    const int64_t heads = count;
    for (const bool causal : {false, true}) {
      std::vector<Input> inputs{real({2, heads * keySize, queries}), real({2, heads * keySize, keys}),
                                real({2, heads * valueSize, keys})};
      const auto run = ND(attention(a, b, c, heads, d.defined() ? d.castTo(a.dtype()) : d, causal));
      const std::string call = str("attention(a, b, c, ", heads, ", ", int{causal});
      cases.push_back({run, call + ")", inputs});
      inputs.push_back(flags({2, keys}));
      cases.push_back({run, call + ", d)", inputs});
    }
  }
}

const AddCases kWindows(addWindows);
const AddCases kNormalizations(addNormalizations);
const AddCases kLinear(addLinear);
const AddCases kSequences(addSequences);

}  // namespace
}  // namespace dl4cpp::nd::test
