#pragma once

#include "network/topology.h"
#include "training/state_array.h"

namespace dl4cpp::nn {

const AnyUpdater& updaterOf(const Slot& slot);

/// Everything between a gradient and the next parameters, as ops in a trace. Gradients come as one tensor for each
/// slot, absent for those that the step leaves alone.
class Optimizer {
 public:
  Optimizer(const Topology& topology, const nd::Tensors& parameters);

  /// Takes up the topology's settings again, and keeps the state.
  void rebind();

  /// Works out the scheduled numbers that the traces read. Allocates nothing.
  void advanceTo(Clock clock);

  /// What l1, l2 and weight decay add to the score for these slots, or absent.
  nd::Tensor penalty(Variables& variables, const std::vector<size_t>& slots) const;
  /// Its gradient by one slot, or absent.
  nd::Tensor penaltyGradient(Variables& variables, size_t slot) const;

  /// Normalises, regularises, updates and constrains. The gradients are those of the losses alone.
  void apply(Variables& variables, nd::Tensors gradients) const;

  const std::vector<StateArray>& state(size_t slot) const { return state_[slot]; }
  /// Neighbouring slots with equal updaters, which DL4J's flat state keeps together.
  std::vector<std::vector<size_t>> blocks() const;

 private:
  /// A number in a trace: a constant, or a scalar tensor that `advanceTo` keeps up to date.
  struct Number {
    bool isZero() const { return !storage.defined() && constant == 0; }
    nd::Operand in(Variables& variables) const;

    double constant = 0;
    nd::Tensor storage;
  };

  struct Rule {
    const Updater* updater = nullptr;
    nd::Tensors scalars;
    Number l1;
    Number l2;
    Number decay;
    std::optional<Number> decayRate;
  };

  nd::Tensor track(Updater::Scalar scalar);
  Number numberOf(const std::optional<Schedule>& schedule);
  Rule ruleFor(const Slot& slot);
  /// `gradient`, which may be absent, plus that of l1 and l2.
  nd::Tensor regularized(Variables& variables, size_t slot, nd::Tensor gradient) const;

  const Topology& topology_;
  const nd::Tensors& parameters_;
  std::vector<Rule> rules_;
  std::vector<std::vector<StateArray>> state_;
  std::vector<std::pair<Updater::Scalar, nd::Tensor>> tracked_;
};

/// a + b, either of which may be absent.
nd::Tensor plus(const nd::Tensor& a, const nd::Tensor& b);

}  // namespace dl4cpp::nn
