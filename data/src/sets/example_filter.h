#pragma once

#include "dl4cpp/data/signature.h"
#include "sets/split.h"

namespace dl4cpp::data {

/// Returns a filter of the examples that are `chosen`.
ExampleFilter filterOf(const ExampleKeys& keys, const std::vector<bool>& chosen, bool byPosition);

/// Returns for each example whether one of the filters holds it. None that was put in is missed. A filter that matches
/// no more examples than it would by chance counts as matching none.
std::vector<bool> findIn(std::span<const ExampleFilter> filters, const ExampleKeys& keys);

}  // namespace dl4cpp::data
