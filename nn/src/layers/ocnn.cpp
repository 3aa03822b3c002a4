#include "dl4cpp/nn/layers/ocnn.h"

namespace dl4cpp::nn {
namespace {

const bool kHasOcnn =
    Layer::registry().add<OcnnOutput>("ocnn_output", "A score of how normal an example is, learnt without labels.");

}  // namespace

void OcnnOutput::fields(Fields& f) {
  f("hidden_size", hiddenSize_, "The units between the input and the score.").atLeast(1);
  f("nu", nu_, "The share of the training examples that may be anomalies.").above(0).atMost(1);
  f("initial_r", initialR_, "What the threshold starts at.");
  f("activation", settings().activation, "Of the hidden units.");
  TrainableLayer::fields(f);
}

InputType OcnnOutput::setUp(Setup& setup) {
  const int64_t size = setup.inputAs({InputType::Kind::FeedForward}).size;
  setup.weight("w", {1, hiddenSize_}, Fans::of(hiddenSize_, 1));
  setup.weight("v", {size, hiddenSize_}, Fans::of(size, hiddenSize_), nd::Order::F);
  setup.parameter("r", {1}, initialR_);
  return InputType::feedForward(1);
}

nd::Tensor OcnnOutput::forward(Pass& pass) const {
  const nd::Tensor v = pass.parameter("v");
  const nd::Tensor w = pass.parameter("w");
  const nd::Tensor r = pass.parameter("r");
  const nd::Tensor y = nd::linear(activate(pass, nd::linear(pass.input(), v)), w.transpose());
  // Each example bears its share of the terms that belong to the batch.
  const nd::Tensor common = (nd::sum(nd::square(v)) + nd::sum(nd::square(w))) * 0.5 - r;
  pass.addLoss(applyMask((nd::relu(r - y) / nu_ + common) / y.dim(0), pass.mask()));
  return applyMask(y, pass.mask());
}

}  // namespace dl4cpp::nn
