#pragma once

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/nn/computation_graph.h"

// What a network's config tells about its data, and what the data tell about the network.
namespace dl4cpp::cli {

/// What the config already says of its inputs and labels.
data::ModelHints hintsOf(const nn::GraphConfig& config);

/// Whether the inputs or an output's size were left for the data to tell.
bool needsData(const nn::GraphConfig& config);
/// `config` with those filled in.
nn::GraphConfig sizedFor(const nn::GraphConfig& config, const data::Preprocessing& data);

bool hasLayer(const nn::GraphConfig& config, std::string_view type);

/// The network's own, or one that passes numbers by position.
data::Preprocessing preprocessingOf(const nn::ComputationGraph& network);

/// Whether both are there and agree, apart from how two processors may round the same statistics.
bool learntAlike(const std::optional<data::Preprocessing>& first, const std::optional<data::Preprocessing>& second);

/// Seeded noise that suits the network's inputs and losses. No input's shape may be open.
std::vector<data::MultiDataSet> randomBatches(const nn::GraphConfig& config, int64_t batchSize, int64_t count);

}  // namespace dl4cpp::cli
