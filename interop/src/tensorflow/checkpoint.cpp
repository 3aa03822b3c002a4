#include "tensorflow/checkpoint.h"

#include <cstring>

#include "dl4cpp/core/internal/crc32c.h"
#include "dl4cpp/nd/op.h"
#include "tensorflow/proto.h"

namespace dl4cpp::interop::tensorflow {
namespace {

using nd::require;

/// Walks through some bytes of the index.
class IndexReader {
 public:
  explicit IndexReader(std::string_view bytes) : rest_(bytes) {}

  bool isDone() const { return rest_.empty(); }

  std::string_view take(uint64_t count) {
    require(count <= rest_.size(), "variables.index is cut short or damaged");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint32_t fixed32() {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

 private:
  std::string_view rest_;
};

/// Calls `visit(key, value)` for the entries of the block whose offset and size come next in `handle`.
template <class Visit>
void forEachInBlock(std::string_view table, IndexReader& handle, Visit visit) {
  constexpr size_t kMaxKeyBytes = 1 << 12;
  IndexReader file(table);
  file.take(handle.varint());
  // A byte for the compression and a checksum follow the block, which ends with a count of 4-byte offsets before it.
  const uint64_t size = handle.varint();
  require(size >= 4 && size < table.size(), "variables.index is damaged");
  const std::string_view checked = file.take(size + 1);
  require(file.fixed32() == maskedCrc32c(checked), "variables.index does not match its checksum");
  if (checked.back() != 0) throw UnsupportedError("variables.index is compressed");
  const uint64_t offsets = IndexReader(checked.substr(size - 4)).fixed32();

  std::string key;
  for (IndexReader entries(IndexReader(checked).take(size - 4 * (offsets + 1))); !entries.isDone();) {
    const uint64_t shared = entries.varint();
    const uint64_t own = entries.varint();
    const uint64_t length = entries.varint();
    key = str(key.substr(0, shared), entries.take(own));
    require(key.size() <= kMaxKeyBytes, "a variable's name is past the limit of ", kMaxKeyBytes, " bytes");
    visit(key, entries.take(length));
  }
}

}  // namespace

Checkpoint::Checkpoint(ReadFile read, std::string prefix) : read_(std::move(read)), prefix_(std::move(prefix)) {
  constexpr size_t kFooterBytes = 48;
  constexpr size_t kMaxEntries = 200'000;
  const std::string table = read_(prefix_ + ".index");
  require(table.size() >= kFooterBytes && table.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb"),
          "variables.index is cut short or damaged");
  IndexReader footer(std::string_view(table).substr(table.size() - kFooterBytes));
  footer.varint();  // The first handle is that of a block which TensorFlow leaves empty.
  footer.varint();
  uint64_t visited = 0;
  forEachInBlock(table, footer, [&](const std::string& /*last*/, std::string_view place) {
    IndexReader handle(place);
    IndexReader sizes = handle;
    sizes.varint();
    require((visited += sizes.varint()) <= table.size(), "variables.index is damaged");
    forEachInBlock(table, handle, [&](const std::string& key, std::string_view value) {
      require(entries_.size() < kMaxEntries, "it is past the limit of ", kMaxEntries, " variables");
      entries_[key] = value;
    });
  });
  proto::BundleHeaderProto header;
  require(header.ParseFromString(entries_[""]), "variables.index is damaged");
  if (header.endianness() != 0) throw UnsupportedError("its variables are big-endian");
  shardCount_ = header.num_shards();
}

nd::Tensor Checkpoint::at(const std::string& key) {
  proto::BundleEntryProto entry;
  require(entries_.contains(key) && entry.ParseFromString(entries_[key]), "variables.index lacks ", quote(key));
  const std::optional<nd::DataType> dtype = findDataType(entry.dtype());
  if (entry.slices_size() > 0) {
    throw UnsupportedError(
        str("the variable ", quote(key), " is saved in slices. Save the model without a sharding callback"));
  }
  if (!dtype || dtype == nd::DataType::String)
    throw UnsupportedError(str("the variable ", quote(key), " is not of real numbers"));
  require(entry.shard_id() >= 0 && entry.shard_id() < shardCount_, "variables.index is damaged");
  const auto padded = [](int32_t number) { return str(100'000 + int64_t{number}).substr(1); };
  const std::string file = str(prefix_, ".data-", padded(entry.shard_id()), "-of-", padded(shardCount_));
  if (!shards_.contains(entry.shard_id())) shards_[entry.shard_id()] = read_(file);
  const std::string_view shard = shards_[entry.shard_id()];

  const nd::Shape shape = shapeOf(entry.shape());
  const std::string_view bytes = shard.substr(std::min<uint64_t>(entry.offset(), shard.size()), entry.size());
  require(std::ssize(bytes) == entry.size() && maskedCrc32c(bytes) == entry.crc32c(), file,
          " is cut short or damaged, in ", quote(key));
  require(entry.size() % nd::sizeOf(*dtype) == 0 && entry.size() / nd::sizeOf(*dtype) == nd::elementCount(shape),
          quote(key), " has ", entry.size(), " bytes for ", nd::Spec{*dtype, shape});
  const nd::Tensor values = nd::empty(shape, dtype == nd::DataType::Bool ? nd::DataType::UInt8 : *dtype);
  if (!bytes.empty()) std::memcpy(values.rawData(), bytes.data(), bytes.size());
  return values.castTo(*dtype);
}

}  // namespace dl4cpp::interop::tensorflow
