#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// Runs a layer with a mask that the network has computed. The values of the last input, [B, T], mask the first, and
/// the layer reads all but the last. The mask goes no further.
class Masked : public LayerOf<Masked, WrapperLayer> {
 public:
  using LayerOf::LayerOf;

  /// A masked step of the output repeats the last unmasked one, or is zeros if there is none yet.
  Masked& holdsOutput(bool value) { return set(holdsOutput_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  bool holdsOutput_ = false;
};

}  // namespace dl4cpp::nn
