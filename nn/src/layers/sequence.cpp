#include "dl4cpp/nn/layers/sequence.h"

#include "dl4cpp/nn/layers/core.h"
#include "layers/inputs.h"
#include "layers/mask.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasSequence =
    Layer::registry().add<Bidirectional>("bidirectional", "Runs a layer forward and backward in time.") &&
    Layer::registry().add<LastTimeStep>("last_time_step", "The last unmasked step of the input or of a layer.") &&
    Layer::registry().add<TimeDistributed>("time_distributed", "Applies a layer to each step by itself.") &&
    Layer::registry().add<RepeatVector>("repeat_vector", "Makes a row a sequence of equal steps.") &&
    Layer::registry().add<DuplicateToTimeSeries>("duplicate_to_time_series",
                                                 "Repeats a row to the length of a second input.") &&
    Layer::registry().add<ReverseTimeSeries>("reverse_time_series", "Reverses the order of the steps.") &&
    Layer::registry().add<MaskZero>("mask_zero", "Masks the steps whose features all have one value.") &&
    Layer::registry().add<MaskLayer>("mask", "Sets what the mask hides to zero.") &&
    Layer::registry().add<ReplaceMask>("replace_mask", "Gives the first input the second's mask, or none.");

Signal reversed(const Signal& sequence) {
  return {nd::reverse(sequence.value, {2}), sequence.mask.defined() ? nd::reverse(sequence.mask, {1}) : Tensor()};
}

/// Gives [B, T] with t + 1 at an unmasked step t, and 0 at a masked one.
Tensor stepNumbers(const Tensor& mask) {
  return nd::where(mask, nd::arange(1, static_cast<double>(mask.dim(1)) + 1, 1, nd::DataType::Int64), 0);
}

/// Gives the steps of x [B, C, T] at each example's own `positions` [B, K], as [B, C, K].
Tensor pickSteps(const Tensor& x, const Tensor& positions) {
  const int64_t examples = x.dim(0);
  const Tensor starts = nd::arange(0, static_cast<double>(examples), 1, nd::DataType::Int64).expandDims(1) * x.dim(2);
  return nd::gather(x.transpose().reshape({examples * x.dim(2), x.dim(1)}), positions + starts).transpose();
}

/// Gives the sequence, and the half of the initial states that belongs to one direction.
template <class Input>
std::vector<Input> ofDirection(const std::vector<Input>& inputs, size_t direction) {
  const size_t states = inputs.size() / 2;
  std::vector<Input> own{inputs[0]};
  for (size_t i = 1; i <= states; ++i) own.push_back(inputs[direction * states + i]);
  return own;
}

/// Labels would not be cut or turned as the layer's input is.
void refuseLoss(const Setup& setup, const Layer& inner) {
  if (inner.lossFunction() != nullptr)
    setup.fail("layer", "it cannot hold a layer with a loss. Put that one after it.");
}

Tensor repeated(const Tensor& row, int64_t steps) {
  return row.expandDims(2).broadcastTo({row.dim(0), row.dim(1), steps});
}

}  // namespace

std::vector<std::string> enumNames(Bidirectional::Mode /*mode*/) { return {"concat", "add", "mul", "average"}; }

void Bidirectional::fields(Fields& f) {
  WrapperLayer::fields(f);
  f("mode", mode_, "How the two directions are joined; concat puts the forward one first.");
}

InputType Bidirectional::setUp(Setup& setup) {
  refuseLoss(setup, inner());
  InputTypes inputs = setup.inputs();
  requireInputCount(setup, inputs.size() % 2 == 1, "one input, or a sequence and as many states for each direction");
  inputs[0] = inputs.size() == 1 ? setup.inputAs({InputType::Kind::Recurrent}) : sequenceInput(setup);
  setup.nested("f", inner(), ofDirection(inputs, 0));
  const InputType output = setup.nested("b", inner(), ofDirection(inputs, 1));
  return output.withSize(mode_ == Mode::Concat && output.size != kUnknown ? 2 * output.size : output.size);
}

Tensor Bidirectional::forward(Pass& pass) const {
  if (pass.carriesState()) {
    throw InputError("it needs whole sequences, so it cannot run under truncated BPTT or rnnTimeStep.");
  }
  const auto [ahead, mask] = pass.nested("f", inner(), ofDirection(pass.inputs(), 0));
  pass.setMask(mask);
  std::vector<Signal> inputs = ofDirection(pass.inputs(), 1);
  inputs[0] = reversed(inputs[0]);
  Tensor back = pass.nested("b", inner(), inputs).value;
  if (back.rank() > 2) back = nd::reverse(back, {2});

  if (mode_ == Mode::Concat) return nd::concat({ahead, back}, 1);
  if (mode_ == Mode::Mul) return ahead * back;
  return mode_ == Mode::Add ? ahead + back : (ahead + back) * 0.5;
}

LastTimeStep::LastTimeStep() : LastTimeStep(ActivationLayer(Activation::Identity)) {}

void LastTimeStep::fields(Fields& f) { f("layer", layer_, "The layer to run first, if any."); }

InputType LastTimeStep::setUp(Setup& setup) {
  refuseLoss(setup, inner());
  const InputType output = setup.nested("", inner(), setup.inputs());
  if (!output.isSequence()) setup.fail("inputs", str("it needs a sequence, but is given ", output, '.'));
  return InputType::feedForward(output.size);
}

