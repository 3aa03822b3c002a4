#pragma once

#include "images/image_encoder.h"
#include "table/read/table.h"

namespace dl4cpp::data {

/// Returns the image that each text in a slot's dictionary names. Throws if one is not there.
std::vector<std::filesystem::path> imagesIn(const Table& table, size_t slot);

/// Gives the rows of a Table as the images that one input's column names. They are decoded once if they fit in memory.
class ImageInput {
 public:
  /// The table must outlive this.
  ImageInput(const Table& table, size_t input, const ReadContext& context);

  bool isSlow() const { return !decoded_.defined(); }
  /// Returns [rows, channels, height, width]. A row without an image is black.
  nd::Tensor encode(std::span<const int64_t> rows) const;

 private:
  const Table& table_;
  size_t slot_;
  ImageList images_;
  ImageEncoder encoder_;
  nd::Tensor decoded_;
};

/// Returns the [channels, height, width] of an input that is a column of images.
nd::Shape imageShapeOf(const InputSignature& input);

}  // namespace dl4cpp::data
