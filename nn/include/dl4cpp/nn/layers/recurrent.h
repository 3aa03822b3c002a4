#pragma once

#include "dl4cpp/nn/layer.h"

// Layers that map a sequence [B, nIn, T] to [B, nOut, T] one step after another. docs/sequences.md has more.
namespace dl4cpp::nn {

/// What becomes of recurrent state at a step that the mask hides.
enum class MaskedStep : uint8_t {
  Keep,    ///< The state stays as it was, and the step's output is zeros.
  Reset,   ///< State and output become zeros, as in DL4J's SimpleRnn.
  Ignore,  ///< The step runs like any other, as in DL4J's LSTM. The mask is still passed on.
};
std::vector<std::string> enumNames(MaskedStep);

/// The base of recurrent cells. A sequence starts from zeros, or from further inputs [B, nOut], one for each tensor of
/// the state. To write your own cell, derive from `RecurrentLayerOf` and implement `declare` and `cell`.
class RecurrentLayer : public FeedForwardLayer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 protected:
  /// From one step's x W + b, the hidden state after recurrent dropout, and the state, gives the next state. Where
  /// each of several gates has its own dropout, `hidden` is [gates, B, nOut].
  using Cell = std::function<nd::Tensors(const nd::Tensor& input, const nd::Tensor& hidden, const nd::Tensors& state)>;

  struct Unrolled {
    nd::Tensor output;
    nd::Tensors last;
  };

  /// Declares `W`, `b` if there is a bias, and whatever the cell reads.
  virtual void declare(Setup& setup, int64_t nIn, int64_t nOut) = 0;
  virtual Cell cell(Pass& pass) const = 0;
  /// Names the tensors of the state, of which the first is the hidden state.
  virtual std::vector<std::string> stateNames() const { return {"h"}; }
  /// Tells how many tensors of the state each step outputs, one after another along the features.
  virtual size_t statesInOutput() const { return 1; }
  /// Tells how many parts the columns of `W` have, if the cell can take a hidden state for each.
  virtual int64_t gates() const { return 1; }
  /// Runs `cell` over the sequence, from a state whose tensors may be absent.
  virtual Unrolled unroll(Pass& pass, nd::Tensors state) const;

  Activation defaultActivation() const override { return Activation::Tanh; }
  /// Declares `RW`, which starts by `weightInitRecurrent` if that is set.
  void declareRecurrentWeights(Setup& setup, nd::Shape shape, Fans fans) const;

  MaskedStep maskedStep_ = MaskedStep::Keep;
  std::optional<WeightInit> weightInitRecurrent_;
  double recurrentDropRate_ = 0;
  double inputDropRate_ = 0;
  bool dropsEachGate_ = false;
};

/// `LayerOf` with the setters that all cells share.
template <class Self, class Base = RecurrentLayer>
class RecurrentLayerOf : public LayerOf<Self, Base> {
 public:
  Self& maskedStep(MaskedStep rule) { return this->set(this->maskedStep_, rule); }
  Self& weightInitRecurrent(WeightInit init) { return this->set(this->weightInitRecurrent_, init); }
  /// Drops the same units of the hidden state at every step of a sequence, where it meets `RW`.
  Self& recurrentDropRate(double rate) { return this->set(this->recurrentDropRate_, rate); }
  /// Drops the same features of the input at every step of a sequence.
  Self& inputDropRate(double rate) { return this->set(this->inputDropRate_, rate); }
  /// With true, both of those are drawn for each gate by itself.
  Self& dropsEachGate(bool value) { return this->set(this->dropsEachGate_, value); }
};

/// h = activation(x W + h RW + b)
class SimpleRnn : public RecurrentLayerOf<SimpleRnn> {
 public:
  /// Standardises x W and h RW, each by itself, and scales them by the halves of a gain `g`.
  SimpleRnn& hasLayerNorm(bool value) { return set(hasLayerNorm_, value); }

  void fields(Fields& f) override;

 protected:
  void declare(Setup& setup, int64_t nIn, int64_t nOut) override;
  Cell cell(Pass& pass) const override;

 private:
  bool hasLayerNorm_ = false;
};

namespace detail {

class BaseLSTM : public RecurrentLayer {
 public:
  void fields(Fields& f) override;

 protected:
  virtual bool hasPeepholes() const = 0;

  void declare(Setup& setup, int64_t nIn, int64_t nOut) override;
  Cell cell(Pass& pass) const override;
  std::vector<std::string> stateNames() const override { return {"h", "c"}; }
  size_t statesInOutput() const override { return outputsCell_ ? 2 : 1; }
  int64_t gates() const override { return 4; }
  Unrolled unroll(Pass& pass, nd::Tensors state) const override;

  Activation gateActivation_ = Activation::Sigmoid;
  double forgetGateBiasInit_ = 1;
  bool outputsCell_ = false;
};

template <class Self>
class LSTMOf : public RecurrentLayerOf<Self, BaseLSTM> {
 public:
  Self& gateActivation(Activation function) { return this->set(this->gateActivation_, function); }
  Self& forgetGateBiasInit(double value) { return this->set(this->forgetGateBiasInit_, value); }
  /// Makes the output [B, 2 nOut, T]: h, then c. Its last step is the final state.
  Self& outputsCell(bool value) { return this->set(this->outputsCell_, value); }
};

}  // namespace detail

/// With [a, f, o, i] = x W + h RW + b:  c = gate(f) c + gate(i) activation(a),  h = gate(o) activation(c).
class LSTM : public detail::LSTMOf<LSTM> {
 protected:
  bool hasPeepholes() const override { return false; }
};

/// An LSTM whose gates also see the cell, through three more columns of `RW`: forget, output (the new cell), input.
class GravesLSTM : public detail::LSTMOf<GravesLSTM> {
 protected:
  bool hasPeepholes() const override { return true; }
};

/// The columns are those of the update gate z, the reset gate r and the candidate a, and h = z h + (1 - z) a.
class GRU : public RecurrentLayerOf<GRU> {
 public:
  GRU& gateActivation(Activation function) { return set(gateActivation_, function); }
  /// With true, the candidate sees r (h RW + rb), with a second bias `rb` [3 nOut]. Otherwise it sees (r h) RW.
  GRU& resetAfter(bool value) { return set(resetAfter_, value); }

  void fields(Fields& f) override;

 protected:
  void declare(Setup& setup, int64_t nIn, int64_t nOut) override;
  Cell cell(Pass& pass) const override;
  int64_t gates() const override { return 3; }

 private:
  Activation gateActivation_ = Activation::Sigmoid;
  bool resetAfter_ = true;
};

}  // namespace dl4cpp::nn
