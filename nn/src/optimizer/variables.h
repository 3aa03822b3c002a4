#pragma once

#include <map>

#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/ops/math.h"

namespace dl4cpp::nn {

/// Halves are computed on in float32, since small steps and squared gradients vanish in them.
inline nd::DataType computeTypeOf(nd::DataType stored) { return nd::isHalf(stored) ? nd::DataType::Float32 : stored; }

/// Stored tensors as one trace sees them: each is read once, in the dtype that it is computed in.
class Variables {
 public:
  explicit Variables(nd::Tracer& tracer) : tracer_(&tracer) {}
  /// Without a tracer, tensors are read as they are, symbolic or not, and cannot be written.
  Variables() = default;

  nd::Tensor read(const nd::Tensor& storage) { return entry(storage).value; }

  void write(const nd::Tensor& storage, const nd::Tensor& value) {
    Entry& known = entry(storage);
    known.written = value.castTo(storage.dtype());
    tracer_->update(known.state, known.written);
  }

  /// Makes what was written so far the values that are read, as if a step had ended. No gradient leads past that.
  void advance() {
    for (auto& [storage, known] : entries_) {
      if (known.written.defined()) known.value = nd::stopGradient(known.written).castTo(known.value.dtype());
      known.written = {};
    }
  }

 private:
  struct Entry {
    nd::Variable state;
    nd::Variable value;
    nd::Variable written;
  };

  Entry& entry(const nd::Tensor& storage) {
    Entry& known = entries_[&storage.impl()];
    if (!known.state.defined()) {
      known.state = tracer_ != nullptr ? tracer_->state(storage) : storage;
      known.value = known.state.castTo(computeTypeOf(storage.dtype()));
    }
    return known;
  }

  nd::Tracer* tracer_ = nullptr;
  std::map<const nd::Tensor::Impl*, Entry> entries_;
};

}  // namespace dl4cpp::nn
