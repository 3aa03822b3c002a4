#pragma once

#include "dl4cpp/nn/settings.h"
#include "optimizer/variables.h"

namespace dl4cpp::nn {

/// A stored tensor, and the settings by which the optimizer trains it.
struct OptimizedParameter {
  nd::Tensor storage;
  AnyUpdater updater;        ///< A parameter without one is not trained.
  bool isStatistic = false;  ///< It has no updater, but steps change it through `store`.

  std::optional<Schedule> l1;
  std::optional<Schedule> l2;
  std::optional<Schedule> weightDecay;
  bool weightDecayAppliesRate = true;
  std::optional<Schedule> decoupledWeightDecay;

  double rateMultiplier = 1;
  std::optional<double> emaDecay;
  bool sparse = false;  ///< Rows without a gradient stay as they are, and so does their state.
  size_t layer = 0;     ///< The gradients of parameters with the same number are normalised together.
  GradientNormalization normalization = GradientNormalization::None;
  double normalizationThreshold = 1;
  bool continuesPrevious = false;  ///< `ClipNorm` takes it and the one before for one array.

  /// Gives the value to store in place of an updated one. It may be empty.
  std::function<nd::Tensor(const nd::Tensor&)> constrain;
};

/// One array of an updater's state. It has the compute dtype, since a half cannot hold the square of a small gradient
/// or decay by a thousandth.
struct StateArray {
  std::string name;
  nd::Tensor storage;
};

/// Traces all that lies between gradients and the next parameters, and owns the updaters' state. Parameters are
/// referred to by their index in its list.
class Optimizer {
 public:
  explicit Optimizer(std::vector<OptimizedParameter> parameters);

  /// Takes new settings for the same list, and keeps the state. Functions that were traced before must be discarded.
  void reconfigure(std::vector<OptimizedParameter> parameters);

  /// Computes the scheduled numbers that the traces read. It allocates nothing.
  void advanceTo(Clock clock);

  /// Gives `score`, which may be absent, plus the l1, l2 and weight decay penalties of these parameters.
  nd::Tensor penalty(Variables& variables, const std::vector<size_t>& indices, nd::Tensor score = {}) const;
  /// Gives the gradient of one parameter's penalty, which is absent if it has none.
  nd::Tensor penaltyGradient(Variables& variables, size_t index) const;

  /// Normalises and regularises the gradients of the losses, and calls `update` for each that is not absent.
  /// Where a parameter has an entry in `rows`, as `nd::uniqueRows` gives it, its gradient is that of those rows.
  void apply(Variables& variables, nd::Tensors gradients, nd::Tensors rows = {}) const;
  /// Applies the updater, weight decay and constraints, given a gradient that includes those of l1 and l2.
  void update(Variables& variables, size_t index, const nd::Tensor& gradient, const nd::Tensor& rows = {}) const;

  /// Writes a parameter's next value, given in the compute dtype.
  void store(Variables& variables, size_t index, const nd::Tensor& value) const;

  const std::vector<StateArray>& state(size_t index) const { return state_[index]; }
  /// Gives the moving average of the parameter minus the parameter, or an absent tensor. It is the last state array.
  nd::Tensor averageOffset(size_t index) const;
  /// Gives what rounding to a half has left out of the parameter so far, or an absent tensor. Each update adds it back,
  /// as in Kahan's summation, so steps below the spacing of the halves add up.
  const nd::Tensor& remainder(size_t index) const { return remainders_[index]; }

 private:
  /// A number in a trace: a constant, or a scalar tensor that `advanceTo` keeps up to date.
  struct Hyperparameter {
    bool isZero() const { return !storage.defined() && constant == 0; }
    nd::Operand read(Variables& variables) const;

    double constant = 0;
    nd::Tensor storage;
  };

  /// The numbers that the update of one parameter reads.
  struct Hyperparameters {
    nd::Tensors scalars;  ///< These are the updater's.
    Hyperparameter l1;
    Hyperparameter l2;
    Hyperparameter decay;
    std::optional<Hyperparameter> decayRate;
    Hyperparameter shrinkage;  ///< This is the decoupled weight decay times the learning rate.
    Hyperparameter emaDecay;
  };

  nd::Tensor track(Updater::Scalar scalar, nd::DataType dtype);
  Hyperparameter trackSchedule(const std::optional<Schedule>& schedule, nd::DataType dtype);
  /// Gives `gradient`, which may be absent, plus those of l1 and l2.
  nd::Tensor regularized(Variables& variables, size_t index, nd::Tensor gradient, const nd::Tensor& rows = {}) const;

  std::vector<OptimizedParameter> parameters_;
  nd::Tensors remainders_;
  std::vector<Hyperparameters> hyperparameters_;
  std::vector<std::vector<StateArray>> state_;
  std::vector<std::pair<Updater::Scalar, nd::Tensor>> scheduled_;
};

}  // namespace dl4cpp::nn
