#pragma once

#include <string_view>

namespace dl4cpp {

/// Whether libraries that are loaded later see a plug-in's symbols.
enum class PluginScope : bool { Local, Global };

/// Loads `libdl4cpp_NAME.so` for good, from the folder `dl4cpp` beside this library, and returns the address of its
/// `dl4cppPlugin`. If it cannot, it throws an UnsupportedError that ends with the `remedy`.
void* loadPlugin(std::string_view name, std::string_view remedy, PluginScope scope = PluginScope::Local);

}  // namespace dl4cpp
