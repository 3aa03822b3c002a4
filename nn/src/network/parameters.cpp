#include <algorithm>
#include <numeric>
#include <utility>

#include "network/graph_impl.h"

// These methods give and take parameters, gradients and updater state, by name and as DL4J's flat vectors.
namespace dl4cpp::nn {
namespace {

/// Walks along a flat vector.
class Cursor {
 public:
  Cursor(const nd::Tensor& flat, int64_t size, const char* what) : flat_(flat.reshape({flat.size()})) {
    if (flat.size() != size) {
      throw InputError(str("the network has ", size, " values of ", what, ", but the vector has ", flat.size(), '.'));
    }
  }

  /// Gives a view of the next values in the parameter's shape.
  nd::Tensor next(const Parameter& parameter) {
    const int64_t start = std::exchange(offset_, offset_ + nd::elementCount(parameter.shape));
    const nd::Tensor values = flat_.slice(0, start, offset_);
    if (parameter.order == nd::Order::C || parameter.shape.size() < 2) return values.reshape(parameter.shape);
    nd::Axes reversed(parameter.shape.size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    return values.reshape({parameter.shape.rbegin(), parameter.shape.rend()}).permute(reversed);
  }

 private:
  nd::Tensor flat_;
  int64_t offset_ = 0;
};

bool equal(const AnyUpdater& a, const AnyUpdater& b) {
  if (a.pointer() == b.pointer()) return true;
  try {
    return toNode(a) == toNode(b);
  } catch (const UnsupportedError&) {
    return false;  // An unregistered class cannot be compared.
  }
}

/// Gives the runs of neighbouring slots with equal updaters, which DL4J's flat state keeps together.
std::vector<std::vector<size_t>> stateBlocks(const Network& net) {
  const std::deque<Slot>& slots = net.topology.slots;
  std::vector<std::vector<size_t>> blocks;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (net.optimizer.state(i).empty()) continue;
    const bool joins = i > 0 && net.optimizer.state(i - 1).size() == net.optimizer.state(i).size() &&
                       equal(slots[i - 1].updater(), slots[i].updater()) &&
                       slots[i - 1].parameter.pretrainOnly == slots[i].parameter.pretrainOnly;
    if (!joins) blocks.emplace_back();
    blocks.back().push_back(i);
  }
  return blocks;
}

/// Calls `visit(slot, array)` in the order of the flat updater state: within a block, each kind of array is whole.
template <class Visit>
void forEachStateArray(const Network& net, Visit visit) {
  for (const std::vector<size_t>& block : stateBlocks(net)) {
    for (size_t k = 0; k < net.optimizer.state(block[0]).size(); ++k) {
      for (const size_t slot : block) visit(net.topology.slots[slot], net.optimizer.state(slot)[k]);
    }
  }
}

int64_t stateSize(const Network& net) {
  int64_t size = 0;
  forEachStateArray(net, [&](const Slot& slot, const StateArray&) { size += nd::elementCount(slot.parameter.shape); });
  return size;
}

void requireShape(const std::string& name, const nd::Shape& shape, const nd::Tensor& value) {
  // DL4J keeps a vector as a row.
  const bool isRow = shape.size() == 1 && value.shape() == nd::Shape{1, shape[0]};
  if (value.shape() != shape && !isRow) {
    throw InputError(str(quote(name), " has shape ", shape, ", but was given ", value.shape(), '.'));
  }
}

/// What is kept as a difference from a parameter means nothing once that is replaced.
void clearOffsets(const Network& net, size_t slot) {
  if (const nd::Tensor offset = net.optimizer.averageOffset(slot); offset.defined()) offset.assign(0);
  if (const nd::Tensor& remainder = net.optimizer.remainder(slot); remainder.defined()) remainder.assign(0);
}

template <class Value>
nd::Tensor flatten(const Network& net, Value valueOf) {
  nd::Tensor flat = nd::empty({net.topology.numParams()}, net.topology.config.dataType);
  Cursor cursor(flat, flat.size(), "");
  for (size_t i = 0; i < net.parameters.size(); ++i) cursor.next(net.topology.slots[i].parameter).assign(valueOf(i));
  return flat;
}

template <class Value>
NamedTensors byName(const Network& net, Value valueOf) {
  NamedTensors table;
  for (size_t i = 0; i < net.parameters.size(); ++i) table[net.topology.slots[i].name] = valueOf(i);
  return table;
}

}  // namespace

int64_t ComputationGraph::numParams() const { return impl_->network.topology.numParams(); }

nd::Tensor ComputationGraph::params() const {
  return flatten(impl_->network, [&](size_t slot) { return impl_->network.parameters[slot]; });
}

bool ComputationGraph::hasAveragedParams() const {
  const auto isAveraged = [](const Slot& slot) { return slot.isTrained() && slot.settings.emaDecay; };
  return std::ranges::any_of(impl_->network.topology.slots, isAveraged);
}

nd::Tensor ComputationGraph::averagedParams() const {
  return flatten(impl_->network, [&](size_t slot) {
    const nd::Tensor offset = impl_->network.optimizer.averageOffset(slot);
    const nd::Tensor& value = impl_->network.parameters[slot];
    return offset.defined() ? offset + value : value;
  });
}

void ComputationGraph::setParams(const nd::Tensor& flat) {
  Cursor cursor(flat, numParams(), "parameters");
  impl_->network.revision.advance();
  for (size_t i = 0; i < impl_->network.parameters.size(); ++i) {
    impl_->network.parameters[i].assign(cursor.next(impl_->network.topology.slots[i].parameter));
    clearOffsets(impl_->network, i);
  }
}

NamedTensors ComputationGraph::paramTable() {
  return byName(impl_->network,
                [&](size_t slot) { return impl_->network.revision.liveView(impl_->network.parameters[slot]); });
}

NamedTensors ComputationGraph::paramTable() const {
  return byName(impl_->network, [&](size_t slot) { return impl_->network.parameters[slot].dup(); });
}

nd::Tensor ComputationGraph::getParam(const std::string& name) {
  return impl_->network.revision.liveView(impl_->network.parameters[impl_->network.slotNamed(name)]);
}

nd::Tensor ComputationGraph::getParam(const std::string& name) const {
  return impl_->network.parameters[impl_->network.slotNamed(name)].dup();
}

void ComputationGraph::setParam(const std::string& name, const nd::Tensor& value) {
  const nd::Tensor parameter = getParam(name);
  requireShape(name, parameter.shape(), value);
  parameter.assign(value.reshape(parameter.shape()));
  clearOffsets(impl_->network, impl_->network.slotNamed(name));
}

nd::Tensor ComputationGraph::gradient() const {
  return flatten(impl_->network, [&](size_t slot) { return impl_->manualStep.gradient(slot); });
}

NamedTensors ComputationGraph::gradientTable() const {
  return byName(impl_->network, [&](size_t slot) { return impl_->manualStep.gradient(slot).dup(); });
}

void ComputationGraph::setGradient(const nd::Tensor& flat) {
  Cursor cursor(flat, numParams(), "gradient");
  nd::Tensors gradients;
  for (const Slot& slot : impl_->network.topology.slots) gradients.push_back(cursor.next(slot.parameter));
  impl_->manualStep.setGradients(gradients);
}

nd::Tensor ComputationGraph::updaterState() const {
  nd::Tensor flat = nd::empty({stateSize(impl_->network)}, dataType());
  Cursor cursor(flat, flat.size(), "");
  forEachStateArray(impl_->network, [&](const Slot& slot, const StateArray& array) {
    cursor.next(slot.parameter).assign(array.storage);
  });
  return flat;
}

void ComputationGraph::setUpdaterState(const nd::Tensor& flat) {
  Cursor cursor(flat, stateSize(impl_->network), "updater state");
  forEachStateArray(impl_->network, [&](const Slot& slot, const StateArray& array) {
    array.storage.assign(cursor.next(slot.parameter));
  });
}

NamedTensors ComputationGraph::updaterStateTable() const {
  NamedTensors table;
  forEachStateArray(impl_->network, [&](const Slot& slot, const StateArray& array) {
    table[str(slot.name, '_', array.name)] = array.storage.castTo(dataType()).dup();
  });
  return table;
}

void ComputationGraph::setUpdaterStateTable(const NamedTensors& state) {
  std::vector<std::string> known;
  std::vector<std::pair<const StateArray*, nd::Tensor>> changes;
  forEachStateArray(impl_->network, [&](const Slot& slot, const StateArray& array) {
    const auto given = state.find(known.emplace_back(str(slot.name, '_', array.name)));
    if (given == state.end()) return;
    requireShape(given->first, slot.parameter.shape, given->second);
    changes.emplace_back(&array, given->second.reshape(slot.parameter.shape));
  });
  for (const auto& entry : state) {
    if (std::ranges::count(known, entry.first) == 0) throw InputError(unknownName("updater state", entry.first, known));
  }
  for (const auto& [array, value] : changes) array->storage.assign(value);
}

}  // namespace dl4cpp::nn
