#include <fstream>

#include "dl4cpp/core/file.h"
#include "mapping/op_context.h"
#include "onnx/proto.h"

namespace dl4cpp::interop::onnx {
namespace {

namespace fs = std::filesystem;
using namespace mapping;

template <class T, class List>
Tensor arrayOf(const List& list) {
  return array(std::vector<T>(list.begin(), list.end()));
}

/// The narrow integers share one field, and the half types have their bits in it.
Tensor listedValues(const proto::TensorProto& tensor, DataType dtype) {
  using enum DataType;
  if (dtype == Float32) return arrayOf<float>(tensor.float_data());
  if (dtype == Float64) return arrayOf<double>(tensor.double_data());
  if (dtype == Int64) return arrayOf<int64_t>(tensor.int64_data());
  if (dtype == String) return arrayOf<std::string>(tensor.string_data());
  if (dtype == UInt32 || dtype == UInt64) return arrayOf<uint64_t>(tensor.uint64_data()).castTo(dtype);
  const Tensor values = arrayOf<int32_t>(tensor.int32_data());
  return isHalf(dtype) ? bitcast(values.castTo(UInt16), dtype) : values.castTo(dtype);
}

/// Links are followed, so none leads out of the folder.
fs::path fileInside(const fs::path& folder, const std::string& location) {
  require(!folder.empty(), "its values lie in another file, so the model must be opened by its path");
  const fs::path file = folder / location;
  requireFile(file);
  const fs::path inside = fs::relative(file, folder);
  require(!inside.empty() && *inside.begin() != ".." && fs::is_regular_file(file), "its values are said to lie in ",
          quote(location), ", which is no file inside the model's folder");
  return file;
}

Tensor externalValues(const proto::TensorProto& tensor, const Spec& spec, int64_t bytes, const fs::path& folder) {
  std::map<std::string, std::string> entries{{"offset", "0"}, {"length", str(bytes)}};
  for (const proto::StringStringEntryProto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
  const fs::path file = fileInside(folder, entries["location"]);
  const int64_t offset = Node::scalar(entries["offset"]).asInt();
  require(entries["length"] == str(bytes), spec, " takes ", bytes, " bytes, but its length is given as ",
          quote(entries["length"]));
  require(offset >= 0 && offset <= static_cast<int64_t>(fs::file_size(file)) - bytes, file, " is too short to hold ",
          bytes, " bytes from byte ", offset, " on");
  Tensor values = empty(spec.shape, spec.dtype);
  if (!std::ifstream(file, std::ios::binary).seekg(offset).read(static_cast<char*>(values.rawData()), bytes)) {
    throw IoError({file}, "reading this file failed.");
  }
  return values;
}

}  // namespace

std::string describeDataType(int64_t number) {
  const auto known = static_cast<int>(number);
  return "dtype " + (known == number && proto::TensorProto::DataType_IsValid(known)
                         ? std::string(proto::TensorProto::DataType_Name(known))
                         : str(number));
}

Tensor tensorOf(const proto::TensorProto& tensor, const fs::path& folder) {
  const std::optional<DataType> dtype = findDataType(tensor.data_type());
  if (!dtype) throw UnsupportedError(describeDataType(tensor.data_type()));
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  const int64_t count = checkedForMemory(elementCount(shape), sizeOf(*dtype), "values");
  const bool isExternal = tensor.data_location() == proto::TensorProto::EXTERNAL;
  if (*dtype == DataType::String || !(isExternal || tensor.has_raw_data())) {
    const Tensor values = listedValues(tensor, *dtype);
    require(values.size() == count, "a tensor of shape ", shape, " has ", values.size(), " values");
    return values.reshape(shape);
  }
  // Any byte but 0 is true.
  const Spec stored{*dtype == DataType::Bool ? DataType::UInt8 : *dtype, shape};
  const int64_t bytes = count * sizeOf(*dtype);
  if (isExternal) return externalValues(tensor, stored, bytes, folder).castTo(*dtype);
  require(std::ssize(tensor.raw_data()) == bytes, "a tensor of ", stored, " has ", tensor.raw_data().size(), " bytes");
  const Tensor values = empty(shape, stored.dtype);
  std::ranges::copy(tensor.raw_data(), static_cast<char*>(values.rawData()));
  return values.castTo(*dtype);
}

}  // namespace dl4cpp::interop::onnx
