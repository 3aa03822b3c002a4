#pragma once

#include "dl4cpp/nn/layers/window.h"

// The capsules of Sabour, Frosst and Hinton (2017). A batch of them is [B, capsules, dimensions], and each is squashed
// to the length |s|^2 / (1 + |s|^2).
namespace dl4cpp::nn {
namespace detail {

class BasePrimaryCapsules : public TrainableLayer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 protected:
  Window window_;
  int64_t channels_ = 32;
  int64_t dimensions_ = 8;
  bool hasBias_ = true;
};

}  // namespace detail

/// A convolution of an image to `channels` times `capsuleDimensions` channels, whose values are cut into capsules.
class PrimaryCapsules : public detail::WindowLayerOf<PrimaryCapsules, detail::BasePrimaryCapsules, 2> {
 public:
  PrimaryCapsules& channels(int64_t count) { return set(channels_, count); }
  PrimaryCapsules& capsuleDimensions(int64_t size) { return set(dimensions_, size); }
  PrimaryCapsules& hasBias(bool value) { return set(hasBias_, value); }  // NOLINT(*-shadowing-base-method)
};

/// Each capsule of the input votes for each of the output, and the votes are routed by their agreement.
class Capsules : public LayerOf<Capsules, TrainableLayer> {
 public:
  Capsules& capsules(int64_t count) { return set(capsules_, count); }
  Capsules& capsuleDimensions(int64_t size) { return set(dimensions_, size); }
  Capsules& routings(int64_t count) { return set(routings_, count); }
  Capsules& hasBias(bool value) { return set(hasBias_, value); }  // NOLINT(*-shadowing-base-method)

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t capsules_ = 10;
  int64_t dimensions_ = 16;
  int64_t routings_ = 3;
  bool hasBias_ = false;
};

/// Gives the length of each capsule.
class CapsuleStrength : public LayerOf<CapsuleStrength> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

}  // namespace dl4cpp::nn
