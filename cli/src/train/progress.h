#pragma once

#include <optional>

#include "console.h"
#include "train/run_state.h"

namespace dl4cpp::cli {

/// Shows how training is going: a bar on a terminal and a line now and then elsewhere, and a line for ended epochs.
class ProgressDisplay {
 public:
  /// `startedAt` is how many epochs, with the fraction of one, were done before this process.
  ProgressDisplay(Console& console, int64_t epochs, double startedAt);

  /// `position` is how many epochs are done, with the fraction of the present one.
  void batchDone(double position, int64_t examples, double meanScore);
  void epochDone(int64_t done, const EpochResult& result, bool last);

 private:
  std::string epochLabel(int64_t number) const;
  std::string speed() const;

  Console& console_;
  int64_t epochs_;
  double startedAt_;
  int64_t examples_ = 0;
  Stopwatch sinceStart_;
  Stopwatch sinceShown_;
  Stopwatch sinceEpochLine_;
};

}  // namespace dl4cpp::cli
