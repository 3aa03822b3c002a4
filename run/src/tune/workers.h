#pragma once

#include <map>

#include "tune/attempt.h"

namespace dl4cpp::run {

/// Opens experiments, and reads their data only if no recent one has read the same.
class SharedData {
 public:
  /// Only the first reading gives its warnings to `observer`.
  explicit SharedData(Observer& observer) : observer_(observer) {}

  Experiment open(const Config& config);
  /// Tells which reading the last experiment has. Networks with one reading take the same tensors.
  const std::string& lastReading() const { return last_; }

 private:
  data::Splits read(data::DataConfig config, const data::OpenOptions& options);

  Observer& observer_;
  std::map<std::string, data::Splits> readings_;
  std::string last_;
};

/// Runs attempts on threads of their own, as many at a time as `count`.
struct Workers {
  using Job = std::function<Attempt(const std::stop_token&)>;

  /// Chooses one for each thread if a step of the experiment is too small to use several well, and otherwise one.
  static Workers suiting(const Experiment& experiment);

  /// The callbacks run on this thread. `next` gives a job, or none for now, and all is over once it gives none while
  /// none is running. `tick` is called often, and stops the running jobs by returning false.
  void run(const std::function<Job()>& next, const std::function<void(Attempt)>& done,
           const std::function<bool()>& tick) const;

  int64_t count = 1;
};

}  // namespace dl4cpp::run
