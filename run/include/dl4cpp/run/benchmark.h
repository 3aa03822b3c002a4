#pragma once

#include <optional>
#include <vector>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/run/config.h"
#include "dl4cpp/run/observer.h"

// What a config's network costs, in time and in memory.
namespace dl4cpp::run {

/// Stands in for a length or an image size that an input leaves open.
inline constexpr int64_t kAssumedExtent = 64;

struct BenchmarkOptions {
  double seconds = 1.5;
  bool inference = false;  ///< Times the forward pass alone.
  bool profile = false;    ///< Also times each op, in further steps.
  /// The whole shapes, channels first, of inputs that leave a size open. One without a name goes to the next such
  /// input.
  Named<nd::Shape> inputShapes;
  Observer* observer = nullptr;
};

struct BenchmarkResult {
  /// The milliseconds within which this fraction of the steps ran, so 0.5 gives the median.
  double quantile(double fraction) const;

  std::vector<double> milliseconds;  ///< Of each timed step, sorted.
  double firstMilliseconds = 0;      ///< Of the first step, which also compiles.
  std::optional<double> firstScore;  ///< The scores are absent for inference.
  std::optional<double> lastScore;
  nd::Precision precision = nd::Precision::Float32;  ///< As used, which depends on the processor.
  nd::Profiler profile;                              ///< Is empty unless it was asked for.
  int64_t profiledSteps = 0;
};

/// Times steps on seeded random batches, after a warm-up. Under an MPI launcher every rank must make this call.
BenchmarkResult benchmark(const Config& config, const BenchmarkOptions& options = {});

/// The config's layers, shapes and parameters, and the memory that a training step needs. The data are read only if
/// sizes were left for them to tell.
std::string summary(const Config& config, Observer* observer = nullptr);

}  // namespace dl4cpp::run
