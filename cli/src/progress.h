#pragma once

#include "console.h"

namespace dl4cpp::cli {

/// Shows how training is going: a bar on a terminal and a line now and then elsewhere, and a line for ended epochs.
class ProgressDisplay {
 public:
  ProgressDisplay(Console& console, const run::Progress& start);

  void batchDone(const run::Progress& progress, int64_t examples);
  void epochDone(const run::Progress& progress, const run::EpochResult& result, bool last);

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
