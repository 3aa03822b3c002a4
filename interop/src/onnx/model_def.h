#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "dl4cpp/nd/attributes.h"

// This is an ONNX model as plain data, so that only the files that read and write it see protobuf and ONNX's library.
namespace dl4cpp::interop::onnx {

using Names = std::vector<std::string>;

/// Protobuf reads and writes no more.
inline constexpr size_t kMaxFileBytes = (size_t{1} << 31) - 1;

/// Under this key of its metadata, an exported model has its signature as JSON.
inline constexpr const char* kSignatureKey = "dl4cpp.signature";

/// An input or an output of a graph.
struct ValueDef {
  std::string name;
  std::optional<nd::DataType> dtype;  ///< It is unset for a value that is no tensor, or whose dtype dl4cpp lacks.
  std::optional<nd::Shape> shape;     ///< A free size is -1.
  Names axisNames;                    ///< These name the free sizes, in order, in a file that is written.
};

struct Body;
struct GraphDef;

/// An initializer is a node too: a "Constant" with the attribute "value".
struct NodeDef {
  std::string op;
  Names inputs;  ///< An optional one that is left out has no name. The same goes for outputs.
  Names outputs;
  /// Those that the file leaves out have their defaults. A list of floats or of strings is a tensor.
  nd::Attributes attributes;
  std::vector<Body> bodies;
  std::string unsupported;  ///< This says what it needs and dl4cpp lacks.

  /// Returns the name of its first output, by which errors know it.
  std::string name() const;
  const GraphDef& body(std::string_view attribute) const;
};

struct GraphDef {
  std::vector<ValueDef> inputs;
  std::vector<ValueDef> outputs;
  std::vector<NodeDef> nodes;  ///< Each comes after those that it reads.
};

struct Body {
  std::string attribute;
  GraphDef graph;
};

struct ModelDef {
  GraphDef graph;
  int64_t opset = 0;
  std::map<std::string, std::string> metadata;
};

/// Drops the nodes that no output needs, and returns the names of all that the others read.
std::set<std::string> prune(GraphDef& graph);

/// These translate the numbers of `TensorProto.DataType`.
std::optional<nd::DataType> findDataType(int64_t number);
int64_t numberOf(nd::DataType dtype);

/// Reads a model whose external data, if any, lie in `folder`. Functions, and ops that have no mapper but are defined
/// by a function, are inlined.
ModelDef parseModel(std::string_view bytes, const std::filesystem::path& folder);
std::string serialize(const ModelDef& model);

}  // namespace dl4cpp::interop::onnx
