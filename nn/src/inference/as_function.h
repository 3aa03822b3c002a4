#pragma once

#include "network/forward.h"

namespace dl4cpp::nn {

/// Runs the layers as in inference, on these parameters. Any of the tensors may be symbolic.
nd::Tensors applyLayers(const Topology& topology, const nd::Tensors& parameters, const nd::Tensors& inputs,
                        const nd::Tensors& masks = {});

}  // namespace dl4cpp::nn
