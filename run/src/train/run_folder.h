#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "dl4cpp/run/folder.h"
#include "dl4cpp/run/train.h"

namespace dl4cpp::run {

/// The folder of one training run, which no other process may use while this lives.
class RunFolder {
 public:
  /// Whether a run here would replace anything.
  static bool isTaken(const std::filesystem::path& folder);

  /// Throws unless a run may use the folder as `ifExists` says.
  static void requireUsable(const std::filesystem::path& folder, IfExists ifExists, const Config& config);

  /// Makes the folder if need be.
  explicit RunFolder(std::filesystem::path path);
  ~RunFolder();
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;

  /// Records that this is a run, of the config `name`.
  void markAs(const std::string& name) const;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const char* name) const { return path_ / name; }

  std::filesystem::path checkpoint(int64_t iteration) const;
  /// Lists the checkpoints, the newest first.
  std::vector<std::filesystem::path> checkpoints() const;
  /// The model that early stopping kept, by the iterations it had made.
  std::filesystem::path best(int64_t iteration) const;

  /// The folder of the refit that follows so many iterations. Those after any other number are removed.
  std::filesystem::path refit(int64_t iteration) const;
  std::filesystem::path fold(int64_t number) const;
  /// The folder in which tuning keeps its state and the best trials.
  std::filesystem::path trials() const;
  /// The folder of TensorBoard's events.
  std::filesystem::path events() const;

  /// Leaves the newest checkpoints up to `iteration`, and the best models that they may refer to.
  void prune(int64_t iteration, int64_t keep) const;
  /// Removes what an earlier run wrote, and nothing else.
  void clear() const;

 private:
  void removeInnerRuns(std::string_view kind, const std::filesystem::path& except = {}) const;
  std::filesystem::path numbered(std::string_view kind, int64_t number) const;
  std::set<int64_t, std::greater<>> numbersOf(std::string_view kind) const;

  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace dl4cpp::run