Tensor LastTimeStep::forward(Pass& pass) const {
  const auto [sequence, mask] = pass.nested("", inner(), pass.inputs());
  pass.setMask({});
  if (!mask.defined()) return sequence.select(2, -1);
  const Tensor last = nd::max(stepNumbers(mask), {1}, true);
  return nd::where(last, pickSteps(sequence, nd::maximum(last - 1, 0)).squeeze({2}), 0);
}

InputType TimeDistributed::setUp(Setup& setup) {
  refuseLoss(setup, inner());
  InputType step = setup.input();
  if (step.extent.empty()) setup.fail("inputs", str("its input, ", describeInput(setup), ", has no time axis."));
  const int64_t length = step.extent[0];
  step.extent.erase(step.extent.begin());
  InputType output = setup.nested("", inner(), {step});
  if (output.kind() == InputType::Kind::Convolutional3D) setup.fail("layer", "a step cannot be a volume.");
  output.extent.insert(output.extent.begin(), length);
  return output;
}

Tensor TimeDistributed::forward(Pass& pass) const {
  const Tensor x = pass.input().moveAxis(2, 1);  // [B, T, C, ...]
  nd::Shape shape(x.shape().begin() + 1, x.shape().end());
  shape[0] *= x.dim(0);
  const bool masked = pass.mask().defined() && pass.mask().shape() == nd::Shape{x.dim(0), x.dim(1)};
  const Tensor mask = masked ? pass.mask().reshape({shape[0], 1}) : Tensor();

  const Tensor y = pass.nested("", inner(), {{x.reshape(shape), mask}}, {.stateless = true}).value;
  shape = y.shape();
  shape[0] = x.dim(1);
  shape.insert(shape.begin(), x.dim(0));
  return y.reshape(shape).moveAxis(1, 2);
}

void RepeatVector::fields(Fields& f) { f("repeats", repeats_, "The length of the output.").required().atLeast(1); }

InputType RepeatVector::setUp(Setup& setup) {
  return InputType::recurrent(setup.inputAs({InputType::Kind::FeedForward}).size, *repeats_);
}

Tensor RepeatVector::forward(Pass& pass) const {
  if (pass.mask().defined()) pass.setMask(pass.mask().broadcastTo({pass.input().dim(0), *repeats_}));
  return repeated(pass.input(), *repeats_);
}

InputType DuplicateToTimeSeries::setUp(Setup& setup) {
  requireInputCount(setup, setup.inputs().size() == 2, "two inputs, a row and a sequence");
  const InputType& row = setup.inputs()[0];
  if (!row.extent.empty()) setup.fail("inputs", str("its first input must be a row, not ", describeInput(setup), '.'));
  return sequenceInput(setup, 1).withSize(row.size);
}

Tensor DuplicateToTimeSeries::forward(Pass& pass) const {
  pass.setMask(pass.mask(1));
  return repeated(pass.input(), pass.input(1).dim(2));
}

void ReverseTimeSeries::fields(Fields& f) {
  f("moves_padding", movesPadding_, "Whether masked steps, and the mask, are reversed too. Otherwise they stay put.");
}

InputType ReverseTimeSeries::setUp(Setup& setup) {
  setup.input();
  return sequenceInput(setup);
}

Tensor ReverseTimeSeries::forward(Pass& pass) const {
  const Tensor& mask = pass.mask();
  if (movesPadding_ || !mask.defined()) {
    const Signal output = reversed(pass.inputs()[0]);
    pass.setMask(output.mask);
    return output.value;
  }
  // The k-th unmasked step takes the k-th from the end.
  const Tensor fromEnd = nd::topK(stepNumbers(mask), mask.dim(1)).indices;
  const Tensor k = nd::maximum(nd::cumsum(nd::notEqual(mask, 0).castTo(nd::DataType::Int64), 1) - 1, 0);
  return applyMask(pickSteps(pass.input(), nd::gatherElements(fromEnd, k, 1)), mask);
}

MaskZero::MaskZero() : MaskZero(ActivationLayer(Activation::Identity)) {}

void MaskZero::fields(Fields& f) {
  f("layer", layer_, "The layer to run on the masked input, if any.");
  f("mask_value", maskValue_, "A step is masked if all its features have this value.");
}

InputType MaskZero::setUp(Setup& setup) {
  refuseLoss(setup, inner());
  sequenceInput(setup);
  return setup.nested("", inner(), setup.inputs());
}

Tensor MaskZero::forward(Pass& pass) const {
  Tensor real = nd::any(nd::notEqual(pass.input(), maskValue_), {1});
  if (pass.mask().defined()) real = nd::logicalAnd(real, nd::notEqual(pass.mask(), 0));
  std::vector<Signal> inputs = pass.inputs();
  inputs[0] = {applyMask(pass.input(), real), real.castTo(pass.dataType())};
  const Signal output = pass.nested("", inner(), inputs);
  pass.setMask(output.mask);
  return output.value;
}

InputType MaskLayer::setUp(Setup& setup) { return setup.input(); }

Tensor MaskLayer::forward(Pass& pass) const { return applyMask(pass.input(), pass.mask()); }

InputType ReplaceMask::setUp(Setup& setup) {
  requireInputCount(setup, setup.inputs().size() <= 2, "one input or two");
  return setup.inputs()[0];
}

Tensor ReplaceMask::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  const Tensor mask = pass.inputs().size() == 2 ? pass.mask(1) : Tensor();
  if (mask.defined() && mask.shape() != maskShape(x)) failToMask(mask, x, maskShape(x));
  pass.setMask(mask);
  return x;
}

}  // namespace dl4cpp::nn
