#pragma once

#include "dl4cpp/nn/layer.h"

// Checks for layers that take several inputs.
namespace dl4cpp::nn {

/// `20x12x12 from "conv"`
inline std::string describeInput(const Setup& setup, size_t index = 0) {
  return str(setup.inputs()[index], " from ", quote(setup.inputName(index)));
}

/// `needs` completes "it needs ...".
inline void requireInputCount(const Setup& setup, bool holds, std::string_view needs) {
  if (!holds) setup.fail("inputs", str("it needs ", needs, ", but has ", setup.inputs().size(), '.'));
}

inline const InputType& sequenceInput(const Setup& setup, size_t index = 0) {
  if (!setup.inputs()[index].isSequence()) {
    setup.fail("inputs", str("it needs a sequence, but its input is ", describeInput(setup, index), '.'));
  }
  return setup.inputs()[index];
}

inline bool mayBeEqual(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }

/// The inverse of `InputType::shape`.
inline InputType typeOfShape(const nd::Shape& shape) { return {shape[0], {shape.begin() + 1, shape.end()}}; }

}  // namespace dl4cpp::nn
