#pragma once

#include <vector>

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/nn/computation_graph.h"

// These functions tell what a network's config implies about its data, and what the data imply about the network.
namespace dl4cpp::nn {

/// Gives the input shapes, layouts, output sizes and label forms that the config states, for `data::open` to follow.
data::ModelHints modelHints(const GraphConfig& config);

/// Tells whether the config leaves out its inputs or the size of an output, which the data must then supply.
bool needsData(const GraphConfig& config);

/// Gives `config.named()` with the inputs, output sizes and vocabulary sizes that it leaves out taken from the data.
[[nodiscard]] GraphConfig sizedFor(const GraphConfig& config, const data::Preprocessing& preprocessing);

/// Gives the dtype in which to read the data: the narrowest that loses nothing of what the network computes in, and
/// holds every index that it looks up.
nd::DataType batchType(const GraphConfig& config);

/// Throws an InputError if an output's activation or loss cannot reach one of the amounts in `batches`.
void requireLabelsInRange(const ComputationGraph& net, const IteratorRef& batches);

/// Gives the size of the smallest batch that every layer can learn from.
int64_t minimumBatch(const GraphConfig& config);

/// Gives `count` batches of seeded random features and labels that the network can train on. Every size of every
/// input must be known. Throws an InputError if the batches cannot fit in memory.
[[nodiscard]] std::vector<data::MultiDataSet> randomBatches(const GraphConfig& config, int64_t batchSize,
                                                            int64_t count);

}  // namespace dl4cpp::nn
