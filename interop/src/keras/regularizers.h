#pragma once

#include "dl4cpp/nn/settings.h"
#include "keras/config.h"

// Both return nothing for an object that dl4cpp cannot follow in full.
namespace dl4cpp::interop::keras {

/// This says how a parameter is laid out, given the array that Keras stores.
struct ParameterLayout {
  nd::Axes order;   ///< This tells which of Keras's axes each one is. It is empty if they do not correspond.
  nd::Shape shape;  ///< If this is given, `order` speaks of the parameter reshaped to it.
};

/// The result names no parameters.
std::optional<nn::Penalty> penaltyOf(const Node& regularizer);
std::optional<nn::Constraint> constraintOf(const Node& constraint, const ParameterLayout& layout);

}  // namespace dl4cpp::interop::keras
