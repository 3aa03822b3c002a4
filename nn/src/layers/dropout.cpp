#include "dl4cpp/nn/layers/dropout.h"

namespace dl4cpp::nn {
namespace {

const bool kRegistered =
    Layer::registry().add<DropoutLayer>("dropout", "Plain, spatial, Gaussian or alpha dropout, in training only.") &&
    Layer::registry().add<GaussianNoise>("gaussian_noise", "Adds normal noise, in training only.");

}  // namespace

InputType DropoutLayer::setUp(Setup& setup) {
  if (!dropout_.isSet()) dropout_ = setup.defaults().dropout;
  if (!dropout_.isSet()) setup.fail("drop_rate", "it has no rate. Give drop_rate or keep_probability.");
  return setup.input();
}

nd::Tensor DropoutLayer::forward(Pass& pass) const {
  return pass.training() ? dropout_(pass.input(), pass.random()) : pass.input();
}

void GaussianNoise::fields(Fields& f) { f("stddev", stddev_, "The noise's standard deviation.").required().atLeast(0); }

InputType GaussianNoise::setUp(Setup& setup) { return setup.input(); }

nd::Tensor GaussianNoise::forward(Pass& pass) const {
  return pass.training() ? Dropout{.noiseStddev = stddev_}(pass.input(), pass.random()) : pass.input();
}

}  // namespace dl4cpp::nn
