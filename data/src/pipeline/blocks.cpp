#include "pipeline/blocks.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "io/memory.h"
#include "io/temporary_file.h"
#include "sets/arrays.h"

namespace dl4cpp::data {
namespace {

/// A shuffle buffer holds fewer examples than asked for if they would take more than this, or a quarter of memory.
constexpr int64_t kMaxBufferBytes = int64_t{1} << 30;
constexpr int64_t kOriginBytes = 128;
constexpr int64_t kBlocksInBuffer = 512;
constexpr int64_t kMaxBlocks = 1 << 21;

using Words = std::vector<uint64_t>;

size_t bytesOf(const nd::Tensor& array) { return array.size() * nd::sizeOf(array.dtype()); }
size_t wordsOf(const nd::Tensor& array) { return (bytesOf(array) + sizeof(uint64_t) - 1) / sizeof(uint64_t); }

/// One-hot features are mostly zeros. Each 64 words become a mask, and then the words that are not zero.
Words withoutZeros(const Words& words) {
  Words packed;
  packed.reserve(words.size() + words.size() / 64 + 1);
  for (size_t i = 0, mask = 0; i < words.size(); ++i) {
    if (i % 64 == 0) {
      mask = packed.size();
      packed.push_back(0);
    }
    if (words[i] == 0) continue;
    packed[mask] |= uint64_t{1} << i % 64;
    packed.push_back(words[i]);
  }
  return packed;
}

Words withZeros(const Words& packed) {
  Words words;
  for (auto next = packed.begin(); next != packed.end();) {
    const size_t start = words.size();
    words.resize(start + 64);
    for (uint64_t mask = *next++; mask != 0; mask &= mask - 1) words[start + std::countr_zero(mask)] = *next++;
  }
  return words;
}

/// Blocks of one stream in a temporary file. Each has its examples' lines or indexes, and then its arrays.
class BlockFile {
 public:
  explicit BlockFile(const MultiDataSet& batch)
      : example_(batch.get(indexRange(0, 1))), origin_(batch.metadata[0]), offsets_{0} {}

  void append(const MultiDataSet& block) {
    Words words(block.metadata.size());
    for (int64_t i = 0; i < block.metadata.size(); ++i) {
      words[i] = origin_.line > 0 ? block.metadata[i].line : block.metadata[i].index;
    }
    forEachArray(block, [&](const nd::Tensor& array) {
      words.resize(words.size() + wordsOf(array));
      std::memcpy(&words[words.size() - wordsOf(array)], array.contiguous().rawData(), bytesOf(array));
    });
    const Words packed = withoutZeros(words);
    file_.append(std::as_bytes(std::span(packed)));
    if (std::string name = block.metadata[0].file; files_.empty() || name != files_.rbegin()->second) {
      files_.emplace(std::ssize(offsets_) - 1, std::move(name));
    }
    offsets_.push_back(file_.size());
  }

  MultiDataSet read(int64_t block, int64_t examples) const {
    Words packed((offsets_[block + 1] - offsets_[block]) / sizeof(uint64_t));
    file_.read(offsets_[block], std::as_writable_bytes(std::span(packed)));
    const Words words = withZeros(packed);
    const std::vector<int64_t> places(words.begin(), words.begin() + examples);
    const std::string& file = std::prev(files_.upper_bound(block))->second;
    MultiDataSet set = example_;
    set.metadata = origin_.line > 0 ? Metadata::ofLines(file, places) : Metadata::ofIndices(file, examples, places[0]);
    const uint64_t* next = words.data() + examples;
    forEachArray(set, [&](nd::Tensor& array) {
      array = nd::empty(withExamples(array, examples), array.dtype());
      std::memcpy(array.rawData(), next, bytesOf(array));
      next += wordsOf(array);
    });
    return set;
  }

 private:
  MultiDataSet example_;  ///< This has the shapes and dtypes.
  Provenance origin_;
  std::map<int64_t, std::string> files_;  ///< The examples of each file start at this block.
  TemporaryFile file_;
  std::vector<int64_t> offsets_;
};

}  // namespace

int64_t bufferSize(const Stream& stream, const MultiDataSet& batch) {
  int64_t bytesEach = kOriginBytes;
  forEachArray(batch,
               [&](const nd::Tensor& array) { bytesEach += static_cast<int64_t>(bytesOf(array)) / array.dim(0); });
  return std::clamp<int64_t>(std::min(kMaxBufferBytes, memoryLimit() / 4) / bytesEach, 1, stream.shuffleBuffer);
}

std::shared_ptr<const Blocks> blocksOf(std::shared_ptr<const Stream> stream) {
  const Stream::Pass pass = stream->checkedPass();
  MultiDataSet chunk = pass();
  const int64_t length = std::max(bufferSize(*stream, chunk) / kBlocksInBuffer, stream->size / kMaxBlocks + 1);
  const auto blocks = std::make_shared<Blocks>(Blocks{{0}});
  std::vector<int64_t>& starts = blocks->starts;

  if (stream->read) {
    while (starts.back() < stream->size) starts.push_back(std::min(starts.back() + length, stream->size));
    blocks->read = [stream = std::move(stream), &starts](int64_t block) {
      return stream->files.checked([&] { return stream->read(starts[block], starts[block + 1] - starts[block]); });
    };
    return blocks;
  }
  const auto file = std::make_shared<BlockFile>(chunk);
  for (; !chunk.features.empty(); chunk = pass()) {
    for (int64_t first = 0, size = chunk.numExamples(); first < size; first += length) {
      const int64_t stop = std::min(first + length, size);
      file->append(chunk.getRange(first, stop));
      starts.push_back(starts.back() + stop - first);
    }
  }
  blocks->read = [file, &starts](int64_t block) { return file->read(block, starts[block + 1] - starts[block]); };
  return blocks;
}

}  // namespace dl4cpp::data
