#pragma once

#include <algorithm>

#include "dl4cpp/nn/layer.h"

// These check, describe and read a layer's inputs.
namespace dl4cpp::nn {

/// Gives text such as `20x12x12 from "conv"`.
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

/// Gives the axes that the setting `key` names in a batch of the input at `index`, where -1 is the last. They must be
/// distinct, and none may be that of the examples.
inline nd::Axes exampleAxes(const Setup& setup, std::string_view key, const nd::Axes& given, size_t index = 0) {
  const auto last = std::ssize(setup.inputs()[index].extent) + 1;
  nd::Axes axes;
  for (const int64_t each : given) {
    const int64_t axis = each < 0 ? each + last + 1 : each;
    if (axis < 1 || axis > last || std::ranges::count(axes, axis) > 0) {
      setup.fail(key, str(key, " is ", given, ", but must be distinct axes from 1 to ", last, ", or from ", -last,
                          " to -1, for its input, ", describeInput(setup, index), '.'));
    }
    axes.push_back(axis);
  }
  return axes;
}

/// Gives what a recurrent layer carries under `name`, or else its input at `index`, or else an absent tensor.
inline nd::Tensor startingState(const Pass& pass, const std::string& name, size_t index) {
  const nd::Tensor carried = pass.state(name);
  return carried.defined() || index >= pass.inputs().size() ? carried : pass.input(index);
}

inline bool mayBeEqual(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }

/// Says where a shape first differs from the expected one, as in `axis 1 should be 3, not 2`. An unknown size matches
/// any. The shapes of examples start at axis 1.
inline std::string shapeDifference(const nd::Shape& given, const nd::Shape& expected, size_t firstAxis = 0) {
  const auto [wrong, right] = std::ranges::mismatch(given, expected, mayBeEqual);
  if (given.size() == expected.size() && wrong != given.end()) {
    return str("axis ", firstAxis + (wrong - given.begin()), " should be ", *right, ", not ", *wrong);
  }
  return str("there should be ", firstAxis + expected.size(), " axes, not ", firstAxis + given.size());
}

/// This is the inverse of `InputType::shape`.
inline InputType typeOfShape(const nd::Shape& shape) { return {shape[0], {shape.begin() + 1, shape.end()}}; }

}  // namespace dl4cpp::nn
