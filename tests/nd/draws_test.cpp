#include <gmock/gmock.h>

#include <set>

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"
#include "nd/tensors.h"
#include "support/scratch.h"

namespace dl4cpp::nd::test {
namespace {

std::vector<Values> threeCalls(const std::function<Tensor()>& call) {
  return {call().toVector(), call().toVector(), call().toVector()};
}

size_t distinct(const std::vector<Values>& calls) { return std::set(calls.begin(), calls.end()).size(); }

TEST(Draws, AFunctionDrawsAnewFromARandomThatOutlivesItsCalls) {
  const auto calls = [] {
    Random random(5);
    const Function noisy([&](Tracer&, const Tensors& in) { return Tensors{in[0] + random.normal({4})}; },
                         [] { return 0; });
    const auto results = threeCalls([&] { return noisy({zeros({4})})[0]; });
    EXPECT_EQ(noisy.traceCount(), 1);
    return results;
  };
  EXPECT_EQ(distinct(calls()), 3);
  EXPECT_EQ(calls(), calls());
  EXPECT_EQ(calls()[0], Random(5).normal({4}).toVector());
}

TEST(Draws, ARandomThatTheBodyMakesDrawsAsItWouldOnArrays) {
  const Function fixed([](Tracer&, const Tensors& in) { return Tensors{in[0] + Random(5).normal({4})}; });
  EXPECT_THAT(threeCalls([&] { return fixed({zeros({4})})[0]; }), testing::Each(Random(5).normal({4}).toVector()));
}

TEST(Draws, AGradientSeesTheDrawOfItsOwnCall) {
  Random random(5);
  const Function dropout([&](Tracer&, const Tensors& in) {
    const Tensor y = in[0] * random.bernoulli({64}, 0.5);
    return Tensors{y, gradients(sum(y), in)[0]};
  });
  for (int call = 0; call < 3; ++call) {
    const Tensors results = dropout({ones({64})});
    EXPECT_EQ(results[0].toVector(), results[1].toVector());
  }
}

TEST(Draws, AGraphDrawsAnewFromASeedAndGoesOnOnceSaved) {
  Graph graph;
  Random random(graph.constant("seed", scalar(5, DataType::Int64)));
  graph.setName(random.uniform({4}), "noise");
  std::vector<Values> runs = threeCalls([&] { return graph.result(); });
  EXPECT_EQ(graph.traceCount(), 1);

  const dl4cpp::test::Scratch scratch;
  graph.save(scratch / "graph.zip");
  const Graph loaded = Graph::load(scratch / "graph.zip");
  for (const Values& run : threeCalls([&] { return loaded.result(); })) runs.push_back(run);
  EXPECT_EQ(distinct(runs), 6);
}

}  // namespace
}  // namespace dl4cpp::nd::test
