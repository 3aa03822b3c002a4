#include "dl4cpp/nn/layers/core.h"

namespace dl4cpp::nn {
namespace {

const bool kHasCore =
    Layer::registry().add<Dense>("dense",
                                 "activation(x W + b). Flattens an image, and maps a sequence step by step.") &&
    Layer::registry().add<ActivationLayer>("activation", "Applies an activation function.") &&
    Layer::registry().add<Frozen>("frozen", "Keeps a layer's parameters as they are and runs it as in inference.") &&
    Layer::registry().add<Shared>("shared", "Applies another layer, with the same parameters, to other inputs.");

}  // namespace

void Dense::fields(Fields& f) {
  FeedForwardLayer::fields(f);
  f("has_layer_norm", hasLayerNorm_, "Whether x W is standardised and scaled by a gain before the bias is added.");
  f("lora", lora_, "With this, only a low-rank change of W is learnt.");
}

InputType Dense::setUp(Setup& setup) {
  const InputType input = setup.inputAs({InputType::Kind::FeedForward, InputType::Kind::Recurrent});
  const auto [nIn, nOut] = sizes(setup, input);
  setup.weight("W", {nIn, nOut}, Fans::of(nIn, nOut), nd::Order::F);
  if (hasBias_) setup.bias("b", {nOut});
  if (hasLayerNorm_) setup.parameter("g", {nOut}, 1);
  if (lora_) {
    setup.freeze();
    lora_->declare(setup, "W", nIn, nOut);
  }
  return input.withSize(nOut);
}

nd::Tensor Dense::forward(Pass& pass) const {
  constexpr double kMinVariance = 1e-12;  // DL4J adds none.
  const nd::Tensor weights = pass.parameter("W");
  const nd::Tensor bias = pass.parameter("b");
  nd::Tensor z = nd::linear(pass.input(), weights, hasLayerNorm_ ? nd::Tensor() : bias);
  if (lora_) z = z + (*lora_)(pass, "W", pass.input());
  if (hasLayerNorm_) z = nd::layerNorm(z, pass.parameter("g"), bias, 1, kMinVariance);
  return applyMask(activate(pass, z), pass.mask());
}

void ActivationLayer::fields(Fields& f) { f("activation", activation_, "By default the network's, or else identity."); }

InputType ActivationLayer::setUp(Setup& setup) {
  if (!activation_) activation_ = setup.defaults().activation.value_or(Activation::Identity);
  return setup.input();
}

nd::Tensor ActivationLayer::forward(Pass& pass) const { return pass.activate(*activation_, pass.input()); }

void Frozen::fields(Fields& f) {
  WrapperLayer::fields(f);
  f("keeps_mode", keepsMode_, "Whether the layer is told when the network trains, so that its dropout still acts.");
}

InputType Frozen::setUp(Setup& setup) {
  InputType output = setup.nested("", inner(), setup.inputs());
  setup.freeze();
  return output;
}

nd::Tensor Frozen::forward(Pass& pass) const {
  const Signal output = pass.nested("", inner(), pass.inputs(), {.inference = !keepsMode_});
  pass.setMask(output.mask);
  return output.value;
}

void Shared::fields(Fields& f) { f("original", original_, "The name of the layer to apply again.").required(); }

// The network puts a copy of the original in this layer's place, so these run only where it cannot.
InputType Shared::setUp(Setup& setup) { setup.fail("original", "a shared layer cannot stand inside another layer."); }

nd::Tensor Shared::forward(Pass& /*pass*/) const { throw Error("a shared layer runs only as its original."); }

}  // namespace dl4cpp::nn
