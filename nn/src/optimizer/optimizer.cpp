#include "optimizer/optimizer.h"

#include <algorithm>

#include "dl4cpp/nd/internal/rows.h"
#include "loss/sum.h"
#include "optimizer/clipping.h"

namespace dl4cpp::nn {

using nd::Tensor;

namespace {

Tensor readRows(Variables& variables, const Tensor& storage, const Tensor& rows) {
  return rows.defined() ? nd::gather(variables.read(storage), rows) : variables.read(storage);
}

/// Tells for each row of a gradient whether the batch has reached it.
Tensor isInUse(const Tensor& gradient) { return nd::any(nd::notEqual(gradient, 0), {1}, true); }

}  // namespace

nd::Operand Optimizer::Hyperparameter::read(Variables& variables) const {
  return storage.defined() ? nd::Operand(variables.read(storage)) : nd::Operand(constant);
}

Optimizer::Optimizer(std::vector<OptimizedParameter> parameters) {
  for (const OptimizedParameter& parameter : parameters) {
    std::vector<StateArray>& arrays = state_.emplace_back();
    const nd::Shape& shape = parameter.storage.shape();
    const nd::DataType dtype = computeTypeOf(parameter.storage.dtype());
    const bool isRounded = dtype != parameter.storage.dtype() && (parameter.updater || parameter.isStatistic);
    remainders_.push_back(isRounded ? nd::zeros(shape, dtype) : Tensor());
    if (!parameter.updater) continue;
    for (const Updater::State& state : parameter.updater->state()) {
      arrays.push_back({state.name, nd::full(shape, state.initial, dtype)});
    }
    if (parameter.emaDecay) arrays.push_back({"ema_offset", nd::zeros(shape, dtype)});
  }
  reconfigure(std::move(parameters));
}

void Optimizer::reconfigure(std::vector<OptimizedParameter> parameters) {
  parameters_ = std::move(parameters);
  hyperparameters_.clear();
  scheduled_.clear();
  // Parameters with one updater share its scalars, so that each is computed once a step.
  std::map<std::pair<const Updater*, nd::DataType>, nd::Tensors> scalars;
  for (const OptimizedParameter& parameter : parameters_) {
    Hyperparameters& numbers = hyperparameters_.emplace_back();
    if (!parameter.updater) continue;
    const Updater& updater = *parameter.updater;
    const nd::DataType dtype = computeTypeOf(parameter.storage.dtype());
    const auto [shared, isNew] = scalars.try_emplace({&updater, dtype});
    if (isNew) {
      for (Updater::Scalar& scalar : updater.scalars()) shared->second.push_back(track(std::move(scalar), dtype));
    }
    numbers.scalars = shared->second;
    numbers.l1 = trackSchedule(parameter.l1, dtype);
    numbers.l2 = trackSchedule(parameter.l2, dtype);
    numbers.decay = trackSchedule(parameter.weightDecay, dtype);
    if (!numbers.decay.isZero() && parameter.weightDecayAppliesRate) {
      numbers.decayRate = trackSchedule(updater.learningRate(), dtype);
    }
    if (const std::optional<Schedule>& decay = parameter.decoupledWeightDecay) {
      const auto shrinkage = [decay, rate = updater.learningRate()](Clock clock) {
        return decay->at(clock) * rate.at(clock);
      };
      numbers.shrinkage.storage = track(shrinkage, dtype);
    }
    if (const std::optional<double> decay = parameter.emaDecay) {
      // The average spans about the last tenth of the steps so far, until that is more than the decay allows.
      const auto warmingUp = [limit = *decay](Clock clock) {
        return std::min(limit, static_cast<double>(clock.iteration + 1) / static_cast<double>(clock.iteration + 10));
      };
      numbers.emaDecay.storage = track(warmingUp, dtype);
    }
  }
}

Tensor Optimizer::track(Updater::Scalar scalar, nd::DataType dtype) {
  return scheduled_.emplace_back(std::move(scalar), nd::zeros({}, dtype)).second;
}

Optimizer::Hyperparameter Optimizer::trackSchedule(const std::optional<Schedule>& schedule, nd::DataType dtype) {
  if (!schedule) return {};
  if (const std::optional<double> constant = schedule->constant()) return {*constant};
  return {.storage = track([changing = *schedule](Clock clock) { return changing.at(clock); }, dtype)};
}

void Optimizer::advanceTo(Clock clock) {
  for (const auto& [scalar, storage] : scheduled_) {
    if (storage.dtype() == nd::DataType::Float64) {
      *storage.data<double>() = scalar(clock);
    } else {
      *storage.data<float>() = static_cast<float>(scalar(clock));
    }
  }
}

Tensor Optimizer::penalty(Variables& variables, const std::vector<size_t>& indices, Tensor score) const {
  for (const size_t index : indices) {
    const Hyperparameters& numbers = hyperparameters_[index];
    const Tensor w = variables.read(parameters_[index].storage);
    if (!numbers.l1.isZero()) score = addOptional(score, nd::sum(nd::abs(w)) * numbers.l1.read(variables));
    for (const Hyperparameter& factor : {numbers.l2, numbers.decay}) {
      if (!factor.isZero()) score = addOptional(score, nd::sum(nd::square(w)) * factor.read(variables) * 0.5);
    }
  }
  return score;
}

Tensor Optimizer::regularized(Variables& variables, size_t index, Tensor gradient, const Tensor& rows) const {
  const Hyperparameters& numbers = hyperparameters_[index];
  const Tensor w = readRows(variables, parameters_[index].storage, rows);
  if (!numbers.l1.isZero()) gradient = addOptional(gradient, nd::sign(w) * numbers.l1.read(variables));
  if (!numbers.l2.isZero()) gradient = addOptional(gradient, w * numbers.l2.read(variables));
  return gradient;
}

Tensor Optimizer::penaltyGradient(Variables& variables, size_t index) const {
  const Hyperparameter& decay = hyperparameters_[index].decay;
  const Tensor w = variables.read(parameters_[index].storage);
  return regularized(variables, index, decay.isZero() ? Tensor() : w * decay.read(variables));
}

void Optimizer::apply(Variables& variables, nd::Tensors gradients, nd::Tensors rows) const {
  rows.resize(gradients.size());
  normalizeGradients(parameters_, gradients);
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor total = regularized(variables, i, gradients[i], rows[i]);
    const bool isPenalized = !hyperparameters_[i].l1.isZero() || !hyperparameters_[i].l2.isZero();
    gradients[i] = parameters_[i].sparse && isPenalized ? nd::where(isInUse(gradients[i]), total, 0) : total;
  }
  clipGradients(parameters_, gradients);
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (gradients[i].defined()) update(variables, i, gradients[i], rows[i]);
  }
}

