#pragma once

#include "dl4cpp/nn/layers/window.h"

namespace dl4cpp::nn {
namespace detail {

class ConvLSTMLayer : public FeedForwardLayer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 protected:
  Activation defaultActivation() const override { return Activation::Tanh; }

  Window window_{.slidesOverTime = false};
  Activation gateActivation_ = Activation::Sigmoid;
  bool outputsCell_ = false;
};

}  // namespace detail

/// An `LSTM` whose matrix multiplications are convolutions, from [B, nIn, T, extent...] to [B, nOut, T, positions...].
/// The window is that of `W` over the input; `RW` has the same kernel and keeps the size of the state. Two further
/// inputs, if there are any, are the initial h and c.
template <size_t Rank>
class ConvLSTM : public detail::WindowLayerOf<ConvLSTM<Rank>, detail::ConvLSTMLayer, Rank> {
 public:
  ConvLSTM& gateActivation(Activation function) { return this->set(this->gateActivation_, function); }
  /// Gives the output 2 nOut channels: h, then c.
  ConvLSTM& outputsCell(bool value) { return this->set(this->outputsCell_, value); }

  ConvLSTM& partialWindows(bool) = delete;
};
using ConvLSTM1D = ConvLSTM<1>;
using ConvLSTM2D = ConvLSTM<2>;

}  // namespace dl4cpp::nn
