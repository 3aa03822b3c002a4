#pragma once

#include <array>

#include "dl4cpp/nn/layer.h"
#include "dl4cpp/nn/loss.h"

// Object detection as in YOLOv2 (Redmon and Farhadi, 2017). All positions and sizes are in cells of the grid.
namespace dl4cpp::nn {

/// Takes [B, boxes (5 + classes), H, W], and gives for each box of each cell: its centre within the cell, its width and
/// height, its confidence, and the probabilities of the classes.
///
/// The labels are [B, 4 + classes, H, W]. The cell of an object's centre has its left, top, right and bottom and then
/// its one-hot class, and other cells have zeros.
class Yolo2Output : public LayerOf<Yolo2Output> {
 public:
  using Box = std::array<double, 2>;

  /// Sets the width and the height that each box starts from.
  Yolo2Output& boxes(std::vector<Box> priors) { return set(boxes_, std::move(priors)); }
  Yolo2Output& lambdaCoord(double weight) { return set(lambdaCoord_, weight); }
  Yolo2Output& lambdaNoObject(double weight) { return set(lambdaNoObject_, weight); }
  Yolo2Output& positionLoss(Loss loss) { return set(positionLoss_, std::move(loss)); }
  Yolo2Output& classLoss(Loss loss) { return set(classLoss_, std::move(loss)); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  const Loss* lossFunction() const override { return &loss_; }

 private:
  std::vector<Box> boxes_;
  double lambdaCoord_ = 5;
  double lambdaNoObject_ = 0.5;
  Loss positionLoss_ = Loss::L2;
  Loss classLoss_ = Loss::L2;
  Loss loss_ = Loss::L2;  ///< `setUp` makes it the whole loss.
};

struct DetectedObject {
  /// Gives the area that the two boxes share, over that which they cover.
  double intersectionOverUnion(const DetectedObject& other) const;

  int64_t example = 0;
  double centerX = 0;
  double centerY = 0;
  double width = 0;
  double height = 0;
  double confidence = 0;
  int64_t predictedClass = 0;
  std::vector<double> probabilities;
};

/// Lists the boxes in the output of a `Yolo2Output` that have at least this confidence, by example and then the most
/// confident first. One is left out if it overlaps an earlier one of its class by more than `maxOverlap`.
std::vector<DetectedObject> detectObjects(const nd::Tensor& output, int64_t boxes, double minConfidence = 0.5,
                                          double maxOverlap = 0.4);

}  // namespace dl4cpp::nn
