#pragma once

#include <map>

#include "dl4cpp/nd/function.h"

namespace dl4cpp::nn {

/// Stored tensors as one trace sees them: each is read once, and in the dtype that the trace computes in.
class Variables {
 public:
  Variables(nd::Tracer& tracer, nd::DataType computeType) : tracer_(tracer), computeType_(computeType) {}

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
      known.value = nd::isFloating(storage.dtype()) ? known.state.castTo(computeType_) : known.state;
    }
    return known;
  }

  nd::Tracer& tracer_;
  nd::DataType computeType_;
  std::map<const nd::Tensor::Impl*, Entry> entries_;
};

}  // namespace dl4cpp::nn
