#pragma once

#include "dl4cpp/nn/layer.h"

// These layers change how others are trained.
namespace dl4cpp::nn {

/// Runs a layer as in training, or as in inference, whatever the network is doing. Its parameters are still trained.
class FixedMode : public LayerOf<FixedMode, WrapperLayer> {
 public:
  using LayerOf::LayerOf;

  FixedMode& training(bool value) { return set(training_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  bool training_ = false;
};

/// Passes its input x on. In training, the loss of each example gains l1 sum|x| + l2 / 2 sum(x^2).
class ActivityPenalty : public LayerOf<ActivityPenalty> {
 public:
  ActivityPenalty& l1(double factor) { return set(l1_, factor); }
  ActivityPenalty& l2(double factor) { return set(l2_, factor); }
  /// With false, the penalty is that of the whole batch, and so grows with the batch's size.
  ActivityPenalty& perExample(bool value) { return set(perExample_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override { return setup.input(); }
  nd::Tensor forward(Pass& pass) const override;

 private:
  double l1_ = 0;
  double l2_ = 0;
  bool perExample_ = true;
};

}  // namespace dl4cpp::nn
