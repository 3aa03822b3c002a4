#pragma once

#include <string_view>
#include <utility>
#include <vector>

// Mappers run only once shapes are known, so these tables say beforehand which attributes they account for. A node with
// any other is refused as the file is read.
namespace dl4cpp::interop::tensorflow {

/// This names the Python function that replaces a node's gradient.
inline constexpr std::string_view kCustomGradient = "_gradient_op_type";

/// Returns whether the importer obeys this attribute of the op.
bool isRead(std::string_view op, std::string_view attribute);

/// Returns whether no value of this attribute changes what the op gives.
bool isHarmless(std::string_view op, std::string_view attribute);

/// Returns each op with each attribute that is read for it in particular.
std::vector<std::pair<std::string_view, std::string_view>> readAttributes();

}  // namespace dl4cpp::interop::tensorflow
