#pragma once

#include <csignal>
#include <utility>
#include <vector>

namespace dl4cpp::cli {

/// While this lives, Ctrl-C, SIGTERM and a hang-up ask for a stop instead of ending the process. Asking again a second
/// or more later ends it at once.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  static bool received();

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace dl4cpp::cli
