#pragma once

#include "dl4cpp/nn/layer.h"

// Vertices that treat their input as a plain array: none of them leaves masked steps out. Axes count as in a batch, so
// 1 is the features or channels.
namespace dl4cpp::nn {

/// Takes elements `start`, `start + step`, ... before `stop` along an axis, by Python's rules. A mask is cut with the
/// steps.
class Slice : public LayerOf<Slice> {
 public:
  explicit Slice(int64_t axis = 1) : axis_(axis) {}

  Slice& start(int64_t index) { return set(start_, index); }
  Slice& stop(int64_t index) { return set(stop_, index); }
  Slice& step(int64_t distance) { return set(step_, distance); }
  /// Takes this one element instead, without the axis.
  Slice& index(int64_t value) { return set(index_, value); }

  void fields(Fields& f) override;
  void check() const override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Tensor cut(const nd::Tensor& x, int64_t axis) const;

  int64_t axis_;
  std::optional<int64_t> start_;
  std::optional<int64_t> stop_;
  int64_t step_ = 1;
  std::optional<int64_t> index_;
};

/// Reduces each example over `axes`.
class Reduce : public LayerOf<Reduce> {
 public:
  enum class Op : uint8_t { Sum, Mean, Max, Min };

  explicit Reduce(Op op = Op::Sum, nd::Axes axes = {1}) : op_(op), axes_(std::move(axes)) {}

  /// Leaves the axes in place with size 1.
  Reduce& keepDimensions(bool value) { return set(keepDimensions_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  Op op_;
  nd::Axes axes_;
  bool keepDimensions_ = false;
};
std::vector<std::string> enumNames(Reduce::Op);

/// A function of each element that is no activation.
class Pointwise : public LayerOf<Pointwise> {
 public:
  enum class Op : uint8_t {
    Abs,
    Log,
    Power,     ///< x^constant
    NotEqual,  ///< This gives 1 where x differs from the constant, and 0 elsewhere.
  };

  explicit Pointwise(Op op = Op::Abs, double constant = 0) : op_(op), constant_(constant) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override { return setup.input(); }
  nd::Tensor forward(Pass& pass) const override;

 private:
  Op op_;
  double constant_;
};
std::vector<std::string> enumNames(Pointwise::Op);

/// Gives its second input where its first is not 0, and elsewhere its third. An axis of size 1 is repeated to fit.
class Where : public LayerOf<Where> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// x scale + offset, where each is one number or has one for each feature or channel.
class Rescale : public LayerOf<Rescale> {
 public:
  explicit Rescale(std::vector<double> scale = {1}, std::vector<double> offset = {0})
      : scale_(std::move(scale)), offset_(std::move(offset)) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

  const std::vector<double>& scale() const { return scale_; }

 private:
  std::vector<double> scale_;
  std::vector<double> offset_;
};

/// (x - mean) / max(sqrt(var), 1e-7). The parameters `mean` and `var` are set from outside, and training keeps them.
class Standardize : public LayerOf<Standardize, TrainableLayer> {
 public:
  /// Sets the axes along which the statistics vary. On the others they have size 1.
  Standardize& axes(nd::Axes value) { return set(axes_, std::move(value)); }
  /// Maps standardised values back.
  Standardize& inverse(bool value) { return set(inverse_, value); }

  Standardize& activation(Activation) = delete;  // NOLINT(bugprone-derived-method-shadowing-base-method)

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Axes axes_{1};
  bool inverse_ = false;
};

/// Sums the products of two inputs along one axis of each. The output has the first input's other axes, then the
/// second's; two rows give [B, 1].
class Dot : public LayerOf<Dot> {
 public:
  explicit Dot(int64_t firstAxis = 1, int64_t secondAxis = 1) : axes_{firstAxis, secondAxis} {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  std::array<int64_t, 2> axes_;
};

/// Makes each step an example: [B, C, T, ...] becomes [B T, C, ...]. With `UnfoldSteps`, it does for any number of
/// layers what `TimeDistributed` does for one.
class FoldSteps : public LayerOf<FoldSteps> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Makes sequences of its first input again, with the length and the mask of its second.
class UnfoldSteps : public LayerOf<UnfoldSteps> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

}  // namespace dl4cpp::nn
