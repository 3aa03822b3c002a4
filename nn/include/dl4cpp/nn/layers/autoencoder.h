#pragma once

#include "dl4cpp/nn/layer.h"
#include "dl4cpp/nn/loss.h"

// Layers that `pretrain` teaches to reconstruct their input. In a network's output and in `fit` they only encode.
namespace dl4cpp::nn {

class ComputationGraph;

/// Gives the expected input that the autoencoder `layer` gives for `codes` [B, nOut]. Its own activations, from
/// `feedForward`, give reconstructions, and for a variational one standard normal draws give new examples.
[[nodiscard]] nd::Tensor decode(const ComputationGraph& net, const std::string& layer, const nd::Tensor& codes);

namespace detail {

class BaseAutoEncoder : public FeedForwardLayer {
 public:
  bool isPretrainable() const override { return true; }

 protected:
  /// Gives a parameter by its name, as `Pass::parameter` does.
  using Parameters = std::function<nd::Tensor(const std::string&)>;

  virtual nd::Tensor expectedInput(const Parameters& parameters, const nd::Tensor& codes) const = 0;

  friend nd::Tensor nn::decode(const ComputationGraph& net, const std::string& layer, const nd::Tensor& codes);
};

}  // namespace detail

/// Encodes as y = activation(x W + b), and decodes as activation(y W^T + vb).
class AutoEncoder : public LayerOf<AutoEncoder, detail::BaseAutoEncoder> {
 public:
  /// Sets the share of the input that pretraining sets to zero before it encodes.
  AutoEncoder& corruptionLevel(double share) { return set(corruptionLevel_, share); }
  AutoEncoder& loss(Loss value) { return set(loss_, std::move(value)); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  nd::Tensor pretrainLoss(Pass& pass) const override;

 protected:
  nd::Tensor expectedInput(const Parameters& parameters, const nd::Tensor& codes) const override;

 private:
  double corruptionLevel_ = 0.3;
  Loss loss_ = Loss::MSE;
};

/// Encodes x as a Gaussian over a code z of size `nOut`, and outputs its mean. Pretraining minimises
/// KL(q(z | x), N(0, 1)) - log p(x | z) at drawn codes. `activation` is that of the encoder's and decoder's layers.
class VariationalAutoencoder : public LayerOf<VariationalAutoencoder, detail::BaseAutoEncoder> {
 public:
  /// What p(x | z) is, and so what the decoder gives.
  enum class Distribution : uint8_t {
    Gaussian,     ///< It gives the means, then the logs of the variances.
    Bernoulli,    ///< It gives the probabilities.
    Exponential,  ///< It gives the logs of the rates.
  };

  /// Neighbouring features of the input, and their distribution.
  struct Part {
    void fields(Fields& f);

    int64_t size = 1;
    Distribution distribution = Distribution::Gaussian;
    std::optional<Activation> activation;
  };

  VariationalAutoencoder& encoderLayerSizes(std::vector<int64_t> sizes) { return set(encoder_, std::move(sizes)); }
  VariationalAutoencoder& decoderLayerSizes(std::vector<int64_t> sizes) { return set(decoder_, std::move(sizes)); }
  /// This is applied to the code's mean and log variance.
  VariationalAutoencoder& pzxActivation(Activation function) { return set(pzxActivation_, function); }
  /// The default distribution is Gaussian.
  VariationalAutoencoder& reconstructionDistribution(Distribution value) { return set(distribution_, value); }
  /// Gives each part of the input a distribution of its own.
  VariationalAutoencoder& reconstructionParts(std::vector<Part> parts) { return set(parts_, std::move(parts)); }
  /// A loss takes the place of a distribution.
  VariationalAutoencoder& reconstructionLoss(Loss value) { return set(loss_, std::move(value)); }
  /// This is applied to the decoder's output. The default is sigmoid for Bernoulli, what a loss implies, or identity.
  VariationalAutoencoder& reconstructionActivation(Activation function) { return set(lastActivation_, function); }
  /// Sets how many codes are drawn for each example.
  VariationalAutoencoder& numSamples(int64_t count) { return set(numSamples_, count); }

  void fields(Fields& f) override;
  void check() const override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  nd::Tensor pretrainLoss(Pass& pass) const override;

 protected:
  nd::Tensor expectedInput(const Parameters& parameters, const nd::Tensor& codes) const override;

 private:
  nd::Tensor throughEncoder(Pass& pass) const;
  /// Runs the decoder, but not the reconstruction's activation.
  nd::Tensor throughDecoder(const Parameters& parameters, const nd::Tensor& codes) const;
  /// Gives the parts, of which there is one unless several were set.
  std::vector<Part> reconstructed() const;
  /// Gives -log p(x | z) for each example.
  nd::Tensor reconstructionError(Pass& pass, const nd::Tensor& z) const;

  std::vector<int64_t> encoder_{100};
  std::vector<int64_t> decoder_{100};
  Activation pzxActivation_;
  std::optional<Distribution> distribution_;
  std::vector<Part> parts_;
  std::optional<Loss> loss_;
  std::optional<Activation> lastActivation_;
  int64_t numSamples_ = 1;
};
std::vector<std::string> enumNames(VariationalAutoencoder::Distribution);

}  // namespace dl4cpp::nn
