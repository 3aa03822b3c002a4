#pragma once

#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

/// Evaluates and assesses the model on all of `examples`, which may be absent.
eval::Report reportOn(const Model& model, const data::Preprocessing& preprocessing, const data::Part& examples,
                      eval::Assessor::Training training = {});

/// Returns a part of a config's data in order, with the examples of all ranks. An absent part stays so.
data::Part wholeOf(const data::Part& part, const TrainConfig& config);

/// Returns the config with the batch size that suits `outputsOf`.
TrainConfig forScoring(TrainConfig config, const data::Splits& data);

/// Returns the outputs of a network as its signature takes them. A batch of texts is cut into parts by length.
nd::Tensors outputsOf(const nn::ComputationGraph& network, const data::Signature& signature,
                      const data::MultiDataSet& batch);

/// Counts the answers of a network's first output. The network must have its preprocessing.
eval::EvaluationSuite suiteOn(const nn::ComputationGraph& network, const data::Part& examples);

/// Tells whether an output is an embedding. The network is then scored but not evaluated, and answers with numbers.
bool embeds(const nn::ComputationGraph& network);

}  // namespace dl4cpp::run
