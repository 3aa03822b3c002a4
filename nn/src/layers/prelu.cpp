#include "dl4cpp/nn/layers/prelu.h"

#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

const bool kHasPrelu = Layer::registry().add<PReLU>(
    "prelu",
    "x where it is positive, else W x. The slopes `W` have the shape of an example, and start at 0 unless this layer "
    "has a weight_init.");

}  // namespace

void PReLU::fields(Fields& f) {
  f("shared_axes", sharedAxes_, "Axes that share one slope: [2, 3] gives an image one for each channel.");
  TrainableLayer::fields(f);
}

void PReLU::inherit(const Settings& defaults) {
  if (!settings().weightInit) settings().weightInit = WeightInit::Zero;
  TrainableLayer::inherit(defaults);
}

InputType PReLU::setUp(Setup& setup) {
  InputType input = setup.input();
  sharedAxes_ = exampleAxes(setup, "shared_axes", sharedAxes_);
  nd::Shape shape = input.shape();
  for (const int64_t axis : sharedAxes_) shape[axis - 1] = 1;
  if (std::ranges::count(shape, kUnknown) > 0) {
    setup.fail("shared_axes",
               str("it needs a slope for each value of its input, ", input, " from ", quote(setup.inputName()),
                   ". Give the unknown sizes, or put their axes in shared_axes."));
  }
  setup.weight("W", shape, Fans::of(shape[0], shape[0]), nd::Order::F);
  return input;
}

nd::Tensor PReLU::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  return nd::where(nd::less(x, 0), x * pass.parameter("W"), x);
}

}  // namespace dl4cpp::nn
