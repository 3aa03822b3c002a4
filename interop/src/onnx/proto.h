#pragma once

#include <onnx/onnx_pb.h>

#include "onnx/model_def.h"

namespace dl4cpp::interop::onnx {

namespace proto = ::ONNX_NAMESPACE;

/// Returns a name such as `dtype FLOAT8E4M3FN`, for an error.
std::string describeDataType(int64_t number);

/// Reads a tensor, which may lie in a file inside `folder`. Throws an UnsupportedError for a dtype that dl4cpp lacks.
nd::Tensor tensorOf(const proto::TensorProto& tensor, const std::filesystem::path& folder);

/// Leaves no call of a function in the model, nor an op that has no mapper and that ONNX defines by a function.
void inlineFunctions(proto::ModelProto& model, int opset);

}  // namespace dl4cpp::interop::onnx
