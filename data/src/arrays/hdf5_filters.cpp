#include "arrays/hdf5_filters.h"

#include <hdf5.h>

#include <array>
#include <cstring>
#include <span>
#include <utility>

namespace dl4cpp::data {
namespace {

constexpr H5Z_filter_t kLzf = 32000;
/// Three bytes of LZF copy at most 264.
constexpr size_t kMaxLzfRatio = 88;

/// Returns the size of the unpacked data, or 0 if they are damaged or do not fit. A control byte below 32 starts a run
/// of literals. Any other has a length in its high three bits, and the start of a distance to copy from in the rest.
size_t unpackLzf(std::span<const uint8_t> packed, std::span<uint8_t> out) {
  size_t size = 0;
  for (size_t at = 0; at < packed.size();) {
    const size_t control = packed[at++];
    size_t length = control >> 5;
    if (length == 0) {
      length = control + 1;
      if (length > packed.size() - at || length > out.size() - size) return 0;
      std::memcpy(&out[size], &packed[at], length);
      at += length;
      size += length;
      continue;
    }
    if (packed.size() - at < (length == 7 ? 2U : 1U)) return 0;
    length += (length == 7 ? packed[at++] : 0) + 2;
    const size_t distance = ((control & 31) << 8) + packed[at++] + 1;
    if (distance > size || length > out.size() - size) return 0;
    for (; length > 0; --length, ++size) out[size] = out[size - distance];
  }
  return size;
}

/// h5py's third setting is the size of a chunk.
size_t lzfFilter(unsigned flags, size_t settingCount, const unsigned* settings, size_t bytes, size_t* capacity,
                 void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || settingCount < 3) return 0;
  const size_t wanted = settings[2];
  if (wanted == 0 || wanted > kMaxLzfRatio * bytes) return 0;
  auto* out = static_cast<uint8_t*>(H5allocate_memory(wanted, false));
  if (out == nullptr) return 0;
  const bool whole = unpackLzf({static_cast<const uint8_t*>(*buffer), bytes}, {out, wanted}) == wanted;
  H5free_memory(whole ? std::exchange(*buffer, out) : out);
  if (whole) *capacity = wanted;
  return whole ? wanted : 0;
}

}  // namespace

void requireFilters(int64_t creation, const DataPlace& from) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 32> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    static constexpr H5Z_class2_t kClass{
        .version = H5Z_CLASS_T_VERS, .id = kLzf, .decoder_present = 1, .name = "lzf", .filter = lzfFilter};
    if (filter == kLzf && H5Zregister(&kClass) >= 0) continue;
    throw from.error<UnsupportedError>("it is compressed by filter ", filter,
                                       name[0] != 0 ? str(' ', quote(name.data())) : "",
                                       ", which cannot be read here. Store it with gzip or LZF.");
  }
}

}  // namespace dl4cpp::data
