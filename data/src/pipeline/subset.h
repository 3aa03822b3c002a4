#pragma once

#include "pipeline/loaded_source.h"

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
};

std::unique_ptr<Subset> subsetOf(std::shared_ptr<const IndexedExamples> examples, std::vector<int64_t> chosen);
/// `includes` says whether the example at a position in the file is one of the subset's.
std::unique_ptr<Subset> subsetOf(std::shared_ptr<const Stream> stream, std::function<bool(int64_t)> includes);
std::unique_ptr<Subset> allOf(const LoadedSource& source);

struct LoaderOptions {
  Batching batching;
  nd::DataType dtype;
  bool channelsFirst;  ///< This is that of the LoadedSource.
  std::optional<Augment> augment;
};

/// Returns batches that are ready for the model. A null subset gives an empty Part.
Part batchesOf(std::unique_ptr<Subset> subset, std::shared_ptr<const CompiledSignature> compiled,
               const LoaderOptions& options);

}  // namespace dl4cpp::data
