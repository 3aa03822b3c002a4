#pragma once

#include <atomic>

#include "dl4cpp/c_api.h"
#include "dl4cpp/run/model.h"

struct dl4cpp_model {  // NOLINT(readability-identifier-naming)
  dl4cpp::run::Model model;
  std::atomic<int> threads = 0;
};

struct dl4cpp_tensor {  // NOLINT(readability-identifier-naming)
  explicit dl4cpp_tensor(const dl4cpp::nd::Tensor& given);

  dl4cpp::nd::Tensor values;  ///< These are row-major.
  std::string dtype;
};

namespace dl4cpp::run {

/// Records the message of the exception that is being handled, and returns its status.
dl4cpp_status statusOfError() noexcept;

template <class T>
T* required(T* argument, const char* name) {
  if (argument == nullptr) throw InputError(str("the argument ", quote(name), " is null."));
  return argument;
}

}  // namespace dl4cpp::run
