#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// The one-class network of Chalapathy, Menon and Chawla (2018), which learns from normal examples without labels. It
/// outputs y = activation(x v) w, and an example is an anomaly if that is below the parameter `r`. The loss of a batch
/// is
/// (|v|^2 + |w|^2) / 2 + mean(max(0, r - y)) / nu - r, which is least where a share `nu` of the examples lie below r.
class OcnnOutput : public LayerOf<OcnnOutput, TrainableLayer> {
 public:
  OcnnOutput& hiddenSize(int64_t size) { return set(hiddenSize_, size); }
  OcnnOutput& nu(double share) { return set(nu_, share); }
  OcnnOutput& initialR(double value) { return set(initialR_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  std::optional<Activation> outputActivation() const override { return std::nullopt; }

 private:
  int64_t hiddenSize_ = 32;
  double nu_ = 0.04;
  double initialR_ = 0.1;
};

}  // namespace dl4cpp::nn
