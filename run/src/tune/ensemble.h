#pragma once

#include "dl4cpp/eval/metric.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::run {

/// Returns whether the mean of several such networks' outputs means what one's does. That of mixtures' parameters does
/// not.
bool canAverage(const nn::ComputationGraph& network);

/// Returns how many of the `members` to average, going from the first. That is the most that do about as well on
/// `validation` as any number does, since the first few owe some of their lead to luck.
size_t ensembleSize(const std::vector<nn::ComputationGraph>& members, const data::Part& validation,
                    eval::Metric metric);

/// Returns one network whose outputs are the means of the members', which must have one preprocessing.
nn::ComputationGraph averageOf(std::vector<nn::ComputationGraph> members);

}  // namespace dl4cpp::run
