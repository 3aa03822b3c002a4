#include <algorithm>
#include <cstring>
#include <utility>

#include "pipeline/subset.h"
#include "sets/arrays.h"

namespace dl4cpp::data {
namespace {

/// Examples whose rows can be copied one at a time.
struct ExampleBuffer {
  ExampleBuffer() = default;
  explicit ExampleBuffer(MultiDataSet examples) : set(std::move(examples)) {
    forEachArray(set, [&](const nd::Tensor& array) {
      const int64_t rowBytes = nd::elementCount(exampleShape(array)) * nd::sizeOf(array.dtype());
      arrays.emplace_back(static_cast<char*>(array.rawData()), rowBytes);
    });
    for (int64_t i = 0; i < set.metadata.size(); ++i) origins.push_back(set.metadata[i]);
  }

  /// Returns an unset buffer for `count` examples like these.
  ExampleBuffer blank(int64_t count) const {
    MultiDataSet space{set.features, set.labels, set.featuresMasks, set.labelsMasks};
    forEachArray(space, [&](nd::Tensor& array) { array = nd::empty(withExamples(array, count), array.dtype()); });
    ExampleBuffer buffer(std::move(space));
    buffer.origins.resize(count);
    return buffer;
  }

  /// Leaves the example in `other` without its origin.
  void take(int64_t row, ExampleBuffer& other, int64_t otherRow) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      const auto [bytes, size] = arrays[i];
      std::memmove(bytes + row * size, other.arrays[i].first + otherRow * size, size);
    }
    std::swap(origins[row], other.origins[otherRow]);
  }

  int64_t size() const { return std::ssize(origins); }

  MultiDataSet set;
  std::vector<std::pair<char*, int64_t>> arrays;  ///< Each has its start, and the bytes in a row.
  std::vector<Provenance> origins;
};

/// Each example given out is drawn at random from a buffer, and its place is filled from blocks that come in random
/// order. Going back, as on resuming, replays the epoch from its start.
class StreamSubset : public Subset {
 public:
  StreamSubset(std::shared_ptr<const Stream> stream, std::vector<bool> included, std::shared_ptr<const Blocks> blocks)
      : stream_(std::move(stream)),
        blocks_(std::move(blocks)),
        included_(std::move(included)),
        size_(std::ranges::count(included_, true)) {}

  int64_t size() const override { return size_; }
  bool isSlow() const override { return stream_->mayPrefetch; }
  std::unique_ptr<Subset> clone() const override { return subsetOf(stream_, included_, blocks_); }

  MultiDataSet take(const Batching& batching, int64_t epoch, int64_t start, int64_t count) override {
    // The epoch is held here meanwhile, so that after an error the next call starts afresh.
    std::unique_ptr<Epoch> current = std::move(epoch_);
    if (!current || current->key != std::pair(epoch, batching.shuffle) || current->given > start) {
      current.reset();
      current = begin(batching, epoch);
    }
    ExampleBuffer batch = current->buffer.blank(count);
    while (current->given < start) draw(*current, batch, 0);
    for (int64_t row = 0; row < count; ++row) draw(*current, batch, row);
    if (current->given < size_) epoch_ = std::move(current);
    batch.set.metadata = batch.origins;
    return batch.set;
  }

 private:
  struct Epoch {
    std::pair<int64_t, bool> key;
    Generator random;
    Stream::Pass pass;
    std::vector<int64_t> blocksLeft;  ///< These are read from the back, in place of a pass.
    ExampleBuffer chunk;
    int64_t inChunk = 0;
    int64_t inFile = 0;
    ExampleBuffer buffer;
    int64_t read = 0;
    int64_t given = 0;
  };

  std::unique_ptr<Epoch> begin(const Batching& batching, int64_t number) const {
    auto epoch = std::make_unique<Epoch>(
        Epoch{{number, batching.shuffle}, Generator(batching.seed, Generator::Use::Shuffle, number)});
    if (blocks_) {
      epoch->blocksLeft = blocksInUse();
      if (batching.shuffle) epoch->random.shuffle(epoch->blocksLeft);
    } else {
      epoch->pass = stream_->checkedPass();
    }
    readChunk(*epoch);
    epoch->buffer = epoch->chunk.blank(batching.shuffle ? std::min(bufferSize(*stream_, epoch->chunk.set), size_) : 1);
    for (int64_t slot = 0; slot < epoch->buffer.size(); ++slot) readInto(*epoch, slot);
    return epoch;
  }

