#include "dl4cpp/nn/updater.h"

#include <cmath>

#include "dl4cpp/nd/ops/math.h"
#include "optimizer/running_mean.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using nd::Tensors;

void decayField(Fields& f, std::string_view key, double& decay, std::string_view of) {
  f(key, decay, str("The decay of the running mean of ", of, '.')).atLeast(0).below(1);
}

void epsilonField(Fields& f, double& epsilon) { f("epsilon", epsilon, "Keeps the divisor above 0.").above(0); }

}  // namespace

Registry<Updater>& Updater::registry() {
  static Registry<Updater> updaters = [] {
    Registry<Updater> r("updater");
    r.add<Sgd>("sgd", "Steps along the gradient.");
    r.add<NoOp>("no_op", "Steps along the gradient at a rate of 1.");
    r.add<Momentum>("momentum", "Steps along a decaying sum of gradients.");
    r.add<Nesterovs>("nesterovs", "Nesterov's momentum.");
    r.add<Adam>("adam", "Steps by running means of the gradient and of its square.");
    r.add<AMSGrad>("ams_grad", "Adam with a divisor that never shrinks.");
    r.add<AdaMax>("ada_max",
                  "Adam with the decaying largest gradient as its divisor. As in DL4J, epsilon is not used.");
    r.add<Nadam>("nadam", "Adam with Nesterov's momentum.");
    r.add<AdaBelief>("ada_belief", "Adam with the gradient's deviation as its divisor.");
    r.add<AdaGrad>("ada_grad", "Divides by the root of all squared gradients so far.");
    r.add<RmsProp>("rms_prop", "Divides by the root of a running mean of squared gradients.");
    r.add<AdaDelta>("ada_delta", "Scales the gradient by the size of earlier steps.");
    return r;
  }();
  return updaters;
}

std::vector<Updater::Scalar> Updater::scalars() const {
  return {[rate = learningRate_](Clock clock) { return rate.at(clock); }};
}

void Updater::fields(Fields& f) { f("learning_rate", learningRate_, "The size of a step.").atLeast(0); }

AnyUpdater Updater::withLearningRate(const Schedule& rate) const {
  // A user's class need not have a way to clone itself, but what the registry saves and loads is a copy.
  const std::shared_ptr<Updater> copy = registry().read(registry().write(*this));
  const auto savedWith = [&](double value) {
    copy->learningRate_ = value;
    return registry().write(*copy);
  };
  if (savedWith(0) == savedWith(1)) {
    throw UnsupportedError(str("cannot set the learning rate of the updater ", quote(registry().nameOf(*this)),
                               ". Its class must list learningRate_ in its fields, or override withLearningRate or ",
                               "hasLearningRate."));
  }
  copy->learningRate_ = rate;
  return std::shared_ptr<const Updater>(copy);
}

Tensor Sgd::update(const Tensor& g, Tensors& /*state*/, const Tensors& scalars) const { return g * scalars[0]; }

Tensor NoOp::update(const Tensor& g, Tensors& /*state*/, const Tensors& /*scalars*/) const { return g; }

std::vector<Updater::State> Momentum::state() const { return {{"v"}}; }

std::vector<Updater::Scalar> Momentum::scalars() const {
  return {Updater::scalars()[0], [momentum = momentum_](Clock clock) { return momentum.at(clock); }};
}

Tensor Momentum::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  state[0] = state[0] * scalars[1] - g * scalars[0];
  return -state[0];
}

Tensor Nesterovs::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  const Tensor step = g * scalars[0];
  const Tensor& momentum = scalars[1];
  state[0] = state[0] * momentum - step;
  return step - state[0] * momentum;
}

void Momentum::fields(Fields& f) {
  Updater::fields(f);
  f("momentum", momentum_, "The share of the velocity that is kept.").atLeast(0).atMost(1);
}

std::vector<Updater::State> Adam::state() const { return {{"m"}, {"v"}}; }

Updater::Scalar Adam::firstMomentRate() const {
  return [rate = learningRate(), beta1 = beta1_](Clock clock) { return rate.at(clock) / biasCorrection(beta1, clock); };
}

std::vector<Updater::Scalar> Adam::scalars() const {
  return {[rate = firstMomentRate(), beta2 = beta2_](Clock clock) {
    return rate(clock) * std::sqrt(biasCorrection(beta2, clock));
  }};
}

Tensor Adam::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  const Tensor m = updateAverage(state[0], g, beta1_);
  const Tensor v = updateAverage(state[1], nd::square(g), beta2_);
  return m * scalars[0] / (nd::sqrt(v) + epsilon_);
}

void Adam::fields(Fields& f) {
  Updater::fields(f);
  decayField(f, "beta1", beta1_, "the gradient");
  decayField(f, "beta2", beta2_, "its square");
  epsilonField(f, epsilon_);
}

std::vector<Updater::State> AMSGrad::state() const { return {{"m"}, {"v"}, {"h"}}; }

Tensor AMSGrad::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  const Tensor m = updateAverage(state[0], g, beta1_);
  state[2] = nd::maximum(state[2], updateAverage(state[1], nd::square(g), beta2_));
  return m * scalars[0] / (nd::sqrt(state[2]) + epsilon_);
}

std::vector<Updater::State> AdaMax::state() const { return {{"m"}, {"s"}}; }

Tensor AdaMax::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  const Tensor m = updateAverage(state[0], g, beta1_);
  state[1] = nd::maximum(state[1] * beta2_, nd::abs(g)) + 1e-32;
  return m * scalars[0] / state[1];
}

Tensor Nadam::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  Tensor ahead = updateAverage(state[0], g, beta1_);
  const Tensor v = updateAverage(state[1], nd::square(g), beta2_);
  return updateAverage(ahead, g, beta1_) * scalars[0] / (nd::sqrt(v) + epsilon_);
}

Tensor AdaBelief::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  const Tensor m = updateAverage(state[0], g, beta1_);
  state[1] = updateAverage(state[1], nd::square(g - m), beta2_) + epsilon_;
  return m * scalars[0] / (nd::sqrt(state[1]) + epsilon_);
}

std::vector<Updater::State> AdaGrad::state() const { return {{"h", 1e-6}}; }  // As in DL4J, this ignores epsilon.

Tensor AdaGrad::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  state[0] = state[0] + nd::square(g);
  return g * scalars[0] / (nd::sqrt(state[0]) + epsilon_);
}

void AdaGrad::fields(Fields& f) {
  Updater::fields(f);
  epsilonField(f, epsilon_);
}

std::vector<Updater::State> RmsProp::state() const { return {{"r", epsilon_}}; }

Tensor RmsProp::update(const Tensor& g, Tensors& state, const Tensors& scalars) const {
  return g * scalars[0] / (nd::sqrt(updateAverage(state[0], nd::square(g), decay_)) + epsilon_);
}

void RmsProp::fields(Fields& f) {
  Updater::fields(f);
  decayField(f, "decay", decay_, "the squared gradient");
  epsilonField(f, epsilon_);
}

std::vector<Updater::State> AdaDelta::state() const { return {{"p"}, {"q"}}; }

Tensor AdaDelta::update(const Tensor& g, Tensors& state, const Tensors& /*scalars*/) const {
  Tensor step = g * nd::sqrt((state[1] + epsilon_) / (updateAverage(state[0], nd::square(g), rho_) + epsilon_));
  updateAverage(state[1], nd::square(step), rho_);
  return step;
}

void AdaDelta::fields(Fields& f) {
  decayField(f, "rho", rho_, "squared gradients and steps");
  epsilonField(f, epsilon_);
}

}  // namespace dl4cpp::nn
