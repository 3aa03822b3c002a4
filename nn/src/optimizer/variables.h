#pragma once

#include <map>

#include "dl4cpp/nd/function.h"

namespace dl4cpp::nn {

/// Halves are computed on in float32, since small steps and squared gradients vanish in them.
inline nd::DataType computeTypeOf(nd::DataType stored) { return nd::isHalf(stored) ? nd::DataType::Float32 : stored; }

/// Stored tensors as one trace sees them: each is read once, in the dtype that it is computed in.
class Variables {
 public:
  explicit Variables(nd::Tracer& tracer) : tracer_(tracer) {}

  nd::Tensor read(const nd::Tensor& storage) { return entry(storage).value; }

  void write(const nd::Tensor& storage, const nd::Tensor& value) {
    tracer_.update(entry(storage).state, value.castTo(storage.dtype()));
  }

 private:
  struct Entry {
    nd::Variable state;
    nd::Variable value;
  };

  const Entry& entry(const nd::Tensor& storage) {
    Entry& known = entries_[&storage.impl()];
    if (!known.state.defined()) {
      known.state = tracer_.state(storage);
      known.value = known.state.castTo(computeTypeOf(storage.dtype()));
    }
    return known;
  }

  nd::Tracer& tracer_;
  std::map<const nd::Tensor::Impl*, Entry> entries_;
};

}  // namespace dl4cpp::nn
