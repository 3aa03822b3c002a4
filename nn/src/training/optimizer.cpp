#include "training/optimizer.h"

#include <algorithm>

#include "network/layer_error.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using Role = Parameter::Role;

bool equal(const AnyUpdater& a, const AnyUpdater& b) {
  if (a.pointer() == b.pointer()) return true;
  try {
    return toNode(a) == toNode(b);
  } catch (const UnsupportedError&) {
    return false;  // An unregistered class cannot be compared.
  }
}

/// Limits the gradients of one layer.
void normalize(const std::vector<Tensor*>& gradients, const Settings& settings) {
  using enum GradientNormalization;
  const GradientNormalization kind = settings.gradientNormalization.value_or(None);
  const double threshold = settings.gradientNormalizationThreshold.value_or(1);
  if (kind == None) return;
  if (kind == ClipElementWiseAbsoluteValue) {
    for (Tensor* g : gradients) *g = nd::clip(*g, -threshold, threshold);
    return;
  }
  if ((kind == RenormalizeL2PerParamType || kind == ClipL2PerParamType) && gradients.size() > 1) {
    for (Tensor* g : gradients) normalize({g}, settings);
    return;
  }
  Tensor squares;
  for (const Tensor* g : gradients) squares = plus(squares, nd::sum(nd::square(*g)));
  const Tensor norm = nd::sqrt(squares);
  const bool clips = kind == ClipL2PerLayer || kind == ClipL2PerParamType;
  const Tensor factor = clips ? threshold / nd::maximum(norm, threshold) : 1 / nd::where(norm, norm, 1);
  for (Tensor* g : gradients) *g = *g * factor;
}

/// Whether a constraint names the parameter, with or without the prefix of a wrapper, or names none and it is a weight.
bool covers(const Constraint& constraint, const Slot& slot) {
  if (constraint.parameters.empty()) return slot.parameter.role == Role::Weight;
  return std::ranges::count(constraint.parameters, slot.parameter.name) > 0 ||
         std::ranges::count(constraint.parameters, slot.ownName) > 0;
}

Tensor constrained(const Slot& slot, Tensor value) {
  for (const Constraint& constraint : slot.settings.constraints.value_or(std::vector<Constraint>())) {
    if (covers(constraint, slot)) value = constraint(value);
  }
  return value;
}

}  // namespace

Tensor plus(const Tensor& a, const Tensor& b) {
  if (a.defined() && b.defined()) return a + b;
  return a.defined() ? a : b;
}

const AnyUpdater& updaterOf(const Slot& slot) {
  const Settings& settings = slot.settings;
  return slot.parameter.role == Role::Bias && settings.biasUpdater ? settings.biasUpdater : settings.updater;
}

nd::Operand Optimizer::Number::in(Variables& variables) const {
  return storage.defined() ? nd::Operand(variables.read(storage)) : nd::Operand(constant);
}

Optimizer::Optimizer(const Topology& topology, const nd::Tensors& parameters)
    : topology_(topology), parameters_(parameters) {
  for (const Slot& slot : topology.slots) {
    std::vector<StateArray>& arrays = state_.emplace_back();
    if (!slot.isTrained()) continue;
    for (const Updater::State& state : updaterOf(slot)->state()) {
      arrays.emplace_back(state, slot.parameter.shape, topology.config.dataType);
    }
  }
  rebind();
}

void Optimizer::rebind() {
  rules_.clear();
  tracked_.clear();
  for (const Slot& slot : topology_.slots) rules_.push_back(slot.isTrained() ? ruleFor(slot) : Rule());
}

Optimizer::Rule Optimizer::ruleFor(const Slot& slot) {
  const AnyUpdater& updater = updaterOf(slot);
  Rule rule{&*updater};
  if (const auto same = std::ranges::find(rules_, rule.updater, &Rule::updater); same != rules_.end()) {
    rule.scalars = same->scalars;
  } else {
    for (Updater::Scalar& scalar : updater->scalars()) rule.scalars.push_back(track(std::move(scalar)));
  }

  if (slot.parameter.role == Role::Plain) return rule;
  const Settings& settings = slot.settings;
  const bool isBias = slot.parameter.role == Role::Bias;
  rule.l1 = numberOf(isBias ? settings.l1Bias : settings.l1);
  rule.l2 = numberOf(isBias ? settings.l2Bias : settings.l2);
  rule.decay = numberOf(isBias ? settings.weightDecayBias : settings.weightDecay);
  if (!rule.decay.isZero() && settings.weightDecayAppliesRate.value_or(true)) {
    rule.decayRate = numberOf(updater->learningRate());
  }
  return rule;
}

