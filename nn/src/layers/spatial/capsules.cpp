#include "dl4cpp/nn/layers/capsules.h"

#include "layers/inputs.h"
#include "layers/spatial/geometry.h"

namespace dl4cpp::nn {
namespace {

const bool kHasCapsules =
    Layer::registry().add<PrimaryCapsules>("primary_capsules", "A convolution whose output is cut into capsules.") &&
    Layer::registry().add<Capsules>("capsules", "Capsules that those of its input vote for, by dynamic routing.") &&
    Layer::registry().add<CapsuleStrength>("capsule_strength", "The length of each capsule.");

/// Each routing is another copy of the step in the compiled plan.
constexpr int64_t kMaxRoutings = 100;

/// Squashes along the last axis.
nd::Tensor squashed(const nd::Tensor& s) {
  constexpr double kMinSquare = 1e-5;
  const nd::Tensor squares = nd::sum(nd::square(s), {-1}, true);
  return s * (squares / ((squares + 1) * nd::sqrt(squares + kMinSquare)));
}

}  // namespace

void detail::BasePrimaryCapsules::fields(Fields& f) {
  f("channels", channels_, "How many capsules each position of the window gives.").atLeast(1).atMost(kMaxSize);
  f("capsule_dimensions", dimensions_, "The size of a capsule.").atLeast(1).atMost(kMaxSize);
  window_.fields(f);
  f("activation", settings().activation, "Applied before the capsules are squashed.");
  f("has_bias", hasBias_, "Whether a bias is added.");
  TrainableLayer::fields(f);
}

InputType detail::BasePrimaryCapsules::setUp(Setup& setup) {
  const InputType input = spatialInput(setup, 2);
  complete(window_, setup);
  const int64_t filters = channels_ * dimensions_;
  const int64_t cells = nd::elementCount(window_.kernel);
  setup.weight("weight", {window_.kernel[0], window_.kernel[1], input.size, filters},
               {static_cast<double>(input.size) * static_cast<double>(cells),
                static_cast<double>(filters) * static_cast<double>(cells)});
  if (hasBias_) setup.bias("bias", {filters});
  return InputType::recurrent(InputType{channels_, place(window_, Extent::of(setup, input)).positions}.elements(),
                              dimensions_);
}

nd::Tensor detail::BasePrimaryCapsules::forward(Pass& pass) const {
  const nd::Tensor& x = pass.input();
  const nd::Tensor z = nd::convolution(x, pass.parameter("weight").permute({3, 2, 0, 1}), pass.parameter("bias"),
                                       place(window_, Extent::of(x)).sliding);
  return squashed(activate(pass, z).reshape({x.dim(0), -1, dimensions_}));
}

void Capsules::fields(Fields& f) {
  f("capsules", capsules_, "How many it gives.").atLeast(1).atMost(kMaxSize);
  f("capsule_dimensions", dimensions_, "The size of each.").atLeast(1).atMost(kMaxSize);
  f("routings", routings_, "How many times the votes are weighed.").atLeast(1).atMost(kMaxRoutings);
  f("has_bias", hasBias_, "Whether a bias is added to the sum of the votes.");
  TrainableLayer::fields(f);
}

InputType Capsules::setUp(Setup& setup) {
  const InputType input = setup.inputAs({InputType::Kind::Recurrent});
  setup.weight("weight", {1, input.size, capsules_ * dimensions_, input.extent[0], 1},
               Fans::of(input.elements(), capsules_ * dimensions_));
  if (hasBias_) setup.bias("bias", {1, 1, capsules_, dimensions_, 1});
  return InputType::recurrent(capsules_, dimensions_);
}

nd::Tensor Capsules::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const nd::Tensor weights = pass.parameter("weight").select(4, 0)[0];
  // The votes are [inputs, B, capsules, dimensions].
  const nd::Tensor votes =
      nd::matmul(x.transpose(0, 1), weights.transpose()).reshape({x.dim(1), x.dim(0), capsules_, dimensions_});
  nd::Tensor agreement = nd::zeros({x.dim(1), x.dim(0), capsules_}, x.dtype());
  pass.setMask({});
  for (int64_t routing = 1;; ++routing) {
    const nd::Tensor total = nd::sum(nd::softmax(agreement).expandDims(3) * votes, {0});
    nd::Tensor output = squashed(hasBias_ ? total + pass.parameter("bias").reshape({capsules_, dimensions_}) : total);
    if (routing == routings_) return output;
    agreement = agreement + nd::sum(votes * output, {3});
  }
}

InputType CapsuleStrength::setUp(Setup& setup) {
  return InputType::feedForward(setup.inputAs({InputType::Kind::Recurrent}).size);
}

nd::Tensor CapsuleStrength::forward(Pass& pass) const { return nd::norm2(applyMask(pass.input(), pass.mask()), {2}); }

}  // namespace dl4cpp::nn
