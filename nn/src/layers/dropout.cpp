#include "dl4cpp/nn/layers/dropout.h"

#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

const bool kHasDropout =
    Layer::registry().add<DropoutLayer>("dropout", "Plain, spatial, Gaussian or alpha dropout, in training only.") &&
    Layer::registry().add<StochasticDepth>("stochastic_depth",
                                           "Drops whole examples of a residual branch, in training only.") &&
    Layer::registry().add<GaussianNoise>("gaussian_noise", "Adds normal noise, in training only.");

}  // namespace

void DropoutLayer::fields(Fields& f) {
  dropout_.fields(f);
  f("shared_axes", sharedAxes_, "One draw serves all places along these. 0 is the examples, and 1 the channels.")
      .atLeast(0);
}

void DropoutLayer::check() const { dropout_.check(); }

InputType DropoutLayer::setUp(Setup& setup) {
  if (!dropout_.isSet()) dropout_ = setup.defaults().dropout;
  if (!dropout_.isSet()) setup.fail("drop_rate", "it has no rate. Give drop_rate or keep_probability.");
  if (sharedAxes_.empty()) return setup.input();
  if (dropout_.kind == Dropout::Kind::Alpha || dropout_.noiseStddev) {
    setup.fail("shared_axes", "only dropout that multiplies its input can share its draws.");
  }
  if (std::ranges::max(sharedAxes_) > std::ssize(setup.input().shape())) {
    setup.fail("shared_axes", str(describeInput(setup), " has no axis ", std::ranges::max(sharedAxes_), '.'));
  }
  return setup.input();
}

nd::Tensor DropoutLayer::forward(Pass& pass) const {
  const nd::Tensor& x = pass.input();
  if (!pass.training()) return x;
  if (sharedAxes_.empty()) return dropout_(x, pass.random());
  nd::Shape draws = x.shape();
  for (const int64_t axis : sharedAxes_) draws[axis] = 1;
  return x * dropout_(nd::ones(draws, x.dtype()), pass.random());
}

void StochasticDepth::fields(Fields& f) {
  f("drop_rate", dropRate_, "The share of examples that training drops.").atLeast(0).below(1);
}

nd::Tensor StochasticDepth::forward(Pass& pass) const {
  const nd::Tensor& x = pass.input();
  if (!pass.training()) return x;
  nd::Shape draws(x.rank(), 1);
  draws[0] = x.dim(0);
  return x * Dropout{.dropRate = dropRate_}(nd::ones(draws, x.dtype()), pass.random());
}

void GaussianNoise::fields(Fields& f) { f("stddev", stddev_, "The noise's standard deviation.").required().atLeast(0); }

InputType GaussianNoise::setUp(Setup& setup) { return setup.input(); }

nd::Tensor GaussianNoise::forward(Pass& pass) const {
  return pass.training() ? Dropout{.noiseStddev = stddev_}(pass.input(), pass.random()) : pass.input();
}

}  // namespace dl4cpp::nn
