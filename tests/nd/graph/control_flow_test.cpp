#include "dl4cpp/nd/control_flow.h"

#include <gmock/gmock.h>

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nd/ops.h"
#include "nd/tensors.h"
#include "support/errors.h"

namespace dl4cpp::nd::test {
namespace {

using dl4cpp::test::errorOf;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using enum DataType;

/// How many steps take `start` to 1, halving it if it is even and else going to 3n + 1.
Tensor collatzSteps(const Tensor& start) {
  return whileLoop(
      {start, scalar(0, Int32)}, [](const Tensors& s) { return notEqual(s[0], 1); },
      [](const Tensors& s) {
        const Tensors next =
            cond(equal(mod(s[0], 2), 0), [&] { return Tensors{s[0] / 2}; }, [&] { return Tensors{s[0] * 3 + 1}; });
        return Tensors{next[0], s[1] + 1};
      })[1];
}

TEST(ControlFlow, IsTheSameOnArraysAndInFunctionsAndGraphs) {
  Graph graph;
  collatzSteps(graph.placeholder("n", Int32, {}));
  const Function function([](Tracer&, const Tensors& inputs) { return Tensors{collatzSteps(inputs[0])}; });
  for (const auto& [start, steps] : {std::pair{1, 0}, {6, 8}, {27, 111}}) {
    const Tensor n = scalar(start, Int32);
    EXPECT_EQ(collatzSteps(n).item(), steps);
    EXPECT_EQ(function({n})[0].item(), steps);
    EXPECT_EQ(graph.result({{"n", n}}).item(), steps);
  }
}

TEST(ControlFlow, RunsOnlyTheBranchTaken) {
  Graph graph;
  const Variable table = graph.constant("table", vectorOf({5, 6}));
  const Variable index = graph.placeholder("i", Int32, {});
  const Tensors found = cond(less(index, 2), [&] { return Tensors{gather(table, index)}; }, [] { return Tensors(1); });
  graph.setName(found[0] + 1, "next");
  EXPECT_EQ(graph.run({{"i", scalar(1, Int32)}})["next"].item(), 7);
  EXPECT_TRUE(graph.run({{"i", scalar(9, Int32)}}).isAbsent("next"));
}

TEST(ControlFlow, NestedLoopsReadOuterValuesAndGrowTheirState) {
  Graph graph;
  const Variable count = graph.placeholder("count", Int32, {});
  const Variable step = graph.variable("step", scalar(10));
  const Tensors last = whileLoop(
      {scalar(0, Int32), zeros({0, 1})}, [&](const Tensors& outer) { return less(outer[0], count); },
      [&](const Tensors& outer) {
        const Tensors inner = whileLoop(
            {scalar(0, Int32), zeros({1, 1})}, [&](const Tensors& s) { return less(s[0], outer[0]); },
            [&](const Tensors& s) { return Tensors{s[0] + 1, s[1] + step}; });
        return Tensors{outer[0] + 1, concat({outer[1], inner[1]}, 0)};
      });
  EXPECT_THAT(last[1].shape(), ElementsAre(-1, 1));
  EXPECT_THAT(graph.result({{"count", scalar(3, Int32)}}).toVector(), ElementsAre(0, 10, 20));
  EXPECT_THAT(graph.summary(), HasSubstr("(state_0, state_1, outer_0) -> "));
}

TEST(ControlFlow, GradientsFollowTheBranchAndTheTurnsTaken) {
  // y is x^n, for the least n that takes it to 10 or beyond, or -3 x where x is at most 1.
  const auto power = [](const Tensor& x) {
    const auto grown = [&] {
      return whileLoop(
          {x}, [](const Tensors& s) { return s[0] < 10; }, [&](const Tensors& s) { return Tensors{s[0] * x}; });
    };
    return cond(x > 1, grown, [&] { return Tensors{x * -3}; })[0];
  };
  const Function slope([&](const Tensors& in) { return gradients(power(in[0]), in); });
  Graph graph;
  graph.setName(power(graph.placeholder("x", Float32, {})), "y");
  for (const auto& [x, expected] : {std::pair{2.0, 4 * 8.0}, {3.0, 3 * 9.0}, {11.0, 1.0}, {0.5, -3.0}}) {
    EXPECT_EQ(slope({scalar(x)})[0].item(), expected);
    EXPECT_EQ(graph.gradients("y", {{"x", scalar(x)}}, {"x"}).at("x").item(), expected);
  }
}

TEST(ControlFlow, GradientsPassThroughLists) {
  Graph graph;
  const TensorArray rows = TensorArray::unstack(graph.variable("x", counting({3, 2})));
  graph.setName(sum(rows.write(0, rows.read(1) * rows.read(2)).stack()), "y");
  EXPECT_THAT(graph.gradients("y").at("x").toVector(), ElementsAre(0, 0, 5, 6, 3, 4));
}

TEST(ControlFlow, RefusesMisuse) {
  Graph graph;
  const Variable x = graph.variable("x", scalar(1));
  const auto below = [](const Tensors& s) { return less(s[0], 3); };
  Tensor leaked;
  whileLoop({x}, below, [&](const Tensors& s) { return Tensors{leaked = s[0] * 2}; });

  EXPECT_THAT(errorOf([&] { leaked + x; }), HasSubstr("used outside"));
  EXPECT_THAT(errorOf([&] { leaked.eval(); }), HasSubstr("inside a branch or a loop"));
  EXPECT_THAT(errorOf([&] { whileLoop({x}, below, [](const Tensors&) { return Tensors(); }); }), HasSubstr("gives 0"));
  EXPECT_THAT(
      errorOf([&] { whileLoop({scalar(1)}, below, [](const Tensors& s) { return Tensors{s[0].castTo(Int8)}; }); }),
      HasSubstr("from float32 into int8"));
  EXPECT_THAT(errorOf([&] { cond(ones({2}), {}, {}); }), HasSubstr("single bool, not float32[2]"));
}

TEST(TensorArray, WritesGiveNewLists) {
  const TensorArray first = TensorArray::unstack(counting({2, 2}));
  const TensorArray second = first.scatter(array<int32_t>({3, 0}), -counting({2, 2}));
  EXPECT_THAT(first.stack().toVector(), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(second.gather(array<int32_t>({0, 1})).toVector(), ElementsAre(-2, -3, 2, 3));
  EXPECT_THAT(second.write(2, ones({1})).concat().toVector(), ElementsAre(-2, -3, 2, 3, 1, 0, -1));
  EXPECT_EQ(second.size().item(), 4);
  EXPECT_THAT(errorOf([&] { second.read(2); }), HasSubstr("item 2 was never written"));
  EXPECT_THAT(errorOf([&] { second.read(4); }), HasSubstr("index 4 is out of range"));
  EXPECT_THAT(errorOf([&] { second.write(0, ones({1}, Int8)).size(); }), HasSubstr("cannot hold int8"));
  EXPECT_THAT(errorOf([&] { second.write(1LL << 40, ones({1})).size(); }), HasSubstr("is not in"));
}

TEST(TensorArray, IsAListAmongTheOutputs) {
  Graph graph;
  const Variable x = graph.variable("x", counting({3, 2}));
  graph.setName(TensorArray::unstack(x).handle(), "rows");
  const Tensors rows = graph.run().list("rows");
  graph.array("x").assign(0);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_THAT(rows[2].toVector(), ElementsAre(4, 5));
}

}  // namespace
}  // namespace dl4cpp::nd::test
