#pragma once

#include <array>

#include "network/network.h"

namespace dl4cpp::nn {

/// The functions that leave a network as it is, and the state that `rnnTimeStep` carries from call to call.
struct Inference {
  /// Each takes the arguments of an `ArgumentLayout`, and is compiled when it is first called. Where there are two,
  /// the second is in training mode, and takes a key too.
  struct Functions {
    explicit Functions(const Network& net);

    nd::Function output;
    nd::Function timeStep;  ///< This gives the outputs, then the state.
    std::array<nd::Function, 2> activations;
    std::array<nd::Function, 2> score;
    nd::Function lossSum;  ///< This gives the sum, then under truncated BPTT the state.
    nd::Function outputsAndLossSum;
    nd::Function penalty;         ///< This takes no argument.
    nd::Function scoreExamples;   ///< This gives the scores without the penalty, and with it.
    nd::Function errorGradients;  ///< This also takes an error for each input and layer.
    nd::Function lossGradients;
  };

  explicit Inference(const Network& net) : functions(net), rnnState(net.topology.states.size()) {}

  Functions functions;
  nd::Tensors rnnState;
};

}  // namespace dl4cpp::nn
