#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// x where it is positive, else W x. The slopes W have the shape of an example, and start at 0 unless this layer is
/// given a `weightInit`.
class PReLU : public LayerOf<PReLU, TrainableLayer> {
 public:
  /// Sets the axes of [examples, channels, ...] that share one slope: {2, 3} gives an image one for each channel.
  PReLU& sharedAxes(nd::Axes axes) { return set(sharedAxes_, std::move(axes)); }

  PReLU& activation(Activation) = delete;  // NOLINT(bugprone-derived-method-shadowing-base-method)

  void fields(Fields& f) override;
  void inherit(const Settings& defaults) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Axes sharedAxes_;
};

}  // namespace dl4cpp::nn
