#pragma once

#include <map>

#include "dl4cpp/data/preprocessing.h"
#include "page/sections.h"

// What a report shows of the examples behind its worst mistakes. A column that the model ignores never appears.
namespace dl4cpp::eval {

/// Returns whether the signature lists the columns that the model reads.
bool namesColumns(const data::Signature& signature);

/// Where a column of a table lies among the features of its input.
struct FeatureColumn {
  const data::Column* column = nullptr;
  size_t input = 0;
  int64_t first = 0;
  int64_t features = 0;    ///< The input has so many.
  int64_t firstIndex = 0;  ///< The indices of its categories start here, if it has any.
};

/// The result points into the signature.
std::vector<FeatureColumn> featureColumns(const data::Signature& signature);

/// Reads the cells of numbers and categories back from one input's rows.
class CellReader {
 public:
  CellReader(const data::Preprocessing& preprocessing, const nd::Tensor& features, size_t input);

  /// Returns nothing for a category, or a number that is marked as missing.
  std::optional<double> number(const FeatureColumn& own, int64_t example) const;
  /// What is missing or unknown is `?`.
  std::string text(const FeatureColumn& own, int64_t example) const;

 private:
  std::span<const double> valuesOf(const FeatureColumn& own, int64_t example) const;

  std::vector<double> values_;
  std::vector<double> offsets_;
};

inline constexpr int64_t kThumbnailSide = 160;

bool holdsImages(const nd::Tensor& features);
/// Returns a view of every so many pixels of [channels, height, width], with at most `side` each way.
nd::Tensor shrunk(const nd::Tensor& image, int64_t side = kThumbnailSide);
/// Returns bytes. Values that are not plainly bytes, such as 0 to 1 or 0 to 16, are stretched to be seen.
nd::Tensor thumbnailOf(const nd::Tensor& image, int64_t side = kThumbnailSide);
/// Returns the thumbnail of an example's first image, or an absent tensor.
nd::Tensor pictureOf(const data::Preprocessing& preprocessing, const data::MultiDataSet& batch, int64_t example,
                     int64_t side = kThumbnailSide);

/// Returns text such as `island: Dream, mass: 3800` for one example of a batch with channels first. Of a sequence it
/// describes `step`, or the last step if that is -1.
std::string describeRow(const data::Preprocessing& preprocessing, const data::MultiDataSet& batch, int64_t example,
                        int64_t step);

/// Returns the source lines of the mistakes, for data whose lines the model read whole. Each file is read once.
Quotes sourceLines(const std::vector<ShownMistake>& shown, const data::Signature& signature);

}  // namespace dl4cpp::eval
