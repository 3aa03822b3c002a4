#pragma once

#include <cmath>

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nn/updater.h"
#include "optimizer/variables.h"

namespace dl4cpp::nn {

/// One array of an updater's state.
///
/// In float16 the square of a gradient below 2e-4 is 0 and that of one above 256 is infinite, and Adam would then
/// divide by epsilon alone or stop. So squares are stored as their roots, which have the range of the gradients
/// themselves.
class StateArray {
 public:
  StateArray(const Updater::State& state, const nd::Shape& shape, nd::DataType dtype)
      : name_(state.name),
        asRoot_(state.squares && dtype == nd::DataType::Float16),
        storage_(nd::full(shape, asRoot_ ? std::sqrt(state.initial) : state.initial, dtype)) {}

  const std::string& name() const { return name_; }

  /// Gives the values for reading only. Where roots are stored, they are in float32 so that nothing is lost.
  nd::Tensor get() const { return asRoot_ ? nd::square(storage_.castTo(nd::DataType::Float32)) : storage_; }
  void set(const nd::Tensor& values) const {
    storage_.assign(asRoot_ ? nd::sqrt(values.castTo(nd::DataType::Float32)) : values);
  }

  nd::Tensor read(Variables& variables) const {
    const nd::Tensor stored = variables.read(storage_);
    return asRoot_ ? nd::square(stored) : stored;
  }
  void write(Variables& variables, const nd::Tensor& values) const {
    variables.write(storage_, asRoot_ ? nd::clip(nd::sqrt(values), kMinRoot, kMaxRoot) : values);
  }

 private:
  /// This is well above the last few steps of float16, where a first moment stops decaying.
  static constexpr double kMinRoot = 0x1p-17;
  static constexpr double kMaxRoot = 65504;

  std::string name_;
  bool asRoot_;
  nd::Tensor storage_;
};

}  // namespace dl4cpp::nn
