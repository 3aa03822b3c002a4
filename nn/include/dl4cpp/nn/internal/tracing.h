#pragma once

#include "dl4cpp/nd/function.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {

/// Applies the network as in inference, within the body of a Function. Its parameters become state.
nd::Tensors traceOutputs(const ComputationGraph& network, nd::Tracer& tracer, const nd::Tensors& inputs,
                         const nd::Tensors& masks);

/// Turns outputs, which may be symbolic, into what `ComputationGraph::expectedLabels` gives.
nd::Tensors expectedLabelsOf(const ComputationGraph& network, nd::Tensors outputs);

/// If all that training changes depends on the inputs only through one frozen layer, whose output is no sequence, this
/// returns the function from features and their masks to that output. A batch may then have it as one more array of
/// features, and the frozen layers are not run.
std::function<nd::Tensor(const data::MultiDataSet&)> frozenFeaturesOf(const ComputationGraph& network);

}  // namespace dl4cpp::nn
