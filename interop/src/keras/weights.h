#pragma once

#include "keras/hdf5.h"
#include "keras/model.h"

// Both give every layer of a supported model its `weights`.
namespace dl4cpp::interop::keras {

/// Reads a whole model in HDF5, where each outermost layer has one list of all the arrays inside it.
void readListedWeights(Layer& model, Hdf5File& file);

/// Reads the `model.weights.h5` of a `.keras` archive, whose groups follow the tree of layers.
void readNestedWeights(Layer& model, Hdf5File& file);

}  // namespace dl4cpp::interop::keras
