#pragma once

#include "dl4cpp/data/preprocessing.h"

namespace dl4cpp::run {

/// Fits a logistic or ridge regression to a sample of the `training` examples, as `Assessor::Training::linear` takes
/// it. The result is empty where there is none, as for labels at each step or pixel.
std::function<nd::Tensor(const data::MultiDataSet&)> linearBaseline(const data::Preprocessing& preprocessing,
                                                                    const data::ModelHints& hints,
                                                                    const data::Part& training);

/// Returns shuffled batches of at most so many examples and values in all, but at least one.
std::vector<data::MultiDataSet> sampleOf(const data::Part& part, int64_t batchSize, int64_t examples, int64_t cells);

}  // namespace dl4cpp::run
