#include <gtest/gtest.h>

#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/nd/ops.h"
#include "interop/dl4j/fixture.h"

// tests/oracle/random draws these networks, and records the outputs that DL4J gives.
namespace dl4cpp::interop {
namespace {

/// Returns our output in the form of DL4J's, which has a row for each step where a sequence enters an OutputLayer.
nd::Tensor asInDl4j(const nd::Tensor& ours, const nd::Tensor& theirs) {
  return ours.rank() == 3 && theirs.rank() == 2 ? ours.permute({2, 0, 1}).reshape(theirs.shape()) : ours;
}

void expectOutputs(const nn::ComputationGraph& net, const test::Dl4jFixture& fixture) {
  const data::MultiDataSet batch = fixture.batch();
  const nd::Tensor theirs = fixture.arrays("outputs").at(0);
  const nd::Tensor ours = asInDl4j(net.output(batch.features, batch.featuresMasks).at(0), theirs);
  ASSERT_EQ(ours.shape(), theirs.shape());
  nd::Tensor errors = nd::abs(ours.castTo(theirs.dtype()) - theirs) / (nd::abs(theirs) + 1);
  if (!batch.featuresMasks.empty()) errors = errors * batch.featuresMasks[0].expandDims(1);
  EXPECT_LE(nd::max(errors).item(), 2e-5);
}

TEST(Dl4jRandomNetworks, GiveDl4jsOutputsOrAreRefused) {
  const ZipReader archive(str(test::kDl4jFixtures, "/dl4j-1.0.0-M2.1-random.zip"));
  std::vector<std::string> refusals;
  size_t opened = 0;
  for (const std::filesystem::path entry : archive.names()) {
    if (entry.extension() != ".json") continue;
    SCOPED_TRACE(entry);
    const test::Dl4jFixture fixture(entry.stem());
    try {
      expectOutputs(importDl4j(fixture.model()), fixture);
      ++opened;
    } catch (const InputError& error) {
      refusals.push_back(str(entry, ": ", error.message()));
    }
  }
  // DL4J stores no input shapes, and a few networks do not tell theirs.
  EXPECT_GT(opened, 5 * refusals.size()) << join(refusals, "\n");
}

}  // namespace
}  // namespace dl4cpp::interop
