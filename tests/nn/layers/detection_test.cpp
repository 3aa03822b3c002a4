#include <gmock/gmock.h>

#include "dl4cpp/nn/layers/yolo.h"

namespace dl4cpp::test {
namespace {

TEST(DetectObjects, KeepsTheBestOfBoxesThatOverlap) {
  // One row of three cells, each with one box and two classes.
  const nd::Tensor cells = nd::array<double>(
      {{0.75, 0.5, 2, 1, 0.6, 0.9, 0.1}, {0.25, 0.5, 2, 1, 0.8, 0.7, 0.3}, {0.00, 0.5, 2, 1, 0.7, 0.2, 0.8}});
  const nd::Tensor output = cells.transpose().reshape({1, 7, 1, 3});
  const std::vector<nn::DetectedObject> all = nn::detectObjects(output, 1, 0.5, /*maxOverlap=*/1);
  ASSERT_EQ(all.size(), 3);
  EXPECT_DOUBLE_EQ(all[0].intersectionOverUnion(all[2]), 1.5 / 2.5);

  using Object = nn::DetectedObject;
  EXPECT_THAT(nn::detectObjects(output, 1),
              testing::ElementsAre(testing::Field(&Object::centerX, 1.25), testing::Field(&Object::predictedClass, 1)));
  EXPECT_EQ(nn::detectObjects(output, 1, /*minConfidence=*/0.75).size(), 1);
}

}  // namespace
}  // namespace dl4cpp::test
