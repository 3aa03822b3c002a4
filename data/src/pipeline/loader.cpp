#include "iterators/batching.h"
#include "pipeline/augment.h"
#include "pipeline/prepare.h"
#include "pipeline/subset.h"

namespace dl4cpp::data {
namespace {

class IndexedSubset : public Subset {
 public:
  IndexedSubset(std::shared_ptr<const IndexedExamples> examples, std::vector<int64_t> chosen)
      : examples_(std::move(examples)), chosen_(std::move(chosen)) {}

  int64_t size() const override { return std::ssize(chosen_); }
  bool isSlow() const override { return examples_->isSlow(); }
  std::unique_ptr<Subset> clone() const override { return std::make_unique<IndexedSubset>(examples_, chosen_); }

  MultiDataSet take(const Batching& batching, int64_t epoch, int64_t start, int64_t count) override {
    if (!batching.shuffle) return examples_->get(std::span(chosen_).subspan(start, count));
    if (std::exchange(orderedEpoch_, epoch) != epoch) {
      order_ = epochOrder(batching, chosen_, epoch);
      bucketByLength(order_, batching, epoch, [&](int64_t example) { return examples_->lengthOf(example); });
    }
    return examples_->get(std::span(order_).subspan(start, count));
  }

 private:
  std::shared_ptr<const IndexedExamples> examples_;
  std::vector<int64_t> chosen_;
  std::vector<int64_t> order_;
  std::optional<int64_t> orderedEpoch_;
};

class DataLoader : public MultiDataSetIterator {
 public:
  DataLoader(std::unique_ptr<Subset> subset, std::shared_ptr<const CompiledSignature> compiled,
             const LoaderOptions& options)
      : subset_(std::move(subset)),
        compiled_(std::move(compiled)),
        options_(options),
        size_(subset_->size()),
        batches_(batchCount(options.batching, size_)) {}

  bool hasNext() override { return batch_ < batches_; }

  MultiDataSet next() override {
    const BatchRange range = batchRange(options_.batching, size_, batch_);
    MultiDataSet batch = subset_->take(options_.batching, epoch_, range.start, range.size);
    reshapeFeatures(batch, *compiled_, options_.channelsFirst);
    const BatchPosition position{options_.batching.seed, epoch_, range.start};
    if (options_.augment) augmentImages(batch, *options_.augment, position);
    encodeForModel(batch, *compiled_, options_.channelsFirst,
                   options_.dtype == nd::DataType::Float64 ? options_.dtype : nd::DataType::Float32);
    if (options_.augment && options_.augment->mixup > 0) mixUp(batch, options_.augment->mixup, position);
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

  std::vector<std::string> labelNames(size_t output) const override { return compiled_->output(output).classes; }

 private:
  std::unique_ptr<Subset> subset_;
  std::shared_ptr<const CompiledSignature> compiled_;
  LoaderOptions options_;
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

std::unique_ptr<Subset> subsetOf(const LoadedSource& source, std::vector<bool> included,
                                 std::shared_ptr<const Blocks> blocks) {
  if (source.stream && included.empty()) throw source.inputs.at(0).from.error("no example is left.");
  if (source.stream) return subsetOf(source.stream, std::move(included), std::move(blocks));
  std::vector<int64_t> chosen = indexRange(0, std::ssize(included));
  std::erase_if(chosen, [&](int64_t example) { return !included[example]; });
  return std::make_unique<IndexedSubset>(source.examples, std::move(chosen));
}

std::unique_ptr<Subset> allOf(const LoadedSource& source) {
  return subsetOf(source, std::vector<bool>(source.stream ? source.stream->size : source.examples->size(), true));
}

Part batchesOf(std::unique_ptr<Subset> subset, std::shared_ptr<const CompiledSignature> compiled,
               const LoaderOptions& options) {
  if (!subset) return {};
  const bool slow = subset->isSlow();
  Part part{.examples = subset->size(), .trainedOn = options.trainedOn};
  part.batches = std::make_unique<DataLoader>(std::move(subset), std::move(compiled), options);
  if (slow) part.batches = std::make_unique<PrefetchingIterator>(std::move(part.batches));
  return part;
}

Part rebatchable(const std::shared_ptr<const Subset>& subset, const std::shared_ptr<const CompiledSignature>& compiled,
                 const LoaderOptions& options) {
  if (!subset) return {};
  Part part = batchesOf(subset->clone(), compiled, options);
  part.streamed = dynamic_cast<const IndexedSubset*>(subset.get()) == nullptr;
  part.rebatch = [=](const Batching& batching, const std::optional<Augment>& augment) {
    if (augment) requireAugmentable(*augment, compiled->signature, options.channelsFirst);
    return rebatchable(subset, compiled, {batching, options.dtype, options.channelsFirst, augment, options.trainedOn});
  };
  return part;
}

}  // namespace dl4cpp::data
