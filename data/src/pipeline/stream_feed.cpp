#include <algorithm>
#include <cstring>

#include "io/memory.h"
#include "pipeline/feed.h"
#include "sets/arrays.h"

namespace dl4cpp::data {
namespace {

/// A shuffle buffer holds fewer examples than asked for if they would take more than this, or a quarter of memory.
constexpr int64_t kMaxBufferBytes = int64_t{1} << 30;
constexpr int64_t kOriginBytes = 128;

/// Examples whose rows can be copied one at a time.
struct Rows {
  Rows() = default;
  explicit Rows(MultiDataSet examples) : set(std::move(examples)) {
    forEachArray(set, [&](const nd::Tensor& array) {
      const int64_t rowBytes = nd::elementCount(exampleShape(array)) * nd::sizeOf(array.dtype());
      arrays.emplace_back(static_cast<char*>(array.rawData()), rowBytes);
      bytesEach += rowBytes;
    });
    for (int64_t i = 0; i < set.metadata.size(); ++i) origins.push_back(set.metadata[i]);
  }

  /// Room for `count` examples like these.
  Rows blank(int64_t count) const {
    MultiDataSet room{set.features, set.labels, set.featuresMasks, set.labelsMasks};
    forEachArray(room, [&](nd::Tensor& array) { array = nd::empty(withExamples(array, count), array.dtype()); });
    Rows rows(std::move(room));
    rows.origins.resize(count);
    return rows;
  }

  /// Leaves the example in `other` without its origin.
  void take(int64_t row, Rows& other, int64_t otherRow) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      const auto [bytes, size] = arrays[i];
      std::memmove(bytes + row * size, other.arrays[i].first + otherRow * size, size);
    }
    std::swap(origins[row], other.origins[otherRow]);
  }

  int64_t size() const { return std::ssize(origins); }

  MultiDataSet set;
  std::vector<std::pair<char*, int64_t>> arrays;  ///< The start of each, and the bytes in a row.
  int64_t bytesEach = 0;
  std::vector<Provenance> origins;
};

/// Each example given out is drawn at random from a buffer, and its place is filled from the file. Going back, as on
/// resuming, replays the epoch from its start.
class StreamFeed : public Feed {
 public:
  StreamFeed(std::shared_ptr<const Stream> stream, std::function<bool(int64_t)> includes)
      : stream_(std::move(stream)), includes_(std::move(includes)) {
    for (int64_t position = 0; position < stream_->size; ++position) size_ += includes_(position) ? 1 : 0;
  }

  int64_t size() const override { return size_; }
  bool isSlow() const override { return stream_->mayPrefetch; }

  MultiDataSet take(const Batching& batching, int64_t epoch, int64_t start, int64_t count) override {
    // Held here meanwhile, so that after an error the next call starts afresh.
    std::unique_ptr<Epoch> current = std::move(epoch_);
    if (!current || current->key != std::pair(epoch, batching.shuffle) || current->given > start) {
      current.reset();
      current = begin(batching, epoch);
    }
    Rows batch = current->buffer.blank(count);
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
    Rows chunk;
    int64_t inChunk = 0;
    int64_t inFile = 0;
    Rows buffer;
    int64_t read = 0;
    int64_t given = 0;
  };

  std::unique_ptr<Epoch> begin(const Batching& batching, int64_t number) const {
    auto epoch = std::make_unique<Epoch>(
        Epoch{{number, batching.shuffle}, Generator(batching.seed, Generator::Use::Shuffle, number), stream_->start()});
    readChunk(*epoch);
    const int64_t room = std::min(kMaxBufferBytes, memoryLimit() / 4);
    const int64_t most = std::max<int64_t>(1, room / (epoch->chunk.bytesEach + kOriginBytes));
    epoch->buffer = epoch->chunk.blank(batching.shuffle ? std::min({stream_->shuffleBuffer, size_, most}) : 1);
    for (int64_t slot = 0; slot < epoch->buffer.size(); ++slot) readInto(*epoch, slot);
    return epoch;
  }

  static void readChunk(Epoch& epoch) {
    epoch.chunk = Rows(epoch.pass());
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

  void draw(Epoch& epoch, Rows& batch, int64_t row) const {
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

std::unique_ptr<Feed> feedOf(std::shared_ptr<const Stream> stream, std::function<bool(int64_t)> includes) {
  return std::make_unique<StreamFeed>(std::move(stream), std::move(includes));
}

bool shouldStream(const Streaming& streaming, double bytes, const std::string& source, Opening& opening) {
  if (streaming.stream == false) requireMemory(bytes, source, "Leave out `stream: false`.");
  if (streaming.stream || !exceedsMemory(bytes)) return streaming.stream.value_or(false);
  if (opening.purpose == Purpose::Train) {
    opening.warn("stream",
                 str(source, ": too large to hold in memory, so it is streamed and shuffled only within ",
                     streaming.shuffleBuffer, " examples. If it is sorted by class, shuffle the file first."));
  }
  return true;
}

}  // namespace dl4cpp::data
