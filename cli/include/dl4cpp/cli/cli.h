#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace dl4cpp::cli {

/// The `dl4cpp` command, given the arguments after its name. A program that registers layers of its own can call this
/// to train them from YAML. Results go to `out`, progress and errors to `err`.
/// Returns 0 for success, 2 for bad or unsupported input, and 1 for anything else.
int main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);

}  // namespace dl4cpp::cli
