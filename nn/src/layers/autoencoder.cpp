#include "dl4cpp/nn/layers/autoencoder.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using Distribution = VariationalAutoencoder::Distribution;

const bool kHasAutoencoder =
    Layer::registry().add<AutoEncoder>("autoencoder", "A dense layer that pretraining teaches to undo noise.") &&
    Layer::registry().add<VariationalAutoencoder>("variational_autoencoder",
                                                  "Outputs the mean of a code that pretraining learns.");

/// Each draw is another copy of the decoder in the compiled step.
constexpr int64_t kMaxSamples = 1000;

void declareDense(Setup& setup, const std::string& name, int64_t nIn, int64_t nOut, bool hasBias, bool pretrainOnly) {
  setup.weight(name + "W", {nIn, nOut}, Fans::of(nIn, nOut), nd::Order::F).pretrainOnly = pretrainOnly;
  if (hasBias) setup.bias(name + "b", {nOut}).pretrainOnly = pretrainOnly;
}

Tensor dense(Pass& pass, const std::string& name, const Tensor& x) {
  return nd::linear(x, pass.parameter(name + "W"), pass.parameter(name + "b"));
}

void checkReconstructionLoss(const Setup& setup, std::string_view key, const Loss& loss, int64_t size) {
  if (!loss || loss->labelSize(size) != size) setup.fail(key, "it needs a loss whose labels are like its output.");
}

int64_t unitsOf(const VariationalAutoencoder::Part& part) {
  return nd::elementCount({part.size, part.distribution == Distribution::Gaussian ? 2 : 1});
}

/// Joins what `each(part, its first feature, its units of z)` gives for the parts.
template <class Each>
Tensor byPart(const std::vector<VariationalAutoencoder::Part>& parts, const Tensor& z, Each each) {
  nd::Tensors results;
  int64_t feature = 0;
  int64_t unit = 0;
  for (const VariationalAutoencoder::Part& part : parts) {
    results.push_back(each(part, feature, z.slice(1, unit, unit + unitsOf(part))));
    feature += part.size;
    unit += unitsOf(part);
  }
  return results.size() == 1 ? results[0] : nd::concat(results, 1);
}

/// Gives the terms of -log p(x), where the distribution's parameters are activation(z).
Tensor surprise(Distribution distribution, const Tensor& x, const Tensor& z, const Activation& activation) {
  if (distribution == Distribution::Bernoulli) return Loss(Loss::XENT)->score(x, z, activation, {});
  const Tensor parameters = activation(z);
  if (distribution == Distribution::Exponential) return nd::exp(parameters) * x - parameters;
  const Tensor mean = parameters.slice(1, 0, x.dim(1));
  const Tensor logVariance = parameters.slice(1, x.dim(1));
  return (nd::square(x - mean) * nd::exp(-logVariance) + logVariance + std::log(2 * std::numbers::pi)) * 0.5;
}

}  // namespace

Tensor decode(const ComputationGraph& net, const std::string& layer, const Tensor& codes) {
  const GraphConfig config = net.config().resolved();
  std::vector<std::string> names;
  for (const Vertex& vertex : config.model.layers) {
    const auto* autoencoder = dynamic_cast<const detail::BaseAutoEncoder*>(&vertex.layer->innermost());
    if (autoencoder == nullptr) continue;
    names.push_back(vertex.name);
    if (vertex.name != layer) continue;

    if (codes.rank() != 2 || codes.dim(1) != autoencoder->outputSize()) {
      throw InputError(str("layer ", quote(layer), ": codes have shape ", codes.shape(),
                           ", but should have [examples, ", autoencoder->outputSize(), "]."));
    }
    const std::vector<Parameter>& declared = std::ranges::find(net.layers(), layer, &LayerInfo::name)->parameters;
    const auto parameters = [&](const std::string& name) {
      return std::ranges::count(declared, name, &Parameter::name) > 0 ? net.getParam(str(layer, '_', name)) : Tensor();
    };
    return autoencoder->expectedInput(parameters, codes.castTo(net.dataType()));
  }
  throw InputError(unknownName("autoencoder", layer, names));
}

void AutoEncoder::fields(Fields& f) {
  f("corruption_level", corruptionLevel_, "The share of the input that pretraining sets to zero.").atLeast(0).below(1);
  f("loss", loss_, "How pretraining scores the reconstruction.");
  FeedForwardLayer::fields(f);
}

