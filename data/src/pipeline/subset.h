#pragma once

#include "pipeline/blocks.h"

namespace dl4cpp::data {

/// Some of a source's examples, from which raw batches are drawn.
class Subset {
 public:
  virtual ~Subset() = default;

  virtual int64_t size() const = 0;
  /// Returns `count` examples from `start` in the order of an epoch. Going on from the last call is cheapest.
  virtual MultiDataSet take(const Batching& batching, int64_t epoch, int64_t start, int64_t count) = 0;
  /// Returns whether it is worth reading ahead on another thread.
  virtual bool isSlow() const = 0;
  /// Returns the same examples, to be taken independently.
  virtual std::unique_ptr<Subset> clone() const = 0;
};

/// With `blocks`, a stream is shuffled across all of its examples. Without them, only neighbours are mixed.
std::unique_ptr<Subset> subsetOf(const LoadedSource& source, std::vector<bool> included,
                                 std::shared_ptr<const Blocks> blocks = nullptr);
std::unique_ptr<Subset> subsetOf(std::shared_ptr<const Stream> stream, std::vector<bool> included,
                                 std::shared_ptr<const Blocks> blocks);
std::unique_ptr<Subset> allOf(const LoadedSource& source);

struct LoaderOptions {
  Batching batching;
  nd::DataType dtype;
  bool channelsFirst;  ///< This is that of the LoadedSource.
  std::optional<Augment> augment;
  int64_t trainedOn = 0;  ///< The Part is given this.
};

/// Returns batches that are ready for the model. A null subset gives an empty Part.
Part batchesOf(std::unique_ptr<Subset> subset, std::shared_ptr<const CompiledSignature> compiled,
               const LoaderOptions& options);
/// Returns the same, with `rebatch`.
Part rebatchable(const std::shared_ptr<const Subset>& subset, const std::shared_ptr<const CompiledSignature>& compiled,
                 const LoaderOptions& options);

}  // namespace dl4cpp::data
