#pragma once

#include <functional>
#include <memory>
#include <span>

#include "pipeline/schema.h"
#include "sets/split.h"

// A reader gives raw batches: features of any dtype, not yet scaled, and classes as numbers along an axis 1 of size 1.
namespace dl4cpp::data {

/// A source whose examples can be had in any order.
class Examples {
 public:
  virtual ~Examples() = default;

  virtual int64_t size() const = 0;
  virtual MultiDataSet get(std::span<const int64_t> examples) const = 0;
  virtual Strata strata() const { return {}; }
  /// Whether `get` is worth a thread of its own.
  virtual bool isSlow() const { return false; }

  /// For the training source, before any `get`: learns what must come from the `training` examples alone.
  virtual void fit(std::span<const int64_t> /*training*/, Opening& /*opening*/) {}
};

/// A source that is read from its start each time. It has been checked and fitted when it is opened.
struct Stream {
  /// Gives the next few examples at each call, and none at the end.
  using Pass = std::function<MultiDataSet()>;

  int64_t size = 0;
  std::function<Pass()> start;
  int64_t shuffleBuffer = 1;
  bool mayPrefetch = true;
};

/// One of the two.
struct Opened {
  std::shared_ptr<Examples> examples;
  std::shared_ptr<const Stream> stream;
};

Opened openTable(const CsvSource& source, Opening& opening);
Opened openArrays(const ArraySource& source, Opening& opening);
Opened openImages(const ImageSource& source, Opening& opening);
Opened openText(const TextSource& source, Opening& opening);

/// Whether to stream a source that would take `bytes` in memory. Warns when that was not asked for.
bool shouldStream(const Streaming& streaming, double bytes, const std::string& source, Opening& opening);

}  // namespace dl4cpp::data
