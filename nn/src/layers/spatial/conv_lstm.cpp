#include "dl4cpp/nn/layers/conv_lstm.h"

#include "dl4cpp/nd/internal/scan.h"
#include "layers/inputs.h"
#include "layers/spatial/filters.h"
#include "layers/spatial/geometry.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

enum : uint8_t { Candidate, Forget, Output, Input, Gates };

constexpr const char* kDescription =
    "An LSTM whose matrix multiplications are convolutions, over [channels, steps, extent...]. Parameters: `W` [4 "
    "n_out, n_in, "
    "kernel...], `RW` [4 n_out, n_out, kernel...] and `b`, each in the order candidate, forget, output, input.";

const bool kHasConvLstm = Layer::registry().add<ConvLSTM1D>("conv_lstm1d", kDescription) &&
                          Layer::registry().add<ConvLSTM2D>("conv_lstm2d", kDescription);

nd::Sliding keepingSize(const nd::Shape& kernel) {
  nd::Sliding sliding;
  for (const int64_t size : kernel) {
    sliding.padBefore.push_back((size - 1) / 2);
    sliding.padAfter.push_back(size / 2);
  }
  return sliding;
}

}  // namespace

namespace detail {

void ConvLSTMLayer::fields(Fields& f) {
  window_.fields(f);
  f("gate_activation", gateActivation_, "Applied to the forget, output and input gates.");
  f("outputs_cell", outputsCell_, "Whether each step outputs its cell after its hidden state: 2 n_out channels.");
  FeedForwardLayer::fields(f);
}

InputType ConvLSTMLayer::setUp(Setup& setup) {
  const InputTypes& inputs = setup.inputs();
  const InputType& input = inputs[0];
  if (input.extent.size() != window_.rank + 1) {
    setup.fail("inputs", str("it needs channels, steps and ", window_.rank, " more axes, but its input is ",
                             describeInput(setup), '.'));
  }
  complete(window_, setup);
  const auto [nIn, nOut] = sizes(setup, input);
  const nd::Shape positions =
      place(window_, {{input.extent.begin() + 1, input.extent.end()}, setup.inputName()}).positions;
  const InputType state{nOut, positions};
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (inputs.size() != 3 || !std::ranges::equal(inputs[i].shape(), state.shape(), mayBeEqual)) {
      setup.fail("inputs",
                 str("inputs after the first are its initial h and c, ", state, ", but it has ", inputs, '.'));
    }
  }

  const int64_t filters = nd::elementCount({Gates, nOut});
  setup.weight("W", joined({filters, nIn}, window_.kernel), fansOf(window_, nIn, nOut));
  setup.weight("RW", joined({filters, nOut}, window_.kernel), fansOf(window_, nOut, nOut));
  if (hasBias_) {
    setup.bias("b", {filters}).adjust = [n = nOut](const Tensor& bias) { bias.slice(0, n, 2 * n).assign(1); };
  }
  setup.state("h");
  setup.state("c");
  return {outputsCell_ ? 2 * nOut : nOut, joined({input.extent[0]}, positions)};
}

Tensor ConvLSTMLayer::forward(Pass& pass) const {
  const Tensor x = pass.input().moveAxis(2, 0);  // [T, B, C, extent...]
  const Tensor frames = x.reshape(joined({x.dim(0) * x.dim(1)}, {x.shape().begin() + 2, x.shape().end()}));
  const Tensor driven =
      nd::convolution(frames, pass.parameter("W"), pass.parameter("b"), place(window_, Extent::of(frames)).sliding);

  // The loop carries its images with the channels last, as convolutions read and write them.
  const Tensor images = driven.moveAxis(1, -1);
  const nd::Shape extent(images.shape().begin() + 1, images.shape().end() - 1);
  nd::Tensors state{startingState(pass, "h", 1), startingState(pass, "c", 2)};
  for (Tensor& part : state) {
    part = part.defined() ? part.moveAxis(1, -1)
                          : nd::zeros(joined(joined({x.dim(1)}, extent), {images.dim(-1) / Gates}), images.dtype());
  }
  const Tensor recurrent = pass.parameter("RW");
  const auto step = [&](const nd::Tensors& now, const nd::Tensors& given) -> nd::ScanResult {
    const Tensor fed = nd::convolution(now[0].moveAxis(-1, 1), recurrent, {}, keepingSize(window_.kernel));
    const nd::Tensors z = nd::split(given[0].moveAxis(-1, 1) + fed, Gates, 1);
    const auto gate = [&](size_t which) { return pass.activate(gateActivation_, z[which]); };
    const Tensor added = gate(Input) * activate(pass, z[Candidate]);
    const Tensor c = gate(Forget) * now[1].moveAxis(-1, 1) + added;
    const Tensor h = gate(Output) * activate(pass, c);
    return {{h.moveAxis(1, -1), c.moveAxis(1, -1)}, {(outputsCell_ ? nd::concat({h, c}, 1) : h).moveAxis(1, -1)}};
  };
  const auto [last, outputs] =
      nd::scan(step, state, {images.reshape(joined(joined({x.dim(0), x.dim(1)}, extent), {images.dim(-1)}))});
  pass.setState("h", last[0].moveAxis(-1, 1));
  pass.setState("c", last[1].moveAxis(-1, 1));
  return outputs[0].moveAxis(-1, 2).moveAxis(0, 2);
}

}  // namespace detail
}  // namespace dl4cpp::nn
