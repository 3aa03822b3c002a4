#include "network/network.h"

#include <algorithm>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/memory.h"
#include "network/layer_error.h"
#include "network/summary.h"

namespace dl4cpp::nn {
namespace {

nd::Tensors allocateParameters(const Topology& topology) {
  const double needed = storageBytes(topology);
  const auto memory = static_cast<double>(memoryLimit());
  if (needed > memory) {
    throw InputError(str("the network's parameters and updater state need ", byteSize(needed),
                         ", but this process has ", byteSize(memory), " of memory. Make the network smaller."));
  }
  nd::Tensors parameters;
  for (const Slot& slot : topology.slots)
    parameters.push_back(nd::empty(slot.parameter.shape, topology.config.dataType));
  return parameters;
}

WeightInit initOf(const Slot& slot) {
  if (slot.parameter.init) return *slot.parameter.init;
  if (slot.parameter.role == Parameter::Role::Weight) return slot.settings.weightInit.value_or(WeightInit());
  return WeightInit::constant(slot.parameter.role == Parameter::Role::Bias ? slot.settings.biasInit.value_or(0) : 0);
}

/// Tells whether `names` has the parameter, with or without the prefix of a wrapper. An empty list covers the weights.
bool covers(const std::vector<std::string>& names, const Slot& slot) {
  if (names.empty()) return slot.parameter.role == Parameter::Role::Weight;
  return std::ranges::count(names, slot.parameter.name) > 0 || std::ranges::count(names, slot.ownName) > 0;
}

nd::Tensor constrained(const Slot& slot, nd::Tensor value) {
  for (const Constraint& constraint : *slot.settings.constraints) {
    if (covers(constraint.parameters, slot)) value = constraint(value);
  }
  return value;
}

OptimizedParameter optimized(const Topology& topology, const Slot& slot, const nd::Tensor& storage) {
  if (!slot.isTrained()) return {.storage = storage, .isStatistic = !slot.frozen};
  const Settings& settings = slot.settings;
  OptimizedParameter parameter{.storage = storage,
                               .updater = slot.updater(),
                               .weightDecayAppliesRate = settings.weightDecayAppliesRate.value_or(true),
                               .layer = slot.vertex,
                               .normalization = settings.gradientNormalization.value_or(GradientNormalization::None),
                               .normalizationThreshold = settings.gradientNormalizationThreshold.value_or(1)};
  if (slot.parameter.role != Parameter::Role::Plain) {
    const bool isBias = slot.parameter.role == Parameter::Role::Bias;
    parameter.l1 = isBias ? settings.l1Bias : settings.l1;
    parameter.l2 = isBias ? settings.l2Bias : settings.l2;
    parameter.weightDecay = isBias ? settings.weightDecayBias : settings.weightDecay;
  }
  for (const Penalty& penalty : settings.penalties.value_or(std::vector<Penalty>())) {
    if (!covers(penalty.parameters, slot)) continue;
    parameter.l1 = penalty.l1;
    parameter.l2 = penalty.l2;
  }
  parameter.decoupledWeightDecay = settings.decoupledWeightDecay;
  parameter.rateMultiplier = settings.learningRateMultiplier.value_or(1);
  parameter.emaDecay = settings.emaDecay;
  parameter.sparse = slot.parameter.sparse;
  parameter.continuesPrevious = slot.parameter.continuesPrevious;
  if (settings.constraints) {
    parameter.constrain = [&topology, &slot](const nd::Tensor& value) {
      return within(topology.config.model.layers[slot.vertex], [&] { return constrained(slot, value); });
    };
  }
  return parameter;
}

std::vector<OptimizedParameter> optimized(const Topology& topology, const nd::Tensors& parameters) {
  std::vector<OptimizedParameter> all;
  for (size_t i = 0; i < parameters.size(); ++i) all.push_back(optimized(topology, topology.slots[i], parameters[i]));
  return all;
}

nd::Tensor keyOf(uint64_t seed, int64_t stream) { return nd::array<int64_t>({static_cast<int64_t>(seed), stream}); }

}  // namespace

int64_t seedOfPass(uint64_t seed, uint64_t pass) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return static_cast<int64_t>(seed + (pass * kGoldenRatio));
}

Network::Network(Topology described)
    : topology(std::move(described)),
      layers(describeLayers(topology)),
      parameters(allocateParameters(topology)),
      optimizer(optimized(topology, parameters)),
      key(keyOf(topology.config.seed, 0)) {
  syncClock();
}

void Network::drawParameters(const NamedTensors& except) const {
  nd::Random random(keyOf(topology.config.seed, -1));  // No iteration draws from this stream.
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Slot& slot = topology.slots[i];
    if (except.contains(slot.name)) continue;
    within(topology.config.model.layers[slot.vertex], [&] {
      parameters[i].assign(
          initOf(slot).draw(slot.parameter.shape, slot.parameter.fans, random, topology.computeType()));
      if (slot.parameter.adjust) slot.parameter.adjust(parameters[i]);
    });
  }
}

size_t Network::slotNamed(const std::string& name) const {
  if (const auto found = topology.slotNumbers.find(name); found != topology.slotNumbers.end()) return found->second;
  std::vector<std::string> known;
  for (const Slot& slot : topology.slots) known.push_back(slot.name);
  throw InputError(unknownName("parameter", name, known));
}

void Network::reconfigure(const GraphConfig& config) {
  topology = Topology(config);
  token = std::make_shared<int>();
  optimizer.reconfigure(optimized(topology, parameters));
  syncClock();
}

Clock Network::clock() const {
  const double inEpoch = fitLength.batches > 0 ? static_cast<double>(progress.batch) / fitLength.batches : 0;
  const double epochs = static_cast<double>(progress.epoch) + inEpoch;
  return {progress.iteration, progress.epoch,
          fitLength.lastEpoch > 0 ? std::min(1.0, epochs / static_cast<double>(fitLength.lastEpoch)) : 0,
          epochScores.ended};
}

void Network::syncClock() {
  revision.advance();
  key.data<int64_t>()[1] = progress.iteration;
  optimizer.advanceTo(clock());
  for (std::atomic<uint64_t>& count : calls) count.store(0, std::memory_order_relaxed);
}

nd::Tensors Network::withNewKey(nd::Tensors arguments, TrainingCall call) const {
  const uint64_t pass = calls.at(static_cast<size_t>(call))++;
  arguments.push_back(keyOf(seedOfPass(topology.config.seed, pass), progress.iteration));
  return arguments;
}

nd::Tensors Network::withLastKey(nd::Tensors arguments, TrainingCall call) const {
  const uint64_t pass = std::max<uint64_t>(calls.at(static_cast<size_t>(call)), 1) - 1;
  arguments.push_back(keyOf(seedOfPass(topology.config.seed, pass), progress.iteration));
  return arguments;
}

}  // namespace dl4cpp::nn
