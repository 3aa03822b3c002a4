#include "table/encode/image_input.h"

#include <cmath>

#include "dl4cpp/nd/ops/index.h"
#include "io/memory.h"

namespace dl4cpp::data {

std::vector<std::filesystem::path> imagesIn(const Table& table, size_t slot) {
  std::vector<std::filesystem::path> files;
  const Dictionary& dictionary = table.dictionaries[slot];
  for (const std::string& text : dictionary.texts()) {
    const DataPlace place = table.place(dictionary.firstRow(std::ssize(files)), slot);
    std::error_code ignored;
    if (is_regular_file(files.emplace_back(place.place.file.parent_path() / text), ignored)) continue;
    throw place.error("there is no image ", files.back(), ". A relative path starts at the table's folder.");
  }
  return files;
}

nd::Shape imageShapeOf(const InputSignature& input) {
  const ImageSignature& image = input.image;
  if (image.channels && image.height && image.width) return {*image.channels, *image.height, *image.width};
  throw InputError({.name = "inputs.image"},
                   "a column of images needs `height`, `width` and `channels` under `image`.");
}

ImageInput::ImageInput(const Table& table, size_t input, const ReadContext& context)
    : table_(table),
      slot_(table.slots->inputs[input]),
      images_(imagesIn(table, slot_)),
      encoder_(imageShapeOf(context.compiled->input(input)), context.compiled, input) {
  const double bytes = static_cast<double>(images_.size()) * static_cast<double>(encoder_.bytesEach());
  // A prediction reads each image once anyway.
  if (context.hasLabels() && !exceedsMemory(bytes)) decoded_ = encoder_.encode(images_, indexRange(0, images_.size()));
}

nd::Tensor ImageInput::encode(std::span<const int64_t> rows) const {
  std::vector<int64_t> places;
  std::vector<int64_t> codes;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const double code = table_.row(rows[i])[slot_];
    if (std::isnan(code)) continue;
    places.push_back(i);
    codes.push_back(static_cast<int64_t>(code));
  }
  nd::Tensor present = isSlow() ? encoder_.encode(images_, codes) : nd::gather(decoded_, nd::array(codes));
  if (codes.size() == rows.size()) return present;
  nd::Shape shape = present.shape();
  shape[0] = std::ssize(rows);
  return nd::scatter(nd::zeros(shape, present.dtype()), nd::array(places), present);
}

}  // namespace dl4cpp::data
