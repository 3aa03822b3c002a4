#pragma once

#include "dl4cpp/nn/layer.h"

// Layers that act only in training, and pass their input on otherwise.
namespace dl4cpp::nn {

/// Dropout of any kind. Given no rate, it takes the network's.
class DropoutLayer : public LayerOf<DropoutLayer> {
 public:
  DropoutLayer() = default;
  explicit DropoutLayer(Dropout dropout) : dropout_(dropout) {}

  DropoutLayer& dropRate(double rate) { return set(dropout_.dropRate, rate); }
  DropoutLayer& keepProbability(double probability) { return set(dropout_.keepProbability, probability); }
  DropoutLayer& dropoutType(Dropout::Kind kind) { return set(dropout_.kind, kind); }
  /// One draw serves all places along these axes. With all but axis 0, whole examples are dropped.
  DropoutLayer& sharedAxes(nd::Axes axes) { return set(sharedAxes_, std::move(axes)); }

  void fields(Fields& f) override;
  void check() const override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  Dropout dropout_;
  nd::Axes sharedAxes_;
};

/// Drops whole examples, and scales the others up. At the end of a residual branch, it lets an example skip that.
class StochasticDepth : public LayerOf<StochasticDepth> {
 public:
  StochasticDepth() = default;
  explicit StochasticDepth(double dropRate) : dropRate_(dropRate) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override { return setup.input(); }
  nd::Tensor forward(Pass& pass) const override;

 private:
  double dropRate_ = 0.1;
};

/// Adds normal noise of mean 0.
class GaussianNoise : public LayerOf<GaussianNoise> {
 public:
  GaussianNoise() = default;
  explicit GaussianNoise(double stddev) : stddev_(stddev) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  std::optional<double> stddev_;
};

}  // namespace dl4cpp::nn
