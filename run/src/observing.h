#pragma once

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

/// The observer, or one that ignores everything.
inline Observer& orSilent(Observer* observer) {
  static Observer silent;
  return observer != nullptr ? *observer : silent;
}

/// Passes on what it hears while data are read, and keeps the warnings for a report.
class WarningLog : public Observer {
 public:
  explicit WarningLog(Observer* next) : next_(orSilent(next)) {}

  void onNote(const std::string& message) override { next_.onNote(message); }
  void onWarning(const std::string& message) override {
    warnings.push_back(message);
    next_.onWarning(message);
  }

  std::vector<std::string> warnings;

 private:
  Observer& next_;
};

inline data::Warn warningsTo(Observer& observer) {
  return [&observer](const std::string& message) { observer.onWarning(message); };
}

}  // namespace dl4cpp::run
