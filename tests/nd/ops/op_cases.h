#pragma once

#include <array>
#include <functional>

#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/ops.h"

// The table of op cases. After adding or changing one, run make_expected.py.
namespace dl4cpp::nd::test {

/// How to draw one input: uniformly from [low, high).
struct Input {
  Shape shape;
  double low = -2;
  double high = 2;
  DataType dtype = DataType::Float64;
};

inline Input real(Shape shape, double low = -2, double high = 2) { return {std::move(shape), low, high}; }
inline Input positive(Shape shape) { return {std::move(shape), 0.25, 2}; }
inline Input whole(Shape shape, double low, double high) { return {std::move(shape), low, high, DataType::Int32}; }
inline Input flags(Shape shape) { return {std::move(shape), 0, 2, DataType::Bool}; }

/// One tensor or several.
struct Outputs : Tensors {
  Outputs(const Tensor& only) : Tensors{only} {}
  Outputs(Tensors several) : Tensors(std::move(several)) {}
};

/// The inputs, which a case's expressions call a to g.
using Arguments = std::array<Tensor, 7>;

#define ND(...)                                                     \
  [=](const Arguments& arguments) -> Outputs {                      \
    [[maybe_unused]] const auto& [a, b, c, d, e, f, g] = arguments; \
    return __VA_ARGS__;                                             \
  }

enum class Gradient : uint8_t {
  Checked,
  InEveryLayout,  ///< Also under a standard-deviation loss, with the inputs in each layout.
  Skipped,        ///< It is not the derivative of the value, or there is none.
};

struct OpCase {
  std::function<Outputs(const Arguments&)> function;
  std::string numpy;  ///< The same in Python, where make_expected.py gives the names.
  std::vector<Input> inputs;
  Gradient gradient = Gradient::Checked;

  Tensors operator()(const Tensors& tensors) const;

  /// The same values every time, which float32 holds exactly.
  Tensors drawInputs() const;

  std::string description() const;

  /// Returns a hash of the description, so that a changed case finds no stale value.
  std::string key() const;
};

using OpCases = std::vector<OpCase>;

/// Adds rows to the table. Each file of cases defines one at namespace scope.
struct AddCases {
  explicit AddCases(void (*add)(OpCases&));
};

const OpCases& opCases();

/// Runs `check` on each case, and names the case in any failure or exception.
void forEachCase(const std::function<void(const OpCase&)>& check);

inline bool isReal(const Tensor& tensor) { return isFloating(tensor.dtype()); }

inline Tensors withFloats(Tensors tensors, DataType dtype) {
  for (Tensor& tensor : tensors) tensor = isReal(tensor) ? tensor.castTo(dtype) : tensor;
  return tensors;
}

/// Every subset of the axes 0, 1 and 2.
std::vector<Axes> axisSets();

}  // namespace dl4cpp::nd::test
