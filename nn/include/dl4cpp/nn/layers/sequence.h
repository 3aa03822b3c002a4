#pragma once

#include "dl4cpp/nn/layer.h"

// Wrappers and vertices that work on the time axis or on masks.
namespace dl4cpp::nn {

/// Runs a layer forward in time, with parameters prefixed `f`, and backward, with `b`. The layer may give a sequence
/// or, as `LastTimeStep` does, a row. Further inputs are initial states: the forward ones, then the backward ones.
class Bidirectional : public LayerOf<Bidirectional, WrapperLayer> {
 public:
  enum class Mode : uint8_t { Concat, Add, Mul, Average };

  using LayerOf::LayerOf;

  Bidirectional& mode(Mode value) { return set(mode_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  Mode mode_ = Mode::Concat;
};
std::vector<std::string> enumNames(Bidirectional::Mode);

/// Gives the last unmasked step of a layer's output or, without a layer, of the input. If all steps are masked, it
/// gives zeros.
class LastTimeStep : public LayerOf<LastTimeStep, WrapperLayer> {
 public:
  LastTimeStep();
  explicit LastTimeStep(AnyLayer layer) : LayerOf(std::move(layer)) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Applies a layer to each step by itself. Time is axis 2, so a step of [B, C, T, H, W] is an image [B, C, H, W].
class TimeDistributed : public LayerOf<TimeDistributed, WrapperLayer> {
 public:
  using LayerOf::LayerOf;

  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Makes a row a sequence of `repeats` equal steps.
class RepeatVector : public LayerOf<RepeatVector> {
 public:
  RepeatVector() = default;
  explicit RepeatVector(int64_t repeats) : repeats_(repeats) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  std::optional<int64_t> repeats_;
};

/// Repeats its first input, a row, into a sequence with the length and the mask of its second.
class DuplicateToTimeSeries : public LayerOf<DuplicateToTimeSeries> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Reverses the unmasked steps among themselves, so that padding stays where it is.
class ReverseTimeSeries : public LayerOf<ReverseTimeSeries> {
 public:
  /// Reverses all steps instead, and the mask with them.
  ReverseTimeSeries& movesPadding(bool value) { return set(movesPadding_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  bool movesPadding_ = false;
};

/// Masks the steps whose features all equal `maskValue`, for the layer inside, if there is one, and for those after.
class MaskZero : public LayerOf<MaskZero, WrapperLayer> {
 public:
  MaskZero();
  explicit MaskZero(AnyLayer layer) : LayerOf(std::move(layer)) {}

  MaskZero& maskValue(double value) { return set(maskValue_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  double maskValue_ = 0;
};

/// Sets what the mask hides to zero.
class MaskLayer : public LayerOf<MaskLayer> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Passes its first input on with the mask of its second or, if there is no second, with none.
class ReplaceMask : public LayerOf<ReplaceMask> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

}  // namespace dl4cpp::nn