  /// Returns the blocks that have an example of this subset, the last first.
  std::vector<int64_t> blocksInUse() const {
    std::vector<int64_t> used;
    for (int64_t block = blocks_->size() - 1; block >= 0; --block) {
      const auto end = included_.begin() + blocks_->starts[block + 1];
      if (std::find(included_.begin() + blocks_->starts[block], end, true) != end) used.push_back(block);
    }
    return used;
  }

  void readChunk(Epoch& epoch) const {
    epoch.inChunk = 0;
    if (blocks_) {
      const int64_t block = epoch.blocksLeft.back();
      epoch.blocksLeft.pop_back();
      epoch.chunk = ExampleBuffer(blocks_->read(block));
      epoch.inFile = blocks_->starts[block];
      return;
    }
    epoch.chunk = ExampleBuffer(epoch.pass());
    if (epoch.chunk.size() == 0) throw IoError("a streamed file has become shorter since it was opened.");
  }

  void readInto(Epoch& epoch, int64_t slot) const {
    for (bool found = false; !found; ++epoch.inChunk) {
      if (epoch.inChunk == epoch.chunk.size()) readChunk(epoch);
      found = included_[epoch.inFile++];
      if (found) epoch.buffer.take(slot, epoch.chunk, epoch.inChunk);
    }
    ++epoch.read;
  }

  void draw(Epoch& epoch, ExampleBuffer& batch, int64_t row) const {
    const int64_t held = epoch.read - epoch.given++;
    const int64_t slot = epoch.random.below(held);
    batch.take(row, epoch.buffer, slot);
    if (epoch.read < size_) {
      readInto(epoch, slot);
    } else {
      epoch.buffer.take(slot, epoch.buffer, held - 1);
    }
  }

  std::shared_ptr<const Stream> stream_;
  std::shared_ptr<const Blocks> blocks_;
  std::vector<bool> included_;
  int64_t size_;
  std::unique_ptr<Epoch> epoch_;
};

/// Cuts a whole stream into batches as it comes.
class OrderedSubset : public Subset {
 public:
  explicit OrderedSubset(std::shared_ptr<const Stream> stream) : stream_(std::move(stream)) {}

  int64_t size() const override { return stream_->size; }
  bool isSlow() const override { return stream_->mayPrefetch; }
  std::unique_ptr<Subset> clone() const override { return std::make_unique<OrderedSubset>(stream_); }

  MultiDataSet take(const Batching& /*batching*/, int64_t /*epoch*/, int64_t start, int64_t count) override {
    if (!pass_ || start < first_) {
      pass_ = stream_->checkedPass();
      first_ = end_ = 0;
    }
    std::vector<MultiDataSet> parts;
    for (int64_t at = start; at < start + count; at = std::max(at, end_)) {
      while (at >= end_) {
        chunk_ = pass_();
        if (chunk_.features.empty()) throw IoError("a streamed file has become shorter since it was opened.");
        first_ = std::exchange(end_, end_ + chunk_.numExamples());
      }
      parts.push_back(chunk_.getRange(at - first_, std::min(start + count, end_) - first_));
    }
    return parts.size() == 1 ? parts[0] : MultiDataSet::merge(parts);
  }

 private:
  std::shared_ptr<const Stream> stream_;
  Stream::Pass pass_;
  MultiDataSet chunk_;  ///< This has the examples from `first_` to before `end_`.
  int64_t first_ = 0;
  int64_t end_ = 0;
};

}  // namespace

std::unique_ptr<Subset> subsetOf(std::shared_ptr<const Stream> stream, std::vector<bool> included,
                                 std::shared_ptr<const Blocks> blocks) {
  if (stream->inOrder) return std::make_unique<OrderedSubset>(std::move(stream));
  return std::make_unique<StreamSubset>(std::move(stream), std::move(included), std::move(blocks));
}

}  // namespace dl4cpp::data
