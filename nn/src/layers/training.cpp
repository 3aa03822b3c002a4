#include "dl4cpp/nn/layers/training.h"

namespace dl4cpp::nn {
namespace {

const bool kHasTraining =
    Layer::registry().add<FixedMode>("fixed_mode", "Runs a layer as in training, or as in inference, at all times.") &&
    Layer::registry().add<ActivityPenalty>("activity_penalty",
                                           "Passes x on. In training, the loss gains l1 sum|x| + l2 / 2 sum(x^2).");

}  // namespace

void FixedMode::fields(Fields& f) {
  WrapperLayer::fields(f);
  f("training", training_, "Whether the layer runs as in training. Its parameters are trained either way.");
}

InputType FixedMode::setUp(Setup& setup) { return setup.nested("", inner(), setup.inputs()); }

nd::Tensor FixedMode::forward(Pass& pass) const {
  const Signal output = pass.nested("", inner(), pass.inputs(), {.inference = !training_, .training = training_});
  pass.setMask(output.mask);
  return output.value;
}

void ActivityPenalty::fields(Fields& f) {
  f("l1", l1_, "The factor of sum|x|.").atLeast(0);
  f("l2", l2_, "The factor of sum(x^2) / 2.").atLeast(0);
  f("per_example", perExample_, "Whether the penalty is divided by the batch's size, as the losses are.");
}

nd::Tensor ActivityPenalty::forward(Pass& pass) const {
  if (!pass.training() || (l1_ == 0 && l2_ == 0)) return pass.input();
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const double factor = perExample_ ? 1 : static_cast<double>(x.dim(0));
  pass.addLoss(nd::abs(x) * (l1_ * factor) + nd::square(x) * (l2_ * factor / 2));
  return pass.input();
}

}  // namespace dl4cpp::nn