InputType AutoEncoder::setUp(Setup& setup) {
  const auto [nIn, nOut] = sizes(setup, setup.inputAs({InputType::Kind::FeedForward}));
  checkReconstructionLoss(setup, "loss", loss_, nIn);
  declareDense(setup, "", nIn, nOut, hasBias_, /*pretrainOnly=*/false);
  if (hasBias_) setup.bias("vb", {nIn}).pretrainOnly = true;
  return InputType::feedForward(nOut);
}

Tensor AutoEncoder::forward(Pass& pass) const {
  return applyMask(activate(pass, dense(pass, "", pass.input())), pass.mask());
}

Tensor AutoEncoder::pretrainLoss(Pass& pass) const {
  const Tensor& x = pass.input();
  const Tensor seen =
      corruptionLevel_ > 0 ? x * pass.random().bernoulli(x.shape(), 1 - corruptionLevel_, x.dtype()) : x;
  const Tensor code = activate(pass, dense(pass, "", seen));
  const Tensor decoded = nd::linear(code, pass.parameter("W").transpose(), pass.parameter("vb"));
  return loss_->score(x, decoded, *settings().activation, pass.mask());
}

Tensor AutoEncoder::expectedInput(const Parameters& parameters, const Tensor& codes) const {
  return (*settings().activation)(nd::linear(codes, parameters("W").transpose(), parameters("vb")));
}

std::vector<std::string> enumNames(Distribution /*distribution*/) { return {"gaussian", "bernoulli", "exponential"}; }

void VariationalAutoencoder::Part::fields(Fields& f) {
  f("size", size, "How many features it has.").required().atLeast(1).atMost(1e12);
  f("distribution", distribution, "Their distribution given a code.");
  f("activation", activation, "Applied to its parameters. By default sigmoid for bernoulli, or else identity.");
}

std::vector<VariationalAutoencoder::Part> VariationalAutoencoder::reconstructed() const {
  std::vector<Part> all =
      parts_.empty() ? std::vector<Part>{{*nIn_, distribution_.value_or(Distribution::Bernoulli), lastActivation_}}
                     : parts_;
  for (Part& part : all) {
    if (!part.activation)
      part.activation = part.distribution == Distribution::Bernoulli ? Activation::Sigmoid : Activation::Identity;
  }
  return all;
}

void VariationalAutoencoder::fields(Fields& f) {
  f("encoder_layer_sizes", encoder_, "The dense layers before the code.").atLeast(1);
  f("decoder_layer_sizes", decoder_, "The dense layers after the code.").atLeast(1);
  f("pzx_activation", pzxActivation_, "Applied to the code's mean and log variance.");
  f("reconstruction_distribution", distribution_, "The distribution of the input given a code; gaussian by default.");
  f("reconstruction_parts", parts_, "In place of that, a distribution for each part of the input.");
  f("reconstruction_loss", loss_, "A loss in place of that distribution.");
  f("reconstruction_activation", lastActivation_,
    "Applied to the decoder's output. By default sigmoid for bernoulli, what a loss implies, or else identity.");
  f("num_samples", numSamples_, "How many codes pretraining draws for each example.").atLeast(1).atMost(kMaxSamples);
  FeedForwardLayer::fields(f);
}

void VariationalAutoencoder::check() const {
  FeedForwardLayer::check();
  if (distribution_ && loss_) {
    throw InputError(R"(give "reconstruction_distribution" or "reconstruction_loss", not both.)");
  }
  if (!parts_.empty() && (distribution_ || loss_ || lastActivation_)) {
    throw InputError(R"("reconstruction_parts" takes the place of the other keys of the reconstruction.)");
  }
}

