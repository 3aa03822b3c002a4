#include "dl4cpp/nn/layers/constant.h"

#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

constexpr size_t kMaxConstantAxes = 4;

const bool kHasConstant = Layer::registry().add<Constant>(
    "constant", "The same array for each example of its input: the parameter `value`, which training leaves as it is.");

}  // namespace

void Constant::fields(Fields& f) {
  f("shape", shape_, "Of one example, with the features or channels first.").required().atLeast(1);
  TrainableLayer::fields(f);
}

InputType Constant::setUp(Setup& setup) {
  requireInputCount(setup, setup.inputs().size() == 1, "one input, which gives the number of examples");
  if (shape_.empty() || shape_.size() > kMaxConstantAxes) {
    setup.fail("shape", str("shape is ", shape_, ", but must have 1 to ", kMaxConstantAxes, " sizes."));
  }
  setup.statistic("value", shape_, 0);
  return typeOfShape(shape_);
}

nd::Tensor Constant::forward(Pass& pass) const {
  nd::Shape batch = shape_;
  batch.insert(batch.begin(), pass.input().dim(0));
  return pass.parameter("value").expandDims(0).broadcastTo(batch);
}

}  // namespace dl4cpp::nn
