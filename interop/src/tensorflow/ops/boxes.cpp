// These ops choose among bounding boxes, and draw them.
#include <algorithm>
#include <cmath>

#include "mapping/shared_ops.h"
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

/// Gives the indices of the chosen boxes, their scores and how many there are.
Tensors suppress(In c, double maxOverlap, double minScore = -HUGE_VAL, double sigma = 0) {
  const int64_t maxCount = c.integerAt(2);
  const auto [chosen, chosenScores] = nonMaxSuppression(c[0], c[1], {maxCount, maxOverlap, minScore, sigma});
  const int64_t padding = c.flag("pad_to_max_output_size") ? maxCount - std::ssize(chosen) : 0;
  return {pad(array(chosen), {0}, {padding}), pad(array(chosenScores), {0}, {padding}).castTo(c[1].dtype()),
          scalar(chosen.size(), DataType::Int32)};
}

Tensors suppressAndCount(In c) {
  const Tensors chosen = suppress(c, c.realAt(3), c.realAt(4));
  return {chosen[0], chosen[2]};
}

/// Outlines each image's boxes, one pixel wide, taking the colours in turn. Without colours it has TensorFlow's ten.
Tensor drawBoxes(const Tensor& images, const Tensor& boxes, Tensor colours) {
  if (!colours.defined() || colours.size() == 0) {
    const std::vector<float> rgb{1,    1,    0, 0,    0, 1, 1, 0, 0,    0, 1, 0, 0.5F, 0, 0.5F,
                                 0.5F, 0.5F, 0, 0.5F, 0, 0, 0, 0, 0.5F, 0, 1, 1, 1,    0, 1};
    colours = pad(array(rgb, {10, 3}), {0, 0}, {0, 1}, PadMode::Constant, 1);
    if (images.dim(3) == 1) colours = onesLike(colours);
  }
  colours = withRank(colours, 2, "the colours").slice(1, 0, images.dim(3)).castTo(images.dtype());
  const Tensor corners = withRank(boxes, 3, "the boxes").castTo(DataType::Float32);
  Tensor drawn = withRank(images, 4);
  const int64_t count = unrolled(corners.dim(1), "boxes");
  for (int64_t box = 0; box < count; ++box) {
    Tensor isWithin = ones({}, DataType::Bool);
    Tensor isOnEdge = zeros({}, DataType::Bool);
    for (const int64_t axis : {1, 2}) {
      const Tensor pixels = positions(images.dim(axis)).reshape(axis == 1 ? Shape{-1, 1, 1} : Shape{-1, 1});
      const auto edge = [&](int64_t side) {
        return (corners.select(1, box).select(1, side) * (images.dim(axis) - 1))
            .castTo(DataType::Int64)
            .reshape({-1, 1, 1, 1});
      };
      isWithin = logicalAnd(isWithin, logicalAnd(lessEqual(edge(axis - 1), pixels), lessEqual(pixels, edge(axis + 1))));
      isOnEdge = logicalOr(isOnEdge, logicalOr(equal(pixels, edge(axis - 1)), equal(pixels, edge(axis + 1))));
    }
    drawn = where(logicalAnd(isWithin, isOnEdge), colours[box % colours.dim(0)], drawn);
  }
  return drawn;
}

}  // namespace

Mappers boxesMappers() {
  return {
      {"DrawBoundingBoxes", 2, [](In c) { return drawBoxes(c[0], c[1], {}); }},
      {"DrawBoundingBoxesV2", 3, [](In c) { return drawBoxes(c[0], c[1], c[2]); }},
      {"NonMaxSuppression", 3, [](In c) { return suppress(c, c.real("iou_threshold", 0.5))[0]; }},
      {"NonMaxSuppressionV2", 4, [](In c) { return suppress(c, c.realAt(3))[0]; }},
      {"NonMaxSuppressionV3", 5, [](In c) { return suppress(c, c.realAt(3), c.realAt(4))[0]; }},
      {"NonMaxSuppressionV4", 5, kUse<suppressAndCount>, "selected_indices valid_outputs"},
      {"NonMaxSuppressionV5", 6, [](In c) { return suppress(c, c.realAt(3), c.realAt(4), c.realAt(5)); },
       "selected_indices selected_scores valid_outputs"},
  };
}

}  // namespace dl4cpp::interop::tensorflow
