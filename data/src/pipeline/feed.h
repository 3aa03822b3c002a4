#pragma once

#include "pipeline/examples.h"

namespace dl4cpp::data {

/// Some of a source's examples, from which raw batches are drawn.
class Feed {
 public:
  virtual ~Feed() = default;

  virtual int64_t size() const = 0;
  /// `count` examples from `start` in the order of an epoch. Going on from the last call is cheapest.
  virtual MultiDataSet take(const Batching& batching, int64_t epoch, int64_t start, int64_t count) = 0;
  /// Whether it is worth reading ahead on another thread.
  virtual bool isSlow() const = 0;
};

std::unique_ptr<Feed> feedOf(std::shared_ptr<const Examples> examples, std::vector<int64_t> chosen);
/// `includes` says whether the example at a position in the file is one of the feed's.
std::unique_ptr<Feed> feedOf(std::shared_ptr<const Stream> stream, std::function<bool(int64_t)> includes);

struct Serving {
  Batching batching;
  nd::DataType dtype;
  std::optional<Augment> augment;
};

/// Batches that are ready for a network. A null feed gives an empty Part.
Part serve(std::unique_ptr<Feed> feed, std::shared_ptr<const Schema> schema, const Serving& serving);

}  // namespace dl4cpp::data
