// The updaters are written in plain ops, which the CPU backend must recognise to run each as a single loop.
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nn/layers/embedding.h"
#include "nn/networks.h"

namespace dl4cpp::nn::testbed {
namespace {

/// Gives the name of each kernel in one training step that does any part of an update.
std::vector<std::string> updateKernels(const AnyUpdater& updater) {
  ComputationGraph net(perceptron(builder().dataType(DataType::Float32).updater(updater)));
  const data::DataSet examples = batch();
  nd::Profiler profiler;
  const nd::ExecutionScope scope({.profiler = &profiler});
  net.fit(examples);
  std::vector<std::string> kernels;
  for (const nd::Profiler::Entry& entry : profiler.entries()) {
    // Every update that is tested here takes a square root, alone or in one of these loops.
    for (const char* loop : {"sqrt", "adam", "rms_prop", "adaptive"}) {
      if (entry.kernel.find(loop) != std::string::npos) kernels.push_back(entry.kernel);
    }
  }
  return kernels;
}

TEST(Updaters, AdamAndRmsPropEachRunAsOneLoop) {
  using ::testing::AllOf, ::testing::Each, ::testing::EndsWith, ::testing::IsEmpty, ::testing::Not;
  EXPECT_THAT(updateKernels(Adam()), AllOf(Not(IsEmpty()), Each(EndsWith("tiles:adam_update"))));
  EXPECT_THAT(updateKernels(RmsProp()), AllOf(Not(IsEmpty()), Each(EndsWith("tiles:rms_prop_update"))));
}

// The loop passes over runs of zeros. Float64 takes the plain ops, which do not.
TEST(Updaters, AdamMovesEveryRowThatHasEverHadAGradient) {
  for (const int64_t width : {7, 100, 384}) {
    ComputationGraph single(builder(InputType::feedForward(1))
                                .dataType(DataType::Float32)
                                .updater(Adam(0.1))
                                .addLayer("rows", Embedding().nIn(301).nOut(width))
                                .addLayer("out", Output().nOut(3))
                                .build());
    ComputationGraph plain = single.convertDataType(DataType::Float64);
    for (const std::vector<double>& rows : {std::vector<double>{300, 17, 18}, {0, 150, 17}, {299, 41, 77}}) {
      const data::DataSet set{doubles(rows, {3, 1}), classes({3, 3})};
      single.fit(set);
      plain.fit(set);
    }
    EXPECT_LT(distance(single.getParam("rows_W"), plain.getParam("rows_W")), 1e-4) << width;
  }
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
