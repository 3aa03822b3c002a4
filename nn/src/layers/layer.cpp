#include "dl4cpp/nn/layer.h"

#include <typeinfo>

#include "layers/inputs.h"
#include "layers/mask.h"
#include "network/layer_error.h"
#include "network/setup.h"

namespace dl4cpp::nn {

Registry<Layer>& Layer::registry() {
  static Registry<Layer> layers("layer");
  return layers;
}

void Layer::setVocabularySize(int64_t /*size*/) {
  throw UnsupportedError("a layer whose vocabulary size is unknown must override setVocabularySize.");
}

void Tie::fields(Fields& f) {
  f("layer", layer, "The layer that has the parameter.").required().shorthand();
  f("parameter", parameter, "Its name there; by default the same.");
  f("transposed", transposed, "Whether it is used as its transpose.");
}

Parameter& Setup::weight(std::string name, nd::Shape shape, Fans fans, nd::Order order) {
  return declare({.name = std::move(name), .shape = std::move(shape), .order = order, .fans = fans});
}

Parameter& Setup::bias(std::string name, nd::Shape shape) {
  return declare({.name = std::move(name), .shape = std::move(shape), .role = Parameter::Role::Bias});
}

Parameter& Setup::parameter(std::string name, nd::Shape shape, double initial) {
  return declare({.name = std::move(name),
                  .shape = std::move(shape),
                  .role = Parameter::Role::Plain,
                  .init = WeightInit::constant(initial)});
}

Parameter& Setup::statistic(std::string name, nd::Shape shape, double initial) {
  Parameter& declared = parameter(std::move(name), std::move(shape), initial);
  declared.role = Parameter::Role::Statistic;
  return declared;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void Setup::fail(std::string_view key, const std::string& message) const { throw KeyError(key, message); }

nd::Tensors Pass::inputValues() const {
  nd::Tensors values;
  for (const Signal& signal : inputs()) values.push_back(signal.value);
  return values;
}

nd::Tensor Pass::activate(const Activation& activation, const nd::Tensor& x) {
  return activation(x, activation.kind == Activation::RRelu && training() ? &random() : nullptr);
}

void failToMask(const nd::Tensor& mask, const nd::Tensor& x, const nd::Shape& expected) {
  throw InputError(str("a mask of shape ", mask.shape(), " does not fit values of shape ", x.shape(), ": ",
                       shapeDifference(mask.shape(), expected), '.'));
}

nd::Tensor alignMask(const nd::Tensor& mask, const nd::Tensor& x) {
  nd::Shape aligned = mask.shape();
  nd::Shape expected = x.shape();
  if (mask.rank() > 0 && mask.size() == mask.dim(0)) {
    aligned.resize(x.rank(), 1);
    expected.resize(mask.rank(), 1);
  } else if (mask.rank() > 0 && mask.rank() == x.rank() - 1) {
    aligned.insert(aligned.begin() + 1, 1);
    expected.erase(expected.begin() + 1);
  }
  // An axis of size 1 is repeated to fit, except that of the examples.
  for (int64_t axis = 1; axis < std::min(mask.rank(), std::ssize(expected)); ++axis) {
    if (mask.dim(axis) == 1) expected[axis] = 1;
  }
  if (mask.shape() != expected) failToMask(mask, x, expected);
  return mask.reshape(aligned);
}

nd::Tensor applyMask(const nd::Tensor& x, const nd::Tensor& mask) {
  return mask.defined() ? nd::where(alignMask(mask, x), x, 0) : x;
}

void Layer::setLossFunction(const Loss& /*loss*/) {
  throw UnsupportedError(
      "the loss must know how its labels are scaled, but its layer does not override setLossFunction. Set "
      "`normalize_labels: false`.");
}

AnyLayer::AnyLayer(const Layer& layer) : layer_(layer.clone()) {
  // The copy of a class that merely derives from a layer would be that layer, without the overrides.
  if (const Layer* copy = layer_.get(); typeid(*copy) != typeid(layer)) {
    throw InputError("a layer's class must be the first argument of its LayerOf, or else override clone.");
  }
}

void TrainableLayer::fields(Fields& f) {
  settings_.dropout.fields(f);
  settings_.trainingFields(f);
}

void TrainableLayer::inherit(const Settings& defaults) {
  Settings training = defaults;
  training.activation.reset();
  training.dropout = {};
  settings_.inherit(training);
}

nd::Tensor TrainableLayer::activate(Pass& pass, const nd::Tensor& x) const {
  return settings_.activation ? pass.activate(*settings_.activation, x) : x;
}

void FeedForwardLayer::fields(Fields& f) {
  f("n_in", nIn_, "The features or channels of the input; inferred if left out.").atLeast(1);
  f("n_out", nOut_, "The features or channels of the output.").atLeast(1);
  f("activation", settings().activation, "Applied to the output.");
  f("has_bias", hasBias_, "Whether a bias is added.");
  TrainableLayer::fields(f);
}

void FeedForwardLayer::inherit(const Settings& defaults) {
  settings().inherit(defaults);
  if (!settings().activation) settings().activation = defaultActivation();
}

FeedForwardLayer::Sizes FeedForwardLayer::sizes(Setup& setup, const InputType& input) {
  if (!nOut_) setup.fail("n_out", "n_out is missing. Give the size of the layer's output.");
  const auto source = [&] { return str(setup.inputs()[0], " from ", quote(setup.inputName())); };
  if (input.size == kUnknown) {
    if (!nIn_)
      setup.fail("n_in", str("the size of its input, ", source(), ", is unknown. Give the input's sizes, or n_in."));
  } else if (nIn_.value_or(input.size) != input.size) {
    setup.fail("n_in",
               str("n_in is ", *nIn_, ", but its input is ", source(), ". Leave n_in out to have it inferred."));
  } else {
    nIn_ = input.size;
  }
  if (*nIn_ > kMaxAxisSize) setup.fail("n_in", "n_in is past the limit of 2^40.");
  if (*nOut_ > kMaxAxisSize) setup.fail("n_out", "n_out is past the limit of 2^40.");
  return {*nIn_, *nOut_};
}

void WrapperLayer::fields(Fields& f) { f("layer", layer_, "The layer inside.").required(); }

}  // namespace dl4cpp::nn

namespace dl4cpp {

void Codec<nn::AnyLayer>::read(const Node& node, nn::AnyLayer& layer) { layer = *nn::Layer::registry().read(node); }

Node Codec<nn::AnyLayer>::write(const nn::AnyLayer& layer) {
  return layer ? nn::Layer::registry().write(*layer) : Node();
}

void Codec<nn::AnyLayer>::validate(const nn::AnyLayer& layer) {
  if (layer) Fields::of(*layer).validate();
}

Node Codec<nn::AnyLayer>::schema() { return nn::Layer::registry().reference(); }

}  // namespace dl4cpp
