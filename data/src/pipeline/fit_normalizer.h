#pragma once

#include "pipeline/feed.h"

namespace dl4cpp::data {

/// The normalizer that `config` asks for, from the training examples. One-hot categories, characters and classes are
/// never scaled.
Normalizer fitNormalizer(const DataConfig& config, Feed& training, const Opening& opening);

}  // namespace dl4cpp::data