void Optimizer::update(Variables& variables, size_t index, const Tensor& gradient, const Tensor& rows) const {
  const OptimizedParameter& parameter = parameters_[index];
  const Hyperparameters& numbers = hyperparameters_[index];
  const auto whole = [&](const Tensor& storage, const Tensor& next) {
    if (rows.defined()) return nd::putRows(variables.read(storage), rows, next);
    return parameter.sparse ? nd::where(isInUse(gradient), next, variables.read(storage)) : next;
  };

  nd::Tensors scalars;
  nd::Tensors state;
  for (const Tensor& scalar : numbers.scalars) scalars.push_back(variables.read(scalar));
  for (const StateArray& array : state_[index]) state.push_back(readRows(variables, array.storage, rows));
  Tensor offset;
  if (parameter.emaDecay) {
    offset = state.back();
    state.pop_back();
  }

  const Tensor w = readRows(variables, parameter.storage, rows);
  Tensor step = parameter.updater->update(gradient, state, scalars);
  if (!numbers.decay.isZero()) {
    const Tensor shrinkage = w * numbers.decay.read(variables);
    step = step + (numbers.decayRate ? shrinkage * numbers.decayRate->read(variables) : shrinkage);
  }
  if (!numbers.shrinkage.isZero()) step = step + w * numbers.shrinkage.read(variables);
  if (parameter.rateMultiplier != 1) step = step * parameter.rateMultiplier;
  // From average' = decay average + (1 - decay) w' follows average' - w' = decay (average - w + step).
  if (offset.defined()) state.push_back((offset + step) * numbers.emaDecay.read(variables));

  for (size_t k = 0; k < state.size(); ++k) {
    variables.write(state_[index][k].storage, whole(state_[index][k].storage, state[k]));
  }
  store(variables, index, whole(parameter.storage, w - step));
}

Tensor Optimizer::averageOffset(size_t index) const {
  return parameters_[index].emaDecay ? state_[index].back().storage : Tensor();
}

void Optimizer::store(Variables& variables, size_t index, const Tensor& value) const {
  const OptimizedParameter& parameter = parameters_[index];
  const Tensor& remainder = remainders_[index];
  Tensor next = remainder.defined() ? value + variables.read(remainder) : value;
  if (parameter.constrain) next = parameter.constrain(next);
  if (remainder.defined()) {
    const Tensor lost = next - next.castTo(parameter.storage.dtype()).castTo(next.dtype());
    variables.write(remainder, nd::where(nd::isFinite(lost), lost, 0));
  }
  variables.write(parameter.storage, next);
}

}  // namespace dl4cpp::nn
