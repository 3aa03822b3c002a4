#pragma once

#include <algorithm>

#include "dl4cpp/nn/layer.h"

// Checking, describing and reading a layer's inputs.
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

/// Checks that the setting `key` names distinct axes of a batch of `input` other than its examples.
inline void checkExampleAxes(const Setup& setup, std::string_view key, const nd::Axes& axes, const InputType& input) {
  const auto last = std::ssize(input.extent) + 1;
  for (const int64_t axis : axes) {
    if (axis < 1 || axis > last || std::ranges::count(axes, axis) > 1) {
      setup.fail(key, str(key, " is ", axes, ", but must be distinct axes from 1 to ", last, " for its input, ", input,
                          " from ", quote(setup.inputName()), '.'));
    }
  }
}

/// What a recurrent layer carries under `name`, or else its input at `index`, or else absent.
inline nd::Tensor startingState(const Pass& pass, const std::string& name, size_t index) {
  const nd::Tensor carried = pass.state(name);
  return carried.defined() || index >= pass.inputs().size() ? carried : pass.input(index);
}

inline bool mayBeEqual(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }

/// The inverse of `InputType::shape`.
inline InputType typeOfShape(const nd::Shape& shape) { return {shape[0], {shape.begin() + 1, shape.end()}}; }

}  // namespace dl4cpp::nn
