#pragma once

#include "dl4cpp/data/signature.h"

// Model files of version 1 store their preprocessing in a form of their own.
namespace dl4cpp::data {

bool isVersion1(const Node& preprocessing);

/// Returns the signature that training on the same data gives today, for a model with channels first.
Signature fromVersion1(const Node& preprocessing);

}  // namespace dl4cpp::data
