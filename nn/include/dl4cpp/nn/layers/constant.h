#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// Gives the same array for each example of its input, whose values it ignores. That is the parameter `value`, which
/// is set from outside and which training keeps.
class Constant : public LayerOf<Constant, TrainableLayer> {
 public:
  /// `shape` is that of one example, with the features or channels first.
  explicit Constant(nd::Shape shape = {1}) : shape_(std::move(shape)) {}

  Constant& activation(Activation) = delete;  // NOLINT(bugprone-derived-method-shadowing-base-method)

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Shape shape_;
};

}  // namespace dl4cpp::nn
