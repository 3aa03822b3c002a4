#pragma once

#include "dl4cpp/data/signature.h"

// Images, text and sequences of rows are read with channels first, and then given the model's layout. Arrays and flat
// rows are read as the model takes them, unless their source says `channels_last`.
namespace dl4cpp::data {

/// Returns whether the signature was fitted on data that are read with channels first.
bool trainedChannelsFirst(const Signature& signature);

/// Returns the shape of an example with channels first, given its shape in `layout`.
nd::Shape toChannelsFirst(nd::Shape shape, std::optional<Layout> layout);
nd::Shape fromChannelsFirst(nd::Shape shape, std::optional<Layout> layout);

/// Returns the shape that examples of `actual` shape are given to suit `wanted`. It is `actual` unless a reshape is
/// sure to mean the same: from or to flat rows, or with axes of size 1 added or dropped.
nd::Shape adaptShape(const nd::Shape& actual, const nd::Shape& wanted);

}  // namespace dl4cpp::data
