#include "metrics/batch.h"

#include <algorithm>

namespace dl4cpp::eval {
namespace {

nd::Tensor columnsLast(const nd::Tensor& tensor) {
  return tensor.moveAxis(1, -1).contiguous().castTo(nd::DataType::Float64);
}

/// Gives labels or a mask without a column axis one of size 1.
nd::Tensor withColumnAxis(const nd::Tensor& tensor, int64_t rank) {
  return tensor.rank() == rank - 1 ? tensor.expandDims(1) : tensor;
}

nd::Tensor spreadMask(const nd::Tensor& given, const nd::Shape& shape) {
  nd::Tensor mask = withColumnAxis(given, std::ssize(shape));
  if (mask.rank() > 0 && mask.size() == mask.dim(0)) {
    nd::Shape perExample(shape.size(), 1);
    perExample[0] = mask.dim(0);
    mask = mask.reshape(perExample);
  }
  const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 1; };
  if (!std::ranges::equal(mask.shape(), shape, fits) || mask.dim(0) != shape[0]) {
    throw InputError(str("evaluation: a mask of shape ", given.shape(), " does not fit predictions of shape ", shape,
                         ". Give it a value for each example, each step or each prediction."));
  }
  return mask.broadcastTo(shape);
}

}  // namespace

Batch::Batch(const nd::Tensor& labels, nd::Tensor predictions, const nd::Tensor& mask, const data::Metadata& metadata)
    : metadata_(metadata.empty() ? nullptr : &metadata) {
  if (!labels.defined()) throw InputError("evaluation: the batch has no labels");
  if (!predictions.defined()) throw InputError("evaluation: the batch has no predictions");
  if (predictions.rank() == 1) predictions = predictions.expandDims(1);
  const nd::Shape& shape = predictions.shape();
  if (shape.empty() || shape[1] == 0) {
    throw InputError(str("evaluation: predictions must be [examples, columns, ...], but have shape ", shape));
  }

  const nd::Tensor alignedLabels = withColumnAxis(labels, predictions.rank());
  nd::Shape numbersShape = shape;
  numbersShape[1] = 1;
  if (alignedLabels.shape() != shape && alignedLabels.shape() != numbersShape) {
    throw InputError(str("evaluation: labels of shape ", labels.shape(), " do not fit predictions of shape ", shape));
  }
  if (metadata_ && metadata.size() != shape[0]) {
    throw InputError(str("evaluation: the batch has ", shape[0], " examples, but metadata for ", metadata.size()));
  }

  columns_ = shape[1];
  labelColumns_ = alignedLabels.dim(1);
  sequence_ = shape.size() > 2;
  steps_ = nd::elementCount({shape.begin() + 2, shape.end()});
  mask_ = mask.defined() ? columnsLast(spreadMask(mask, shape)) : nd::ones({columns_}, nd::DataType::Float64);
  labels_ = columnsLast(alignedLabels);
  predictions_ = columnsLast(predictions);
}

std::vector<Row> Batch::rows() const {
  const auto labels = labels_.span<const double>();
  const auto predictions = predictions_.span<const double>();
  const auto mask = mask_.span<const double>();
  std::vector<Row> rows;
  for (int64_t i = 0; i < std::ssize(predictions) / columns_; ++i) {
    const Row row{.labels = labels.subspan(i * labelColumns_, labelColumns_),
                  .predictions = predictions.subspan(i * columns_, columns_),
                  .mask = mask.subspan(i * columns_ % std::ssize(mask), columns_),
                  .metadata = metadata_,
                  .example = i / steps_,
                  .step = sequence_ ? i % steps_ : -1};
    if (std::ranges::any_of(row.mask, [](double shown) { return shown != 0; })) rows.push_back(row);
  }
  return rows;
}

}  // namespace dl4cpp::eval
