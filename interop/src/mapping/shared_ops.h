#pragma once

#include "mapping/op_context.h"

// TensorFlow and ONNX mean the same by these.
namespace dl4cpp::interop::mapping {

/// Contracts the inputs by the attribute "equation", from left to right.
Tensor einsum(In c);

struct Suppression {
  int64_t maxCount;
  double maxOverlap;
  double minScore;
  double sigma = 0;  ///< Above 0, overlap lowers a box's score instead of dropping it.
};

struct ChosenBoxes {
  std::vector<int32_t> indices;
  std::vector<float> scores;
};

/// Chooses among boxes [n, 4] by their scores [n], dropping those that overlap a chosen one by too much.
ChosenBoxes nonMaxSuppression(const Tensor& corners, const Tensor& confidences, const Suppression& rule);

}  // namespace dl4cpp::interop::mapping
