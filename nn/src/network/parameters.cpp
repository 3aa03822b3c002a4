#include <algorithm>
#include <numeric>
#include <utility>

#include "network/network.h"

// Parameters, gradients and updater state, by name and as DL4J's flat vectors.
namespace dl4cpp::nn {
namespace {

using Impl = ComputationGraph::Impl;

/// Walks along a flat vector.
class Cursor {
 public:
  Cursor(const nd::Tensor& flat, int64_t size, const char* what) : flat_(flat.reshape({flat.size()})) {
    if (flat.size() != size) {
      throw InputError(str("the network has ", size, " values of ", what, ", but the vector has ", flat.size(), '.'));
    }
  }

  /// A view of the next values in the parameter's shape.
  nd::Tensor next(const Parameter& parameter) {
    const int64_t start = std::exchange(offset_, offset_ + nd::elementCount(parameter.shape));
    const nd::Tensor piece = flat_.slice(0, start, offset_);
    if (parameter.order == nd::Order::C || parameter.shape.size() < 2) return piece.reshape(parameter.shape);
    nd::Axes reversed(parameter.shape.size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    return piece.reshape({parameter.shape.rbegin(), parameter.shape.rend()}).permute(reversed);
  }

 private:
  nd::Tensor flat_;
  int64_t offset_ = 0;
};

/// Calls `visit(slot, array)` in the order of the flat updater state: within a block, each kind of array is whole.
template <class Visit>
void forEachStateArray(const Impl& net, Visit visit) {
  for (const std::vector<size_t>& block : net.optimizer.blocks()) {
    for (size_t k = 0; k < net.optimizer.state(block[0]).size(); ++k) {
      for (const size_t slot : block) visit(net.topology.slots[slot], net.optimizer.state(slot)[k]);
    }
  }
}

int64_t stateSize(const Impl& net) {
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

nd::Tensor gradientOf(const Impl& net, size_t slot) {
  if (net.pending.size() != net.parameters.size()) throw InputError("call computeGradientAndScore first.");
  const bool known = net.topology.slots[slot].isTrained() && net.pending[slot].defined();
  return known ? net.pending[slot] : nd::zerosLike(net.parameters[slot]);
}

template <class Value>
nd::Tensor flatten(const Impl& net, Value valueOf) {
  nd::Tensor flat = nd::empty({net.topology.numParams()}, net.topology.config.dataType);
  Cursor cursor(flat, flat.size(), "");
  for (size_t i = 0; i < net.parameters.size(); ++i) cursor.next(net.topology.slots[i].parameter).assign(valueOf(i));
  return flat;
}

template <class Value>
NamedTensors byName(const Impl& net, Value valueOf) {
  NamedTensors table;
  for (size_t i = 0; i < net.parameters.size(); ++i) table[net.topology.slots[i].name] = valueOf(i);
  return table;
}

}  // namespace

int64_t ComputationGraph::numParams() const { return impl_->topology.numParams(); }

nd::Tensor ComputationGraph::params() const {
  return flatten(*impl_, [&](size_t slot) { return impl_->parameters[slot]; });
}

void ComputationGraph::setParams(const nd::Tensor& flat) {
  Cursor cursor(flat, numParams(), "parameters");
  impl_->revision.advance();
  for (size_t i = 0; i < impl_->parameters.size(); ++i) {
    impl_->parameters[i].assign(cursor.next(impl_->topology.slots[i].parameter));
  }
}

NamedTensors ComputationGraph::paramTable() {
  return byName(*impl_, [&](size_t slot) { return impl_->revision.lend(impl_->parameters[slot]); });
}

NamedTensors ComputationGraph::paramTable() const {
  return byName(*impl_, [&](size_t slot) { return impl_->parameters[slot].dup(); });
}

nd::Tensor ComputationGraph::getParam(const std::string& name) {
  return impl_->revision.lend(impl_->parameters[impl_->slotNamed(name)]);
}

nd::Tensor ComputationGraph::getParam(const std::string& name) const {
  return impl_->parameters[impl_->slotNamed(name)].dup();
}

void ComputationGraph::setParam(const std::string& name, const nd::Tensor& value) {
  const nd::Tensor parameter = getParam(name);
  requireShape(name, parameter.shape(), value);
  parameter.assign(value.reshape(parameter.shape()));
}

nd::Tensor ComputationGraph::gradient() const {
  return flatten(*impl_, [&](size_t slot) { return gradientOf(*impl_, slot); });
}

NamedTensors ComputationGraph::gradientTable() const {
  return byName(*impl_, [&](size_t slot) { return gradientOf(*impl_, slot).dup(); });
}

void ComputationGraph::setGradient(const nd::Tensor& flat) {
  Cursor cursor(flat, numParams(), "gradient");
  impl_->pending.resize(impl_->parameters.size());
  for (size_t i = 0; i < impl_->parameters.size(); ++i) {
    const Slot& slot = impl_->topology.slots[i];
    const nd::Tensor value = cursor.next(slot.parameter);
    if (!slot.isTrained() || slot.parameter.pretrainOnly) continue;
    if (!impl_->pending[i].defined()) impl_->pending[i] = nd::empty(slot.parameter.shape, dataType());
    impl_->pending[i].assign(value);
  }
}

nd::Tensor ComputationGraph::updaterState() const {
  nd::Tensor flat = nd::empty({stateSize(*impl_)}, dataType());
  Cursor cursor(flat, flat.size(), "");
  forEachStateArray(
      *impl_, [&](const Slot& slot, const StateArray& array) { cursor.next(slot.parameter).assign(array.get()); });
  return flat;
}

void ComputationGraph::setUpdaterState(const nd::Tensor& flat) {
  Cursor cursor(flat, stateSize(*impl_), "updater state");
  forEachStateArray(*impl_, [&](const Slot& slot, const StateArray& array) { array.set(cursor.next(slot.parameter)); });
}

NamedTensors ComputationGraph::updaterStateTable() const {
  NamedTensors table;
  forEachStateArray(*impl_, [&](const Slot& slot, const StateArray& array) {
    table[str(slot.name, '_', array.name())] = array.get().castTo(dataType()).dup();
  });
  return table;
}

void ComputationGraph::setUpdaterStateTable(const NamedTensors& state) {
  std::vector<std::string> known;
  std::vector<std::pair<const StateArray*, nd::Tensor>> changes;
  forEachStateArray(*impl_, [&](const Slot& slot, const StateArray& array) {
    const auto given = state.find(known.emplace_back(str(slot.name, '_', array.name())));
    if (given == state.end()) return;
    requireShape(given->first, slot.parameter.shape, given->second);
    changes.emplace_back(&array, given->second.reshape(slot.parameter.shape));
  });
  for (const auto& entry : state) {
    if (std::ranges::count(known, entry.first) == 0) throw InputError(unknownName("updater state", entry.first, known));
  }
  for (const auto& [array, value] : changes) array->set(value);
}

}  // namespace dl4cpp::nn
