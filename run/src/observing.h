#pragma once

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

/// The observer, or one that ignores everything.
inline Observer& orSilent(Observer* observer) {
  static Observer silent;
  return observer != nullptr ? *observer : silent;
}

inline data::Warn warningsTo(Observer& observer) {
  return [&observer](const std::string& message) { observer.onWarning(message); };
}

}  // namespace dl4cpp::run
