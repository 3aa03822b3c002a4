#pragma once

#include <stop_token>

#include "train/run.h"

namespace dl4cpp::run {

/// If the network has a frozen body and each epoch has the same examples, this runs the body on them once. It returns
/// training and validation batches that carry the body's features, and that must not outlive `data`.
std::optional<data::Splits> withFrozenFeatures(const Run& run, const data::Splits& data, const Config& config,
                                               Observer& observer, const std::stop_token& stop);

}  // namespace dl4cpp::run
