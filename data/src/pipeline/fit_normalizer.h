#pragma once

#include "pipeline/subset.h"

namespace dl4cpp::data {

/// Returns the normalizer that `config` asks for, from the training examples. One-hot categories, characters and
/// classes are never scaled. The shapes in `signature` are those of the examples as they are read.
Normalizer fitNormalizer(const DataConfig& config, Subset& training, const Signature& signature,
                         const ModelHints& model);

}  // namespace dl4cpp::data
