#pragma once

#include <functional>

#include "dl4cpp/nd/tensor.h"
#include "dl4cpp/nn/schedule.h"

// Updaters turn a gradient g into the step u of `w -= u`. The formulas are DL4J's; docs/training.md lists them.
namespace dl4cpp::nn {

class Updater;
using AnyUpdater = Handle<Updater>;

/// The base of updaters. To write your own, implement `update` and `fields`, and add it to the registry.
class Updater {
 public:
  /// An array that is kept for each parameter, in its shape.
  struct State {
    std::string name;
    double initial = 0;
  };

  /// A number that the host works out before each step.
  using Scalar = std::function<double(Clock)>;

  virtual ~Updater() = default;

  virtual std::vector<State> state() const { return {}; }
  /// Lists the numbers that `update` is given. By default there is only the learning rate.
  virtual std::vector<Scalar> scalars() const;
  /// Gives u and replaces the entries of `state` with their next values. `scalars` has those of `scalars()`.
  virtual nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const = 0;

  virtual void fields(Fields& f);
  const Schedule& learningRate() const { return learningRate_; }
  /// `ComputationGraph::setLearningRate` leaves an updater alone only if this is false.
  virtual bool hasLearningRate() const { return true; }
  /// Gives a copy with another rate. This works for a registered class whose `fields` lists `learningRate_`, under any
  /// key. For a class that keeps its rate elsewhere, it throws an UnsupportedError unless it is overridden.
  [[nodiscard]] virtual AnyUpdater withLearningRate(const Schedule& rate) const;

  static Registry<Updater>& registry();

 protected:
  explicit Updater(Schedule learningRate) : learningRate_(std::move(learningRate)) {}

  Schedule learningRate_;
};

class Sgd : public Updater {
 public:
  explicit Sgd(Schedule learningRate = 1e-3) : Updater(std::move(learningRate)) {}
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
};

/// Steps by u = g, as a rate of 1 does. To hold a layer still, wrap it in `Frozen`.
class NoOp : public Updater {
 public:
  NoOp() : Updater(1) {}
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& /*f*/) override {}
  bool hasLearningRate() const override { return false; }
};

/// Classical momentum, which DL4J does not have.
class Momentum : public Updater {
 public:
  explicit Momentum(Schedule learningRate = 0.1, Schedule momentum = 0.9)
      : Updater(std::move(learningRate)), momentum_(std::move(momentum)) {}
  std::vector<State> state() const override;
  std::vector<Scalar> scalars() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;

 private:
  Schedule momentum_;
};

class Nesterovs : public Momentum {
 public:
  using Momentum::Momentum;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
};

class Adam : public Updater {
 public:
  explicit Adam(Schedule learningRate = 1e-3, double beta1 = 0.9, double beta2 = 0.999, double epsilon = 1e-8)
      : Updater(std::move(learningRate)), beta1_(beta1), beta2_(beta2), epsilon_(epsilon) {}
  std::vector<State> state() const override;
  std::vector<Scalar> scalars() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;

 protected:
  /// Gives rate / (1 - beta1^t), for the variants that leave the second moment uncorrected.
  Scalar firstMomentRate() const;

  double beta1_;
  double beta2_;
  double epsilon_;
};

class AMSGrad : public Adam {
 public:
  using Adam::Adam;
  std::vector<State> state() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
};

class AdaMax : public Adam {
 public:
  using Adam::Adam;
  std::vector<State> state() const override;
  std::vector<Scalar> scalars() const override { return {firstMomentRate()}; }
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
};

class Nadam : public Adam {
 public:
  using Adam::Adam;
  std::vector<Scalar> scalars() const override { return {firstMomentRate()}; }
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
};

class AdaBelief : public Adam {
 public:
  explicit AdaBelief(Schedule learningRate = 1e-3, double beta1 = 0.9, double beta2 = 0.999, double epsilon = 1e-14)
      : Adam(std::move(learningRate), beta1, beta2, epsilon) {}
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
};

class AdaGrad : public Updater {
 public:
  explicit AdaGrad(Schedule learningRate = 0.1, double epsilon = 1e-6)
      : Updater(std::move(learningRate)), epsilon_(epsilon) {}
  std::vector<State> state() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;

 private:
  double epsilon_;
};

class RmsProp : public Updater {
 public:
  explicit RmsProp(Schedule learningRate = 0.1, double decay = 0.95, double epsilon = 1e-8)
      : Updater(std::move(learningRate)), decay_(decay), epsilon_(epsilon) {}
  std::vector<State> state() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;

 private:
  double decay_;
  double epsilon_;
};

class AdaDelta : public Updater {
 public:
  explicit AdaDelta(double rho = 0.95, double epsilon = 1e-6) : Updater(1), rho_(rho), epsilon_(epsilon) {}
  std::vector<State> state() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;
  bool hasLearningRate() const override { return false; }

 private:
  double rho_;
  double epsilon_;
};

}  // namespace dl4cpp::nn
