#include "dl4cpp/nn/keras_updaters.h"

#include <cmath>

#include "dl4cpp/nd/ops/math.h"
#include "optimizer/running_mean.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using nd::Tensors;

const bool kHasKerasUpdaters =
    Updater::registry().add<KerasRmsProp>("keras_rms_prop",
                                          "Keras's RMSprop, which may have momentum and be centred.") &&
    Updater::registry().add<KerasAdaGrad>("keras_ada_grad", "Keras's Adagrad.") &&
    Updater::registry().add<KerasAdaDelta>("keras_ada_delta", "Keras's Adadelta, which has a learning rate.") &&
    Updater::registry().add<KerasAdaMax>("keras_ada_max", "Keras's Adamax.") &&
    Updater::registry().add<KerasNadam>("keras_nadam", "Keras's Nadam, whose momentum rises over the first steps.");

Tensor guardedRoot(const Tensor& squares, double epsilon, EpsilonPlace place) {
  return place == EpsilonPlace::UnderRoot ? nd::sqrt(squares + epsilon) : nd::sqrt(squares) + epsilon;
}

void epsilonFields(Fields& f, double& epsilon, EpsilonPlace& place) {
  f("epsilon", epsilon, "Keeps the divisor above 0.").above(0);
  f("epsilon_place", place, "Whether epsilon is added before or after the root is taken.");
}

}  // namespace

std::vector<std::string> enumNames(EpsilonPlace /*place*/) { return {"under_root", "after_root"}; }

std::vector<Updater::State> KerasRmsProp::state() const {
  std::vector<State> arrays{{"r"}};
  if (options_.centered) arrays.push_back({"m"});
  if (options_.momentum > 0) arrays.push_back({"v"});
  return arrays;
}

Tensor KerasRmsProp::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  Tensor squares = updateAverage(state[0], nd::square(g), options_.rho);
  // Rounding may take the variance of a steady gradient below 0.
  if (options_.centered) squares = nd::relu(squares - nd::square(updateAverage(state[1], g, options_.rho)));
  Tensor step = g * scalars[0] / guardedRoot(squares, options_.epsilon, options_.epsilonPlace);
  if (options_.momentum == 0) return step;
  return state.back() = state.back() * options_.momentum + step;
}

void KerasRmsProp::fields(Fields& f) {
  Updater::fields(f);
  f("rho", options_.rho, "The decay of the running means.").atLeast(0).below(1);
  f("momentum", options_.momentum, "The share of the last step that is repeated.").atLeast(0).atMost(1);
  f("centered", options_.centered, "Whether the divisor is the gradient's deviation, not its root mean square.");
  epsilonFields(f, options_.epsilon, options_.epsilonPlace);
}

std::vector<Updater::State> KerasAdaGrad::state() const { return {{"h", initialSum_}}; }

Tensor KerasAdaGrad::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  state[0] = state[0] + nd::square(g);
  return g * scalars[0] / guardedRoot(state[0], epsilon_, epsilonPlace_);
}

void KerasAdaGrad::fields(Fields& f) {
  Updater::fields(f);
  f("initial_sum", initialSum_, "What the sum of squared gradients starts at.").atLeast(0);
  epsilonFields(f, epsilon_, epsilonPlace_);
}

Tensor KerasAdaDelta::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  return unscaled_.update(g, state, {}) * scalars[0];
}

void KerasAdaDelta::fields(Fields& f) {
  Updater::fields(f);
  unscaled_.fields(f);
}

Tensor KerasAdaMax::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  const Tensor m = updateAverage(state[0], g, beta1_);
  state[1] = nd::maximum(state[1] * beta2_, nd::abs(g));
  return m * scalars[0] / (state[1] + epsilon_);
}

double KerasNadam::momentum(int64_t step) const {
  return beta1_ * (1 - std::pow(0.96, static_cast<double>(step) * momentumDecay_) / 2);
}

double KerasNadam::momentumProduct(int64_t steps) const {
  constexpr double kNegligible = 1e-17;  // The product is only ever taken from 1.
  double product = 1;
  for (int64_t step = 1; step <= steps && product > kNegligible; ++step) product *= momentum(step);
  return product;
}

// These are the factors of m and of g in the step, and the one that corrects v.
std::vector<Updater::Scalar> KerasNadam::scalars() const {
  const auto ofMean = [*this](Clock clock) {
    return learningRate_.at(clock) * momentum(clock.iteration + 2) / (1 - momentumProduct(clock.iteration + 2));
  };
  const auto ofGradient = [*this](Clock clock) {
    return learningRate_.at(clock) * (1 - momentum(clock.iteration + 1)) / (1 - momentumProduct(clock.iteration + 1));
  };
  return {ofMean, ofGradient, [beta2 = beta2_](Clock clock) { return 1 / biasCorrection(beta2, clock); }};
}

Tensor KerasNadam::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  const Tensor m = updateAverage(state[0], g, beta1_);
  const Tensor v = updateAverage(state[1], nd::square(g), beta2_);
  return (m * scalars[0] + g * scalars[1]) / (nd::sqrt(v * scalars[2]) + epsilon_);
}

void KerasNadam::fields(Fields& f) {
  Adam::fields(f);
  f("momentum_decay", momentumDecay_, "How fast the momentum rises from half of beta1 to all of it.").atLeast(0);
}

}  // namespace dl4cpp::nn
