#pragma once

#include <filesystem>
#include <map>

#include "dl4cpp/nd/attributes.h"

// This is a GraphDef as plain data, so that few files see protobuf.
namespace dl4cpp::interop::tensorflow {

/// Protobuf reads no more, and TensorFlow writes no more.
inline constexpr size_t kMaxFileBytes = (size_t{1} << 31) - 1;

struct NodeDef {
  std::string name;
  std::string op;
  /// They are as written: `node`, `node:1`, `^node` or, in a function, `node:output:1`.
  std::vector<std::string> inputs;

  /// A shape is a list of integers, and is left out if its rank is unknown. A list of floats is a tensor, and of a list
  /// of types only the length is kept.
  nd::Attributes attributes;
  std::map<std::string, std::vector<std::string>> functions;  ///< These attributes name functions.

  std::string unsupported;  ///< This says what it needs and dl4cpp lacks, other than its op.
  /// Its tensors take this much, once short lists of values are repeated to fill their shapes.
  int64_t constantBytes = 0;
};

struct FunctionDef {
  std::vector<std::string> arguments;
  std::vector<NodeDef> nodes;
  std::vector<std::string> resultNames;
  /// They are written like a node's inputs. Control inputs follow the named results.
  std::vector<std::string> results;
};

struct GraphDef {
  FunctionDef main;
  std::map<std::string, FunctionDef> library;
};

enum class Encoding : uint8_t { Unknown, Binary, Text, SavedModel };

/// `encodingOf` needs no more of a file than this.
inline constexpr size_t kStartBytes = size_t{1} << 14;

Encoding encodingOf(std::string_view start);

/// `file` is the place of a syntax error.
GraphDef parseGraphDef(std::string_view bytes, const std::filesystem::path& file);

}  // namespace dl4cpp::interop::tensorflow
