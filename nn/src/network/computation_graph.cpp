#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/memory.h"
#include "network/layer_error.h"
#include "network/network.h"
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

nd::Tensor keyOf(uint64_t seed, int64_t stream) { return nd::array<int64_t>({static_cast<int64_t>(seed), stream}); }

}  // namespace

void Progress::fields(Fields& f) {
  f("iteration", iteration, "Steps that are done.").atLeast(0);
  f("epoch", epoch, "Epochs that are done.").atLeast(0);
  f("batch", batch, "Batches of this epoch that are done.").atLeast(0);
}

ComputationGraph::Impl::Impl(Topology described)
    : topology(std::move(described)),
      layers(describeLayers(topology)),
      parameters(allocateParameters(topology)),
      key(keyOf(topology.config.seed, 0)),
      rnnState(topology.states.size()) {
  tick();
}

void ComputationGraph::Impl::drawParameters(const NamedTensors& except) const {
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

size_t ComputationGraph::Impl::slotNamed(const std::string& name) const {
  if (const auto found = topology.slotNumbers.find(name); found != topology.slotNumbers.end()) return found->second;
  std::vector<std::string> known;
  for (const Slot& slot : topology.slots) known.push_back(slot.name);
  throw InputError(unknownName("parameter", name, known));
}

void ComputationGraph::Impl::tick() {
  revision.advance();
  key.data<int64_t>()[1] = progress.iteration;
  optimizer.advanceTo({progress.iteration, progress.epoch});
}

ComputationGraph::ComputationGraph(const GraphConfig& config) : ComputationGraph(config, {}) {}

ComputationGraph::ComputationGraph(const GraphConfig& config, const NamedTensors& parameters)
    : impl_(std::make_unique<Impl>(Topology(config))) {
  for (const auto& [name, value] : parameters) setParam(name, value);
  impl_->drawParameters(parameters);
}

ComputationGraph::ComputationGraph(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
ComputationGraph::ComputationGraph(ComputationGraph&&) noexcept = default;
ComputationGraph& ComputationGraph::operator=(ComputationGraph&&) noexcept = default;
ComputationGraph::~ComputationGraph() = default;

ComputationGraph ComputationGraph::clone() const { return convertDataType(dataType()); }

ComputationGraph ComputationGraph::convertDataType(nd::DataType dtype) const {
  GraphConfig converted = config();
  converted.dataType = dtype;
  ComputationGraph copy(std::make_unique<Impl>(Topology(converted)));
  for (size_t i = 0; i < impl_->parameters.size(); ++i) {
    copy.impl_->parameters[i].assign(impl_->parameters[i]);
    const std::vector<StateArray>& state = impl_->optimizer.state(i);
    for (size_t k = 0; k < state.size(); ++k) copy.impl_->optimizer.state(i)[k].set(state[k].get());
  }
  copy.setProgress(progress());
  copy.rnnSetPreviousState(rnnGetPreviousState());
  copy.impl_->cluster = impl_->cluster;
  copy.impl_->accumulation = impl_->accumulation;
  copy.impl_->score = impl_->score;
  copy.impl_->preprocessing = impl_->preprocessing;
  copy.impl_->extras = impl_->extras;
  return copy;
}

const GraphConfig& ComputationGraph::config() const { return impl_->topology.config; }
nd::DataType ComputationGraph::dataType() const { return config().dataType; }
const std::vector<LayerInfo>& ComputationGraph::layers() const { return impl_->layers; }
std::string ComputationGraph::summary() const { return summarize(impl_->topology); }
const Progress& ComputationGraph::progress() const { return impl_->progress; }

void ComputationGraph::setProgress(const Progress& progress) {
  validate(progress);
  impl_->progress = progress;
  impl_->tick();
}

const std::optional<data::Preprocessing>& ComputationGraph::preprocessing() const { return impl_->preprocessing; }

void ComputationGraph::setPreprocessing(std::optional<data::Preprocessing> preprocessing) {
  impl_->preprocessing = std::move(preprocessing);
}

Node& ComputationGraph::extras() { return impl_->extras; }
const Node& ComputationGraph::extras() const { return impl_->extras; }

}  // namespace dl4cpp::nn
