#pragma once

#include "dl4cpp/nn/layer.h"

// Layers that join, cut, reshape and scale activations. Axes count as in a batch: 0 is the examples and 1 the
// features or channels, and -1 is the last. Where inputs are joined, a step is masked if every input that has a mask
// hides it.
namespace dl4cpp::nn {

/// Concatenates its inputs.
class Merge : public LayerOf<Merge> {
 public:
  Merge& axis(int64_t value) { return set(axis_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t axis_ = 1;
};

/// Combines its inputs element by element. An axis of size 1 is repeated to fit, and a row [B, C] applies to every
/// step or pixel of [B, C, ...].
class ElementWise : public LayerOf<ElementWise> {
 public:
  enum class Op : uint8_t { Add, Subtract, Product, Average, Max, Min };

  ElementWise() = default;
  explicit ElementWise(Op op) : op_(op) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  Op op_ = Op::Add;
};
std::vector<std::string> enumNames(ElementWise::Op);

/// This is short for `ElementWise(ElementWise::Op::Add)`.
class Add : public LayerOf<Add> {
 public:
  InputType setUp(Setup& setup) override { return ElementWise().setUp(setup); }
  nd::Tensor forward(Pass& pass) const override { return ElementWise().forward(pass); }
};

/// Takes the features or channels from `from` to `to`, both included.
class Subset : public LayerOf<Subset> {
 public:
  Subset() = default;
  Subset(int64_t from, int64_t to) : from_(from), to_(to) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t from_ = 0;
  int64_t to_ = 0;
};

/// Makes one long batch of its inputs, so that the next layers serve them all. Shorter sequences are padded and masked.
class Stack : public LayerOf<Stack> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Takes part `from` of a batch that was stacked from `stackSize` inputs.
class Unstack : public LayerOf<Unstack> {
 public:
  Unstack() = default;
  Unstack(int64_t from, int64_t stackSize) : from_(from), stackSize_(stackSize) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t from_ = 0;
  int64_t stackSize_ = 1;
};

/// Gives each example a new shape, [size, extent...], in row-major order. One size may be -1 for the rest.
class Reshape : public LayerOf<Reshape> {
 public:
  Reshape() = default;
  explicit Reshape(nd::Shape shape) : shape_(std::move(shape)) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Shape shape_;
};

/// Makes each example a row, in row-major order.
class Flatten : public LayerOf<Flatten> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Reorders the axes after the first: {2, 1} swaps the features and the steps of a sequence.
class Permute : public LayerOf<Permute> {
 public:
  Permute() = default;
  explicit Permute(nd::Axes axes) : axes_(std::move(axes)) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Axes axes_;
};

/// x factor
class Scale : public LayerOf<Scale> {
 public:
  Scale() = default;
  explicit Scale(double factor) : factor_(factor) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  double factor_ = 1;
};

/// x + offset
class Shift : public LayerOf<Shift> {
 public:
  Shift() = default;
  explicit Shift(double offset) : offset_(offset) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  double offset_ = 0;
};

/// activation(x * W + b), with one weight and one bias for each feature.
class ElementWiseMultiplication : public LayerOf<ElementWiseMultiplication, FeedForwardLayer> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Gives the Euclidean distance between its two inputs, [B, 1], and at least `epsilon`.
class L2 : public LayerOf<L2> {
 public:
  L2& epsilon(double value) { return set(epsilon_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  double epsilon_ = 1e-8;
};

/// x / max(|x|, epsilon), with the norm taken over `axes`: by default all of an example.
class L2Normalize : public LayerOf<L2Normalize> {
 public:
  L2Normalize& axes(nd::Axes value) { return set(axes_, std::move(value)); }
  L2Normalize& epsilon(double value) { return set(epsilon_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Axes axes_;
  double epsilon_ = 1e-8;
};

}  // namespace dl4cpp::nn
