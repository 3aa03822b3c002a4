#pragma once

#include <algorithm>

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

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

}  // namespace dl4cpp::nn
