#pragma once

#include "network/topology.h"
#include "optimizer/variables.h"

namespace dl4cpp::nn {

struct ForwardMode {
  /// Tells whether a training step in this mode is concerned with the parameter.
  bool reaches(const Slot& slot) const {
    return pretrained != nullptr ? slot.vertex == pretrained->vertex : !slot.parameter.pretrainOnly;
  }

  bool training = false;
  bool scoring = false;  ///< Labels must be there, and give losses.
  bool carriesState = false;
  bool sparse = false;    ///< Of a sparse parameter, layers get only the rows that they look up.
  bool takesKey = false;  ///< The key of the random draws is one more argument, after those of the layout.
  bool separatesLayers =
      false;  ///< A layer that only passes its input on still has a value, and a gradient, of its own.
  nd::Random* random = nullptr;       ///< Layers draw from this, in place of the key.
  const Stage* pretrained = nullptr;  ///< The pass trains only this stage, stops there and takes its own loss.
};

/// What one pass through the network gave, all in the compute dtype.
struct Forward {
  int64_t examples = 0;
  std::vector<Signal> values;  ///< These are numbered as in Topology.
  nd::Tensors losses;
  nd::Tensors statistics;  ///< Each slot has its next value here, or an absent tensor.
  nd::Tensors states;
  nd::Tensors rowNumbers;  ///< Each slot of which only some rows were read has their numbers here.
  nd::Tensors rows;        ///< It has those rows here.
};

/// Traces the layers on the arguments of an `ArgumentLayout`. `key` is the storage of (seed, iteration), which is read
/// only if a layer draws.
Forward runForward(const Topology& topology, const nd::Tensors& parameters, const nd::Tensor& key, Variables& variables,
                   const nd::Tensors& arguments, const ForwardMode& mode);

/// Gives the outputs of a pass, as callers have them.
nd::Tensors outputsOf(const Topology& topology, const Forward& forward);

}  // namespace dl4cpp::nn
