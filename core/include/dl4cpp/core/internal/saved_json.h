#pragma once

#include "dl4cpp/core/node.h"

namespace dl4cpp {

/// Parses JSON that this library wrote. Whatever was saved must open again, so the only limit on its size is the
/// machine's memory, beyond which it throws an UnsupportedError.
Node parseSavedJson(std::string_view text, Origin origin = {"<json>"});

}  // namespace dl4cpp
