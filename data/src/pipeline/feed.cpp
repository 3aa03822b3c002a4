#include "pipeline/feed.h"

#include "iterators/batching.h"
#include "pipeline/prepare.h"

namespace dl4cpp::data {
namespace {

class ExamplesFeed : public Feed {
 public:
  ExamplesFeed(std::shared_ptr<const Examples> examples, std::vector<int64_t> chosen)
      : examples_(std::move(examples)), chosen_(std::move(chosen)) {}

  int64_t size() const override { return std::ssize(chosen_); }
  bool isSlow() const override { return examples_->isSlow(); }

  MultiDataSet take(const Batching& batching, int64_t epoch, int64_t start, int64_t count) override {
    const std::optional key = std::pair(epoch, batching.shuffle);
    if (std::exchange(ordered_, key) != key) order_ = epochOrder(batching, chosen_, epoch);
    return examples_->get(std::span(order_).subspan(start, count));
  }

 private:
  std::shared_ptr<const Examples> examples_;
  std::vector<int64_t> chosen_;
  std::vector<int64_t> order_;
  std::optional<std::pair<int64_t, bool>> ordered_;
};

class FeedIterator : public MultiDataSetIterator {
 public:
  FeedIterator(std::unique_ptr<Feed> feed, std::shared_ptr<const Schema> schema, const Serving& serving)
      : feed_(std::move(feed)),
        schema_(std::move(schema)),
        serving_(serving),
        size_(feed_->size()),
        batches_(batchCount(serving.batching, size_)) {}

  bool hasNext() override { return batch_ < batches_; }

  MultiDataSet next() override {
    const BatchRange range = batchRange(serving_.batching, size_, batch_);
    MultiDataSet batch = feed_->take(serving_.batching, epoch_, range.start, range.size);
    reshapeFeatures(batch, *schema_);
    if (serving_.augment) augmentImages(batch, *serving_.augment, serving_.batching.seed, epoch_, range.start);
    encodeForNetwork(batch, *schema_, serving_.dtype == nd::DataType::Float64 ? serving_.dtype : nd::DataType::Float32);
    ++batch_;
    return batch;
  }

  void reset() override {
    if (batch_ > 0) seek(epoch_ + 1, 0);
  }

  void seek(int64_t epoch, int64_t batch) override {
    epoch_ = epoch;
    batch_ = batch;
  }

  std::optional<int64_t> numBatches() const override { return batches_; }

  std::vector<std::string> labelNames(size_t output) const override {
    return output < schema_->outputs.size() ? schema_->outputs[output].names : std::vector<std::string>();
  }

 private:
  std::unique_ptr<Feed> feed_;
  std::shared_ptr<const Schema> schema_;
  Serving serving_;
  int64_t size_;
  int64_t batches_;
  int64_t epoch_ = 0;
  int64_t batch_ = 0;
};

/// Bases are built in order, so these members exist before the adapter that refers to them.
struct Prefetch {
  explicit Prefetch(std::unique_ptr<MultiDataSetIterator> batches) : source(std::move(batches)), ahead(*source, 16) {}

  std::unique_ptr<MultiDataSetIterator> source;
  AsyncMultiDataSetIterator ahead;
};

class PrefetchingIterator : private Prefetch, public MappedIterator<MultiDataSet> {
 public:
  explicit PrefetchingIterator(std::unique_ptr<MultiDataSetIterator> batches)
      : Prefetch(std::move(batches)), MappedIterator(ahead, std::identity()) {}
};

}  // namespace

std::unique_ptr<Feed> feedOf(std::shared_ptr<const Examples> examples, std::vector<int64_t> chosen) {
  return std::make_unique<ExamplesFeed>(std::move(examples), std::move(chosen));
}

Part serve(std::unique_ptr<Feed> feed, std::shared_ptr<const Schema> schema, const Serving& serving) {
  if (!feed) return {};
  const bool slow = feed->isSlow();
  Part part{.examples = feed->size()};
  part.batches = std::make_unique<FeedIterator>(std::move(feed), std::move(schema), serving);
  if (slow) part.batches = std::make_unique<PrefetchingIterator>(std::move(part.batches));
  return part;
}

}  // namespace dl4cpp::data
