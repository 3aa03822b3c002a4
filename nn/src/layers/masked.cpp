#include "dl4cpp/nn/layers/masked.h"

#include "layers/inputs.h"
#include "layers/mask.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasMasked =
    Layer::registry().add<Masked>("masked", "Runs a layer with the values of the last input as its first one's mask.");

/// Gives x [B, C, T] with each masked step replaced by the last unmasked one before it.
Tensor held(const Tensor& x, const Tensor& mask) {
  constexpr auto kIndex = nd::DataType::Int64;
  const int64_t examples = x.dim(0);
  const int64_t steps = x.dim(2);
  const Tensor real = nd::notEqual(mask, 0).castTo(kIndex);

  // Slot k of an example gets the row of its k-th unmasked step. Slot 0 keeps row 0, which is not shown.
  const Tensor counts = nd::cumsum(real, 1);
  const Tensor slots = counts + nd::arange(0, static_cast<double>(examples), 1, kIndex).expandDims(1) * (steps + 1);
  const Tensor rows = nd::arange(0, static_cast<double>(examples * steps), 1, kIndex).reshape({examples, steps});
  const Tensor table =
      nd::scatter(nd::zeros({examples * (steps + 1)}, kIndex), slots, rows * real, nd::ScatterMode::Add);
  const Tensor picked = nd::gather(x.transpose().reshape({examples * steps, x.dim(1)}), nd::gather(table, slots));
  return nd::where(counts.expandDims(1), picked.transpose(), 0);
}

}  // namespace

void Masked::fields(Fields& f) {
  WrapperLayer::fields(f);
  f("holds_output", holdsOutput_, "Whether a masked step of the output repeats the last unmasked one.");
}

InputType Masked::setUp(Setup& setup) {
  InputTypes inputs = setup.inputs();
  requireInputCount(setup, inputs.size() >= 2, "a sequence and, as its last input, a mask");
  const int64_t length = sequenceInput(setup).extent[0];
  if (!inputs.back().extent.empty() || !mayBeEqual(inputs.back().size, length)) {
    setup.fail("inputs", str("its last input must be a row with a value for each step of ", describeInput(setup),
                             ", but is ", describeInput(setup, inputs.size() - 1), '.'));
  }
  inputs.pop_back();
  InputType output = setup.nested("", inner(), inputs);
  if (holdsOutput_ && !(output.isSequence() && mayBeEqual(output.extent[0], length))) {
    setup.fail("holds_output", str("the layer inside must keep the steps of its input, but gives ", output, '.'));
  }
  return output;
}

Tensor Masked::forward(Pass& pass) const {
  std::vector<Signal> inputs = pass.inputs();
  Tensor mask = inputs.back().value.castTo(pass.dataType());
  inputs.pop_back();
  if (mask.shape() != maskShape(pass.input())) failToMask(mask, pass.input(), maskShape(pass.input()));
  // A mask that came with the batch still holds, here and after.
  if (pass.mask().defined()) mask = nd::where(pass.mask(), mask, 0);
  inputs[0].mask = mask;
  const Tensor output = pass.nested("", inner(), inputs).value;
  return holdsOutput_ ? held(output, mask) : output;
}

}  // namespace dl4cpp::nn