InputType VariationalAutoencoder::setUp(Setup& setup) {
  const auto [nIn, nOut] = sizes(setup, setup.inputAs({InputType::Kind::FeedForward}));
  if (loss_) checkReconstructionLoss(setup, "reconstruction_loss", *loss_, nIn);
  if (!loss_ && !distribution_ && parts_.empty()) distribution_ = Distribution::Gaussian;
  if (!lastActivation_ && loss_) lastActivation_ = (*loss_)->impliedActivation();
  if (parts_.empty()) lastActivation_ = reconstructed()[0].activation;
  int64_t features = 0;
  int64_t parameters = 0;
  for (const Part& part : reconstructed()) {
    features += part.size;
    parameters += unitsOf(part);
  }
  if (features != nIn)
    setup.fail("reconstruction_parts", str("its parts have ", features, " features, but its input has ", nIn, '.'));

  const auto declareLayers = [&](char prefix, int64_t size, const std::vector<int64_t>& layers, bool pretrainOnly) {
    for (size_t i = 0; i < layers.size(); ++i) {
      declareDense(setup, str(prefix, i), size, layers[i], hasBias_, pretrainOnly);
      size = layers[i];
    }
    return size;
  };
  const int64_t encoded = declareLayers('e', nIn, encoder_, /*pretrainOnly=*/false);
  declareDense(setup, "pZXMean", encoded, nOut, hasBias_, /*pretrainOnly=*/false);
  declareDense(setup, "pZXLogStd2", encoded, nOut, hasBias_, /*pretrainOnly=*/true);
  const int64_t decoded = declareLayers('d', nOut, decoder_, /*pretrainOnly=*/true);
  declareDense(setup, "pXZ", decoded, parameters, hasBias_, /*pretrainOnly=*/true);
  return InputType::feedForward(nOut);
}

Tensor VariationalAutoencoder::throughEncoder(Pass& pass) const {
  Tensor x = pass.input();
  for (size_t i = 0; i < encoder_.size(); ++i) x = activate(pass, dense(pass, str('e', i), x));
  return x;
}

Tensor VariationalAutoencoder::throughDecoder(const Parameters& parameters, const Tensor& codes) const {
  Tensor x = codes;
  for (size_t i = 0; i < decoder_.size(); ++i) {
    x = (*settings().activation)(nd::linear(x, parameters(str('d', i, 'W')), parameters(str('d', i, 'b'))));
  }
  return nd::linear(x, parameters("pXZW"), parameters("pXZb"));
}

Tensor VariationalAutoencoder::expectedInput(const Parameters& parameters, const Tensor& codes) const {
  return byPart(
      reconstructed(), throughDecoder(parameters, codes), [](const Part& part, int64_t /*first*/, const Tensor& z) {
        const Tensor decoded = (*part.activation)(z);
        return part.distribution == Distribution::Exponential ? nd::exp(-decoded) : decoded.slice(1, 0, part.size);
      });
}

Tensor VariationalAutoencoder::forward(Pass& pass) const {
  const Tensor encoded = throughEncoder(pass);
  return applyMask(pass.activate(pzxActivation_, dense(pass, "pZXMean", encoded)), pass.mask());
}

Tensor VariationalAutoencoder::reconstructionError(Pass& pass, const Tensor& z) const {
  const Tensor& x = pass.input();
  const Tensor decoded = throughDecoder([&](const std::string& name) { return pass.parameter(name); }, z);
  const auto ofPart = [&](const Part& part, int64_t first, const Tensor& own) {
    return surprise(part.distribution, x.slice(1, first, first + part.size), own, *part.activation);
  };
  const Tensor terms =
      loss_ ? (*loss_)->score(x, decoded, *lastActivation_, {}) : byPart(reconstructed(), decoded, ofPart);
  if (terms.rank() == 0) throw InputError("its reconstruction loss cannot be told apart by example.");
  return nd::sum(terms.reshape({x.dim(0), -1}), {1}, true);
}

Tensor VariationalAutoencoder::pretrainLoss(Pass& pass) const {
  const Tensor encoded = throughEncoder(pass);
  const Tensor mean = pass.activate(pzxActivation_, dense(pass, "pZXMean", encoded));
  const Tensor logVariance = pass.activate(pzxActivation_, dense(pass, "pZXLogStd2", encoded));
  const Tensor stddev = nd::exp(logVariance * 0.5);

  Tensor loss = nd::sum(nd::square(mean) + nd::square(stddev) - logVariance - 1, {1}, true) * 0.5;
  for (int64_t i = 0; i < numSamples_; ++i) {
    const Tensor z = mean + stddev * pass.random().normal(mean.shape(), 0, 1, mean.dtype());
    loss = loss + reconstructionError(pass, z) / numSamples_;
  }
  return applyMask(loss, pass.mask());
}

}  // namespace dl4cpp::nn
