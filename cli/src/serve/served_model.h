#pragma once

#include <array>
#include <list>
#include <map>

#include "serve/batcher.h"

namespace dl4cpp::cli {

/// A model under its name, as its file last held it whole.
class ServedModel {
 public:
  /// An empty name is taken from the path.
  ServedModel(const std::filesystem::path& path, const std::string& name);

  /// A request keeps this to its end, whatever is loaded meanwhile.
  std::shared_ptr<Batcher> current() const;
  /// Loads the file if it has changed, and has since the last call stayed as it is. One thread calls this.
  void reloadIfReplaced(run::Observer& observer);
  void record(int status, double seconds);

  /// Returns the metrics of all, in Prometheus's text format.
  static std::string metricsOf(const std::list<ServedModel>& models);

  const std::filesystem::path path;
  const std::string name;

 private:
  static constexpr std::array kBuckets{0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0};

  struct Counts {
    std::map<int, int64_t> requests;  ///< These go by status.
    std::array<int64_t, kBuckets.size() + 1> within{};
    double seconds = 0;
    int64_t batches = 0;  ///< These are of the models that have been replaced.
    int64_t reloads = 0;
    int64_t failedReloads = 0;
  };

  std::string tried_;
  std::string seen_;
  mutable std::mutex mutex_;
  std::shared_ptr<Batcher> current_;
  Counts counts_;
};

}  // namespace dl4cpp::cli