Tensor Optimizer::track(Updater::Scalar scalar) {
  return tracked_.emplace_back(std::move(scalar), nd::zeros({}, topology_.computeType())).second;
}

Optimizer::Number Optimizer::numberOf(const std::optional<Schedule>& schedule) {
  if (!schedule) return {};
  if (const std::optional<double> constant = schedule->constant()) return {*constant};
  return {.storage = track([changing = *schedule](Clock clock) { return changing.at(clock); })};
}

void Optimizer::advanceTo(Clock clock) {
  for (const auto& [scalar, storage] : tracked_) {
    if (storage.dtype() == nd::DataType::Float64) {
      *storage.data<double>() = scalar(clock);
    } else {
      *storage.data<float>() = static_cast<float>(scalar(clock));
    }
  }
}

Tensor Optimizer::penalty(Variables& variables, const std::vector<size_t>& slots) const {
  Tensor total;
  for (const size_t slot : slots) {
    const Rule& rule = rules_[slot];
    const Tensor w = variables.read(parameters_[slot]);
    if (!rule.l1.isZero()) total = plus(total, nd::sum(nd::abs(w)) * rule.l1.in(variables));
    for (const Number& factor : {rule.l2, rule.decay}) {
      if (!factor.isZero()) total = plus(total, nd::sum(nd::square(w)) * factor.in(variables) * 0.5);
    }
  }
  return total;
}

Tensor Optimizer::regularized(Variables& variables, size_t slot, Tensor gradient) const {
  const Rule& rule = rules_[slot];
  const Tensor w = variables.read(parameters_[slot]);
  if (!rule.l1.isZero()) gradient = plus(gradient, nd::sign(w) * rule.l1.in(variables));
  if (!rule.l2.isZero()) gradient = plus(gradient, w * rule.l2.in(variables));
  return gradient;
}

Tensor Optimizer::penaltyGradient(Variables& variables, size_t slot) const {
  const Number& decay = rules_[slot].decay;
  return regularized(variables, slot,
                     decay.isZero() ? Tensor() : variables.read(parameters_[slot]) * decay.in(variables));
}

void Optimizer::apply(Variables& variables, nd::Tensors gradients) const {
  std::map<size_t, std::pair<std::vector<Tensor*>, const Settings*>> layers;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    auto& [members, settings] = layers[topology_.slots[i].vertex];
    members.push_back(&gradients[i]);
    settings = &topology_.slots[i].settings;
  }
  for (const auto& [vertex, layer] : layers) normalize(layer.first, *layer.second);

  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Slot& slot = topology_.slots[i];
    const Rule& rule = rules_[i];
    nd::Tensors scalars;
    nd::Tensors state;
    for (const Tensor& scalar : rule.scalars) scalars.push_back(variables.read(scalar));
    for (const StateArray& array : state_[i]) state.push_back(array.read(variables));

    const Tensor w = variables.read(parameters_[i]);
    Tensor step = rule.updater->update(regularized(variables, i, gradients[i]), state, scalars);
    if (!rule.decay.isZero()) {
      const Tensor shrinkage = w * rule.decay.in(variables);
      step = step + (rule.decayRate ? shrinkage * rule.decayRate->in(variables) : shrinkage);
    }
    for (size_t k = 0; k < state.size(); ++k) state_[i][k].write(variables, state[k]);
    const Vertex& vertex = topology_.config.model.layers[slot.vertex];
    variables.write(parameters_[i], within(vertex, [&] { return constrained(slot, w - step); }));
  }
}

std::vector<std::vector<size_t>> Optimizer::blocks() const {
  const std::deque<Slot>& slots = topology_.slots;
  std::vector<std::vector<size_t>> result;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (state_[i].empty()) continue;
    const bool joins = i > 0 && !state_[i - 1].empty() && equal(updaterOf(slots[i - 1]), updaterOf(slots[i])) &&
                       slots[i - 1].parameter.pretrainOnly == slots[i].parameter.pretrainOnly;
    if (!joins) result.emplace_back();
    result.back().push_back(i);
  }
  return result;
}

}  // namespace dl4cpp::nn
