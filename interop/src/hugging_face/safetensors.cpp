#include "hugging_face/safetensors.h"

#include <array>
#include <cstring>
#include <fstream>
#include <set>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/nd/op.h"
#include "errors.h"

// A file is the length of its header in eight bytes, the header as JSON, and the arrays' bytes.
namespace dl4cpp::interop::hugging_face {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLengthBytes = 8;

nd::DataType dataTypeOf(const std::string& name) {
  using enum nd::DataType;
  static const std::map<std::string, nd::DataType> kTypes{
      {"BF16", BFloat16}, {"F16", Float16}, {"F32", Float32}, {"F64", Float64}};
  if (const auto found = kTypes.find(name); found != kTypes.end()) return found->second;
  throw UnsupportedError(str("it has the dtype ", quote(name), ", but weights must be floating-point numbers."));
}

}  // namespace

Safetensors::Safetensors(const fs::path& folder) {
  const fs::path index = folder / "model.safetensors.index.json";
  if (exists(folder / "model.safetensors")) {
    addFile(folder / "model.safetensors");
  } else if (exists(index)) {
    std::set<fs::path> parts;
    const Node listed = readJson(index);
    for (const Node& part : listed.at("weight_map").entries()) {
      if (parts.insert(part.asString()).first->has_parent_path()) part.expected("the name of a file in this folder");
    }
    for (const fs::path& part : parts) addFile(folder / part);
  } else if (exists(folder / "pytorch_model.bin")) {
    throw UnsupportedError({folder / "pytorch_model.bin"},
                           "this is a pickle, which can run any code as it is read, so dl4cpp does not open it. Save "
                           "the model as safetensors.");
  } else {
    throw InputError({folder}, "this folder has no model.safetensors.");
  }
}

void Safetensors::addFile(const fs::path& file) {
  uint64_t length = 0;
  const std::string start = readFileStart(file, kLengthBytes);
  std::memcpy(&length, start.data(), start.size());
  if (start == "version ")
    throw InputError({file}, "this is a pointer of Git LFS. Fetch the file with `git lfs pull`.");
  if (length > kMaxJsonBytes || length + kLengthBytes > file_size(file))
    throw InputError({file}, "this is damaged, or is no safetensors file.");
  const Node header = parseJson(readFileStart(file, kLengthBytes + length).substr(kLengthBytes), {file.string()});
  for (const Node& entry : header.entries())
    entries_[entry.key()] = {file, static_cast<int64_t>(length) + kLengthBytes, entry};
}

nd::Tensor Safetensors::read(const std::string& name) const {
  if (!contains(name)) throw InputError(str("the weights lack the array ", quote(name), '.'));
  const auto& [file, start, header] = entries_.at(name);
  return inFile(file, [&] {
    return inPart("array", name, [&] {
      const nd::Spec spec{dataTypeOf(header.at("dtype").asString()), fromNode<nd::Shape>(header.at("shape"))};
      const auto [first, end] = fromNode<std::array<int64_t, 2>>(header.at("data_offsets"));
      nd::require(first >= 0 && first <= end && end <= static_cast<int64_t>(file_size(file)) - start,
                  "its bytes lie beyond the end of the file, which may not have been copied whole.");
      nd::require(end - first == nd::elementCount({nd::elementCount(spec.shape), nd::sizeOf(spec.dtype)}), spec,
                  " cannot have ", end - first, " bytes.");
      const nd::Tensor values = nd::empty(spec.shape, spec.dtype);
      if (!std::ifstream(file, std::ios::binary)
               .seekg(start + first)
               .read(static_cast<char*>(values.rawData()), end - first))
        throw IoError({file}, "reading this file failed.");
      return values.castTo(nd::DataType::Float32);
    });
  });
}

}  // namespace dl4cpp::interop::hugging_face
