#pragma once

#include "pipeline/schema.h"

// From a reader's raw batch to a network's.
namespace dl4cpp::data {

/// Gives each features array the shape that the schema has for it.
void reshapeFeatures(MultiDataSet& batch, const Schema& schema);

/// Flips and shifts each image by draws that depend only on the seed, the epoch and its position in the epoch.
void augmentImages(MultiDataSet& batch, const Augment& augment, uint64_t seed, int64_t epoch, int64_t firstPosition);

/// Scales, turns class numbers into one-hot rows, and casts everything to `dtype`.
void encodeForNetwork(MultiDataSet& batch, const Schema& schema, nd::DataType dtype);

/// A view of `x` that has the scaling's features on axis 1, as they were before the input was reshaped.
nd::Tensor asScaled(const nd::Tensor& x, const Scaling& scaling);

}  // namespace dl4cpp::data
