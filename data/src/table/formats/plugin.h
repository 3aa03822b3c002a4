#pragma once

#include <string>

namespace dl4cpp::data {

/// The library for Parquet is large, so it lies behind a plug-in that only such a file loads. That exports this as
/// `dl4cppPlugin`. It writes the table in `path` to the file `csv`, or else says why not in `error`.
using ConvertTable = void(const char* path, const char* csv, std::string& error);

}  // namespace dl4cpp::data
