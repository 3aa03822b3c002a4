// The kernels that take rows from a table, and those that sum gradients into one, against the reference.
#include <gmock/gmock.h>

#include "dl4cpp/nd/internal/rows.h"
#include "nd/kernels.h"
#include "nd/tensors.h"

namespace dl4cpp::nd::test {
namespace {

TEST(Lookup, RowsOfOneTable) {
  for (const auto& [size, width] : {std::pair(3, 5), {50, 1}, {900, 37}, {40, 5000}}) {
    const Tensor rows = Random(2).integers({4, 50}, -size, size);
    const auto lookUp = [&](const Tensors& x) { return gather(tanh(x[0]), rows); };
    expectMethod("gather_rows: rows", 1, {{size, width}}, lookUp);
    expectMethod("by tile", 1, {{size, width}}, lookUp);
    expectAgreement("transposed", {{width, size}}, [&](const Tensors& x) { return gather(x[0].transpose(), rows); });
  }
}

TEST(Lookup, RowsOfAStackOfTables) {
  Draw draw;
  for (const int64_t width : {1, 1, 3, 21, 70}) {
    const Shape shape{draw(2, 9) * (width == 1 ? 100 : 1), draw(1, 30), width};
    const Tensor rows = Random(2).integers({draw(100, 600)}, 0, shape[1]);
    expectMethod("by table", 1, {shape}, [&](const Tensors& x) { return gather(x[0], rows, 1); });
  }
}

TEST(Lookup, Bags) {
  Draw draw;
  for (const int64_t width : {1, 8, 19, 300}) {
    const int64_t size = draw(2, 3000);
    const Shape bags{draw(1, 40), draw(1, 60)};
    const Tensor rows = Random(2).integers(bags, 0, size);
    const Tensor kept = Random(3).bernoulli(bags, 0.7);
    const auto sumUp = [&](const Tensors& x) { return embeddingBag(tanh(x[0]), rows, x[1] * kept); };
    expectMethod("bag_rows: rows", 1, {{size, width}, bags}, sumUp);
    expectMethod("bag_rows_adjoint: by tile", 1, {{size, width}, bags}, sumUp);
  }
}

TEST(Lookup, ABagLeavesOutARowWhoseWeightIsZero) {
  const Function sumUp([](Tracer&, const Tensors& x) { return Tensors{embeddingBag(x[0], x[1], x[2])}; });
  const Tensor table = array<float>({INFINITY, 3}).reshape({2, 1});
  EXPECT_EQ(sumUp({table, array<int64_t>({0, 1}).reshape({1, 2}), array<float>({0, 2}).reshape({1, 2})})[0].item(), 6);
}

TEST(Lookup, UniqueRowsComeInOrderOfFirstAppearance) {
  const Function unique([](Tracer&, const Tensors& x) {
    const auto [rows, inverse] = uniqueRows(x[0], 5000);
    return Tensors{rows, inverse};
  });
  for (const int64_t count : {1, 7, 3000, 9000}) {
    const Tensor indices = Random(count).integers({count}, 0, 5000).castTo(DataType::Int64);
    const Tensors actual = unique({indices});
    const ExecutionScope scope({.referenceKernels = true});
    const Tensors expected = unique({indices});
    for (size_t i = 0; i < 2; ++i) EXPECT_TRUE(areClose(actual[i], expected[i], 0)) << count;
  }
}

TEST(Lookup, ABadIndexIsNamed) {
  const Function convert([](Tracer&, const Tensors& x) { return Tensors{toIndices(x[0], 4, "ids")}; });
  EXPECT_TRUE(areClose(convert({array<float>({0, 3})})[0], array<int64_t>({0, 3}), 0));
  for (const float bad : {-1.0F, 4.0F, 0.5F, 1e30F, NAN}) {
    EXPECT_THAT([&] { convert({array<float>({1, bad})}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(str("ids: index ", bad, " is not"))));
  }
}

}  // namespace
}  // namespace dl4cpp::nd::test
