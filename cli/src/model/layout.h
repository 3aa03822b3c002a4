#pragma once

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/nn/computation_graph.h"

// Images, texts and sequences of rows are read as [examples, size, extent...], whereas a network from Keras has the
// size last. Arrays and flat rows are taken to be laid out for the network already.
namespace dl4cpp::cli {

/// Whether examples are read with the size first, whatever the network takes.
bool givesSizeFirst(const data::Source& source);
bool givesSizeFirst(const data::Preprocessing& preprocessing);

/// The config as it would be if all its inputs had the size first.
nn::GraphConfig withSizeFirst(nn::GraphConfig config);

/// Makes batches that have the size first come as the network takes them.
void layOutFor(const nn::GraphConfig& config, data::Part& part);

/// A batch and the network's outputs for it, all with the size first.
struct Answers {
  data::MultiDataSet batch;
  nd::Tensors outputs;
};

/// `batch` is as the network takes it, and its features go back to how `preprocessing` gave them.
Answers answer(const nn::ComputationGraph& network, const data::Preprocessing& preprocessing, data::MultiDataSet batch);

}  // namespace dl4cpp::cli
