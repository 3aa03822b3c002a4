#pragma once

#include "signature/compiled.h"

// These steps lead from a reader's raw batch to a model's. `channelsFirst` is that of the LoadedSource.
namespace dl4cpp::data {

/// Gives each features array the shape that the signature has for it.
void reshapeFeatures(MultiDataSet& batch, const CompiledSignature& compiled, bool channelsFirst);

/// Scales, turns class numbers into one-hot rows, casts everything to `dtype`, and gives it the model's layouts.
void encodeForModel(MultiDataSet& batch, const CompiledSignature& compiled, bool channelsFirst, nd::DataType dtype);

/// Gives a model's batch channels first again, as views.
void restoreChannelsFirst(MultiDataSet& batch, const CompiledSignature& compiled);

/// Returns a view of `x` that has the scaling's features on axis 1, as they were before the input was reshaped.
nd::Tensor asScaled(const nd::Tensor& x, const Scaling& scaling);

/// Returns whether the scaling of a channels-last input goes along its channels. It does not if it was fitted on arrays
/// that were read as they are, since statistics are always taken along axis 1.
bool scalesChannels(const CompiledSignature& compiled, size_t index);

}  // namespace dl4cpp::data
