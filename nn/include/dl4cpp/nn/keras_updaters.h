#pragma once

#include "dl4cpp/nn/updater.h"

// These are the optimizers whose formulas in Keras are not DL4J's. docs/training.md lists them.
namespace dl4cpp::nn {

/// Where epsilon keeps a divisor above 0.
enum class EpsilonPlace : uint8_t {
  UnderRoot,  ///< sqrt(s + epsilon)
  AfterRoot,  ///< sqrt(s) + epsilon, as in Keras before 2.11
};
std::vector<std::string> enumNames(EpsilonPlace);

class KerasRmsProp : public Updater {
 public:
  struct Options {
    double rho = 0.9;
    double momentum = 0;
    bool centered = false;  ///< The divisor is the gradient's deviation instead of its root mean square.
    double epsilon = 1e-7;
    EpsilonPlace epsilonPlace = EpsilonPlace::UnderRoot;
  };

  explicit KerasRmsProp(Schedule learningRate = 1e-3) : Updater(std::move(learningRate)) {}
  KerasRmsProp(Schedule learningRate, const Options& options) : Updater(std::move(learningRate)), options_(options) {}
  std::vector<State> state() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;

 private:
  Options options_;
};

class KerasAdaGrad : public Updater {
 public:
  explicit KerasAdaGrad(Schedule learningRate = 1e-3, double initialSum = 0.1, double epsilon = 1e-7,
                        EpsilonPlace epsilonPlace = EpsilonPlace::UnderRoot)
      : Updater(std::move(learningRate)), initialSum_(initialSum), epsilon_(epsilon), epsilonPlace_(epsilonPlace) {}
  std::vector<State> state() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;

 private:
  double initialSum_;
  double epsilon_;
  EpsilonPlace epsilonPlace_;
};

/// `AdaDelta` times a learning rate.
class KerasAdaDelta : public Updater {
 public:
  explicit KerasAdaDelta(Schedule learningRate = 1e-3, double rho = 0.95, double epsilon = 1e-7)
      : Updater(std::move(learningRate)), unscaled_(rho, epsilon) {}
  std::vector<State> state() const override { return unscaled_.state(); }
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;

 private:
  AdaDelta unscaled_;
};

/// `AdaMax` with epsilon added to its divisor.
class KerasAdaMax : public AdaMax {
 public:
  explicit KerasAdaMax(Schedule learningRate = 1e-3, double beta1 = 0.9, double beta2 = 0.999, double epsilon = 1e-7)
      : AdaMax(std::move(learningRate), beta1, beta2, epsilon) {}
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
};

/// Dozat's Nadam, whose momentum at step t is beta1 (1 - 0.96^(t momentumDecay) / 2).
class KerasNadam : public Adam {
 public:
  explicit KerasNadam(Schedule learningRate = 1e-3, double beta1 = 0.9, double beta2 = 0.999, double epsilon = 1e-7,
                      double momentumDecay = 1)
      : Adam(std::move(learningRate), beta1, beta2, epsilon), momentumDecay_(momentumDecay) {}
  std::vector<Scalar> scalars() const override;
  nd::Tensor update(const nd::Tensor& g, nd::Tensors& state, const nd::Tensors& scalars) const override;
  void fields(Fields& f) override;

 private:
  double momentum(int64_t step) const;
  double momentumProduct(int64_t steps) const;

  double momentumDecay_;
};

}  // namespace dl4cpp::nn
