#include "dl4cpp/nn/layers/output.h"

#include "layers/inputs.h"
#include "layers/mask.h"

namespace dl4cpp::nn {
namespace {

using Kind = InputType::Kind;

const bool kHasOutput =
    Layer::registry().add<Output>("output", "A dense layer and a loss.") &&
    Layer::registry().add<RnnOutput>("rnn_output", "A dense layer and a loss at every step of a sequence.") &&
    Layer::registry().add<CenterLossOutput>("center_loss_output",
                                            "An output that draws each class's features together.") &&
    Layer::registry().add<LossLayer>("loss", "An activation and a loss, without parameters.") &&
    Layer::registry().add<RnnLossLayer>("rnn_loss", "An activation and a loss at every step of a sequence.") &&
    Layer::registry().add<CnnLossLayer>("cnn_loss", "An activation and a loss at every pixel of an image.") &&
    Layer::registry().add<Cnn3DLossLayer>("cnn3d_loss", "An activation and a loss at every cell of a volume.");

void lossField(Fields& f, Loss& loss) { f("loss", loss, "It implies the activation, unless that is given."); }

void checkLoss(Setup& setup, const Loss& loss, int64_t nOut) {
  if (!loss) setup.fail("loss", "it has no loss.");
  try {
    if (nOut != kUnknown) loss->labelSize(nOut);
  } catch (const InputError& error) {
    setup.fail("loss", error.message());
  }
}

/// Gives the labels in the shape that `loss` needs beside `z`.
nd::Tensor shapedLabels(const nd::Tensor& labels, const Loss& loss, const nd::Tensor& z) {
  nd::Shape shape = z.shape();
  shape[1] = loss->labelSize(shape[1]);
  nd::Tensor shaped = shape[1] == 1 && labels.rank() == z.rank() - 1 ? labels.expandDims(1) : labels;
  if (shaped.shape() == shape) return shaped;

  const char* hint = "";
  if (labels.size() * shape[1] == nd::elementCount(shape)) {
    hint = " For class numbers, use the sparse_mcxent loss or one-hot rows.";
  } else if (z.rank() == 3 && labels.rank() < 3) {
    hint = " For one label to a sequence, put a global_pool or last_time_step layer before it.";
  }
  throw InputError(str("its labels have shape ", labels.shape(), ", but should have ", shape, ": ",
                       shapeDifference(labels.shape(), shape), '.', hint));
}

/// Gives the labels' own mask, or else that of the features, unless the layer has made one row of their steps.
const nd::Tensor& lossMask(const Pass& pass, const nd::Tensor& z) {
  return pass.labels().mask.defined() || pass.input().rank() != z.rank() ? pass.labels().mask : pass.mask();
}

void addLossOf(Pass& pass, const nd::Tensor& z, const Activation& activation, const Loss& loss, double weight = 1) {
  const nd::Tensor& labels = pass.labels().value;
  if (!labels.defined()) return;
  const nd::Tensor mask = lossMask(pass, z).defined() ? alignMask(lossMask(pass, z), z) : nd::Tensor();
  const nd::Tensor terms = loss->score(shapedLabels(labels, loss, z), z, activation, mask);
  pass.addLoss(weight == 1 ? terms : terms * weight);
}

nd::Tensor maskedOutput(Pass& pass, const nd::Tensor& z, const Activation& activation) {
  return applyMask(pass.activate(activation, z), pass.labels().mask);
}

}  // namespace

void detail::BaseOutputLayer::fields(Fields& f) {
  lossField(f, loss_);
  FeedForwardLayer::fields(f);
}

void detail::BaseOutputLayer::inherit(const Settings& defaults) {
  if (!settings().activation && loss_) settings().activation = loss_->impliedActivation();
  FeedForwardLayer::inherit(defaults);
}

void detail::BaseOutputLayer::requireUnits(Setup& setup, int64_t nOut) const {
  checkLoss(setup, loss_, nOut);
  if (nOut == 1 && settings().activation.value_or(Activation()).isSoftmax()) {
    setup.fail("n_out",
               "a softmax over one unit is always 1. For two classes use n_out: 2 or loss: xent, and for "
               "regression loss: mse.");
  }
}

void detail::BaseOutputLayer::addLoss(Pass& pass, const nd::Tensor& z, double weight) const {
  addLossOf(pass, z, settings().activation.value_or(Activation()), loss_, weight);
}

nd::Tensor detail::BaseOutputLayer::outputOf(Pass& pass, const nd::Tensor& z) const {
  return maskedOutput(pass, z, settings().activation.value_or(Activation()));
}

InputType detail::BaseOutputLayer::setUp(Setup& setup) {
  const InputType input = setup.inputAs(acceptedInputs());
  const auto [nIn, nOut] = sizes(setup, input);
  requireUnits(setup, nOut);
  setup.weight("W", {nIn, nOut}, Fans::of(nIn, nOut), nd::Order::F);
  if (hasBias_) setup.bias("b", {nOut});
  return input.withSize(nOut);
}

nd::Tensor detail::BaseOutputLayer::forward(Pass& pass) const {
  const nd::Tensor z = nd::linear(pass.input(), pass.parameter("W"), pass.parameter("b"));
  addLoss(pass, z);
  return outputOf(pass, z);
}

std::vector<Kind> Output::acceptedInputs() const { return {Kind::FeedForward, Kind::Recurrent}; }

std::vector<Kind> RnnOutput::acceptedInputs() const { return {Kind::Recurrent}; }

void CenterLossOutput::fields(Fields& f) {
  f("alpha", alpha_, "How fast the centres of the classes move.").atLeast(0).atMost(1);
  f("lambda", lambda_, "The loss gains lambda / 2 |x - centre|^2.").atLeast(0);
  BaseOutputLayer::fields(f);
}

InputType CenterLossOutput::setUp(Setup& setup) {
  InputType output = BaseOutputLayer::setUp(setup);
  if (loss_->labelSize(output.size) != output.size) setup.fail("loss", "it needs a loss that takes one-hot labels.");
  setup.statistic("cL", {output.size, nIn_.value_or(0)}, 0);
  return output;
}

nd::Tensor CenterLossOutput::forward(Pass& pass) const {
  nd::Tensor output = BaseOutputLayer::forward(pass);
  if (!pass.labels().value.defined()) return output;

  const nd::Tensor& mask = lossMask(pass, output);
  const nd::Tensor members = applyMask(shapedLabels(pass.labels().value, loss_, output), mask);  // [B, n]
  const nd::Tensor centres = pass.parameter("cL");
  const nd::Tensor offsets = applyMask(pass.input() - nd::matmul(members, centres), mask);
  pass.addLoss(nd::square(offsets) * (lambda_ / 2));
  const nd::Tensor counts = nd::sum(members, {0}).expandDims(1);
  pass.update("cL", centres + nd::matmul(members.transpose(), offsets) * alpha_ / (counts + 1));
  return output;
}

void detail::BaseLossLayer::fields(Fields& f) {
  lossField(f, loss_);
  f("activation", activation_, "Applied to the input.");
}

InputType detail::BaseLossLayer::setUp(Setup& setup) {
  InputType input = setup.inputAs({inputKind()});
  checkLoss(setup, loss_, input.size);
  if (!activation_) activation_ = loss_->impliedActivation();
  return input;
}

nd::Tensor detail::BaseLossLayer::forward(Pass& pass) const {
  const Activation activation = activation_.value_or(Activation());
  addLossOf(pass, pass.input(), activation, loss_);
  return maskedOutput(pass, pass.input(), activation);
}

}  // namespace dl4cpp::nn
