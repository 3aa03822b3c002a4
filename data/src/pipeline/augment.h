#pragma once

#include "dl4cpp/data/signature.h"

// The draws for an example depend only on the seed, the epoch and its position in the epoch.
namespace dl4cpp::data {

struct BatchPosition {
  uint64_t seed;
  int64_t epoch;
  int64_t first;  ///< The batch starts at this example of the epoch.
};

/// Throws unless the signature's examples can be changed so. `channelsFirst` is that of the LoadedSource.
void requireAugmentable(const Augment& augment, const Signature& signature, bool channelsFirst);

/// Changes each image of a raw batch in all ways but mixup. Labels that are images of the same size move with it.
void augmentImages(MultiDataSet& batch, const Augment& augment, const BatchPosition& position);

/// Blends each example of a batch that is ready for the model with the one at the other end.
void mixUp(MultiDataSet& batch, double alpha, const BatchPosition& position);

}  // namespace dl4cpp::data
