#include <numeric>

#include "dl4cpp/nn/layers/vertices.h"
#include "layers/inputs.h"

// These are the vertices that scale or shift one input.
namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasScaling = Layer::registry().add<Scale>("scale", "Multiplies by a fixed number.") &&
                         Layer::registry().add<Shift>("shift", "Adds a fixed number.") &&
                         Layer::registry().add<ElementWiseMultiplication>(
                             "element_wise_multiplication", "activation(x * W + b), with a weight for each feature.") &&
                         Layer::registry().add<L2Normalize>("l2_normalize", "Divides by the Euclidean norm.");

}  // namespace

void Scale::fields(Fields& f) { f("factor", factor_, "What to multiply by.").required(); }

InputType Scale::setUp(Setup& setup) { return setup.input(); }

Tensor Scale::forward(Pass& pass) const { return pass.input() * factor_; }

void Shift::fields(Fields& f) { f("offset", offset_, "What to add.").required(); }

InputType Shift::setUp(Setup& setup) { return setup.input(); }

Tensor Shift::forward(Pass& pass) const { return pass.input() + offset_; }

InputType ElementWiseMultiplication::setUp(Setup& setup) {
  const InputType input = setup.inputAs({InputType::Kind::FeedForward, InputType::Kind::Recurrent});
  if (!nOut_) nOut_ = input.size == kUnknown ? nIn_ : input.size;
  const auto [nIn, nOut] = sizes(setup, input);
  if (nOut != nIn) setup.fail("n_out", str("n_out must be the size of its input, ", nIn, ". Leave it out."));
  setup.weight("W", {nOut}, Fans::of(nIn, nOut));
  if (hasBias_) setup.bias("b", {nOut});
  return input.withSize(nOut);
}

Tensor ElementWiseMultiplication::forward(Pass& pass) const {
  Tensor z = pass.input().moveAxis(1, -1) * pass.parameter("W");
  if (hasBias_) z = z + pass.parameter("b");
  return applyMask(activate(pass, z.moveAxis(-1, 1)), pass.mask());
}

void L2Normalize::fields(Fields& f) {
  f("axes", axes_, "What a norm is taken over, counted from 1; by default all of an example.");
  f("epsilon", epsilon_, "The minimum divisor.").above(0);
}

InputType L2Normalize::setUp(Setup& setup) {
  axes_ = exampleAxes(setup, "axes", axes_);
  return setup.input();
}

Tensor L2Normalize::forward(Pass& pass) const {
  const Tensor x = applyMask(pass.input(), pass.mask());
  nd::Axes all(x.rank() - 1);
  std::iota(all.begin(), all.end(), 1);
  return x * nd::rsqrt(nd::maximum(nd::sum(nd::square(x), axes_.empty() ? all : axes_, true), epsilon_ * epsilon_));
}

}  // namespace dl4cpp::nn
