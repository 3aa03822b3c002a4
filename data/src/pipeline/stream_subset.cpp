#include <algorithm>
#include <cstring>

#include "io/memory.h"
#include "pipeline/subset.h"
#include "sets/arrays.h"

namespace dl4cpp::data {
namespace {

/// A shuffle buffer holds fewer examples than asked for if they would take more than this, or a quarter of memory.
constexpr int64_t kMaxBufferBytes = int64_t{1} << 30;
constexpr int64_t kOriginBytes = 128;

/// Examples whose rows can be copied one at a time.
struct ExampleBuffer {
  ExampleBuffer() = default;
  explicit ExampleBuffer(MultiDataSet examples) : set(std::move(examples)) {
    forEachArray(set, [&](const nd::Tensor& array) {
      const int64_t rowBytes = nd::elementCount(exampleShape(array)) * nd::sizeOf(array.dtype());
      arrays.emplace_back(static_cast<char*>(array.rawData()), rowBytes);
      bytesEach += rowBytes;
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
  int64_t bytesEach = 0;
  std::vector<Provenance> origins;
};

/// Each example given out is drawn at random from a buffer, and its place is filled from the file. Going back, as on
/// resuming, replays the epoch from its start.
class StreamSubset : public Subset {
 public:
  StreamSubset(std::shared_ptr<const Stream> stream, std::function<bool(int64_t)> includes)
      : stream_(std::move(stream)), includes_(std::move(includes)) {
    for (int64_t position = 0; position < stream_->size; ++position) size_ += includes_(position) ? 1 : 0;
  }

  int64_t size() const override { return size_; }
  bool isSlow() const override { return stream_->mayPrefetch; }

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
    ExampleBuffer chunk;
    int64_t inChunk = 0;
    int64_t inFile = 0;
    ExampleBuffer buffer;
    int64_t read = 0;
    int64_t given = 0;
  };

  std::unique_ptr<Epoch> begin(const Batching& batching, int64_t number) const {
    auto epoch = std::make_unique<Epoch>(
        Epoch{{number, batching.shuffle}, Generator(batching.seed, Generator::Use::Shuffle, number), stream_->start()});
    readChunk(*epoch);
    const int64_t maxBytes = std::min(kMaxBufferBytes, memoryLimit() / 4);
    const int64_t maxExamples = std::max<int64_t>(1, maxBytes / (epoch->chunk.bytesEach + kOriginBytes));
    epoch->buffer = epoch->chunk.blank(batching.shuffle ? std::min({stream_->shuffleBuffer, size_, maxExamples}) : 1);
    for (int64_t slot = 0; slot < epoch->buffer.size(); ++slot) readInto(*epoch, slot);
    return epoch;
  }

  static void readChunk(Epoch& epoch) {
    epoch.chunk = ExampleBuffer(epoch.pass());
    epoch.inChunk = 0;
    if (epoch.chunk.size() == 0) throw IoError("a streamed file has become shorter since it was opened.");
  }

  void readInto(Epoch& epoch, int64_t slot) const {
    for (bool found = false; !found; ++epoch.inChunk) {
      if (epoch.inChunk == epoch.chunk.size()) readChunk(epoch);
      found = includes_(epoch.inFile++);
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
  std::function<bool(int64_t)> includes_;
  int64_t size_ = 0;
  std::unique_ptr<Epoch> epoch_;
};

}  // namespace

std::unique_ptr<Subset> subsetOf(std::shared_ptr<const Stream> stream, std::function<bool(int64_t)> includes) {
  return std::make_unique<StreamSubset>(std::move(stream), std::move(includes));
}

}  // namespace dl4cpp::data
