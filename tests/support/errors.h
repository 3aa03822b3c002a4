#pragma once

#include <gtest/gtest.h>

#include <string>

#include "dl4cpp/core/error.h"

namespace dl4cpp::test {

/// The message of the `Expected` error that `action` throws. Fails the test if it throws nothing.
template <class Expected = InputError, class Action>
std::string errorOf(Action action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

}  // namespace dl4cpp::test
