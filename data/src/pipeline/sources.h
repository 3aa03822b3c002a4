#pragma once

#include "pipeline/feed.h"

namespace dl4cpp::data {

/// Opens any source but a split.
Opened openSource(const Source& source, Opening& opening);

/// All the examples of a source that is not the training one.
std::unique_ptr<Feed> openWhole(const Source& source, Opening& opening);

/// The file or folder, for messages.
std::string nameOf(const Source& source);

}  // namespace dl4cpp::data
