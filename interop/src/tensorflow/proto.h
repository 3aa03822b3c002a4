#pragma once

#include "dl4cpp_graph_def.pb.h"
#include "tensorflow/graph_def.h"

// These are shared by the few files that see protobuf.
namespace dl4cpp::interop::tensorflow {

/// Fills in a message, which has to be on an arena, within a limit of memory. Returns false for bytes that are damaged,
/// and throws for text that is, at its place in `file`.
bool parseProto(std::string_view bytes, bool isText, google::protobuf::Message& message,
                const std::filesystem::path& file);

std::optional<nd::DataType> findDataType(int type);
nd::Shape shapeOf(const proto::TensorShapeProto& shape);
GraphDef convertGraph(const proto::GraphDef& graph);

}  // namespace dl4cpp::interop::tensorflow
