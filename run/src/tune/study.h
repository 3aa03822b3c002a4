#pragma once

#include <map>

#include "dl4cpp/core/internal/stopwatch.h"
#include "train/run_folder.h"
#include "tune/attempt.h"

namespace dl4cpp::run {

/// The attempts of a search that have ended, and their files in a run folder.
class Study {
 public:
  /// The `kept` best attempts keep their parameters.
  Study(eval::Metric metric, int64_t kept) : metric_(metric), kept_(kept) {}

  /// From now on it saves itself to `folder`. `start` stands for the config and the data. With `resume`, it first takes
  /// what is saved there, and throws if that had another start.
  void saveTo(const RunFolder& folder, Node start, bool resume);
  /// Gives every rank what rank 0 has.
  void broadcast();

  void add(Attempt attempt);
  /// Notes that the folder has the model and the report of these trials.
  void finish(double seconds);
  bool isFinished() const { return finished_; }
  /// Unless it is `due`, this writes at most once a second.
  void save(double seconds, bool due);

  const std::map<int64_t, Attempt>& all() const { return attempts_; }
  /// Returns the attempts whose numbers are below `end`, the best first.
  std::vector<const Attempt*> ranked(int64_t end = std::numeric_limits<int64_t>::max()) const;
  /// Returns those that have kept their parameters, the best first.
  std::vector<const Attempt*> best() const;
  /// The search had taken so long before it was resumed.
  double earlierSeconds() const { return earlierSeconds_; }

  /// Returns the `limit` best as a table for people, or all in order as the text of trials.csv.
  eval::Table table(const std::vector<int64_t>& members, size_t limit) const;
  std::string csv(const std::vector<int64_t>& members) const;

 private:
  std::filesystem::path fileOf(int64_t number) const { return folder_->trials() / str(number, ".npz"); }
  eval::Table tableOf(const std::vector<const Attempt*>& attempts, const std::vector<int64_t>& members,
                      int digits) const;

  eval::Metric metric_;
  int64_t kept_;
  std::map<int64_t, Attempt> attempts_;
  double earlierSeconds_ = 0;
  bool finished_ = false;

  const RunFolder* folder_ = nullptr;
  Node start_;
  std::set<int64_t> onDisk_;
  Stopwatch sinceSaved_;
};

}  // namespace dl4cpp::run
