#pragma once

#include <filesystem>
#include <map>

#include "dl4cpp/nd/tensor.h"

// These read and write NumPy's file formats. Reading takes either byte order and keeps a Fortran order. Writing is
// row-major; bfloat16, which NumPy lacks, is written as float32.
namespace dl4cpp::nd {

[[nodiscard]] Tensor readNpy(const std::filesystem::path& path);
void writeNpy(const std::filesystem::path& path, const Tensor& tensor);

/// For files larger than memory, these read the shape alone, or `count` rows starting at `first`.
Shape readNpyShape(const std::filesystem::path& path);
[[nodiscard]] Tensor readNpyRows(const std::filesystem::path& path, int64_t first, int64_t count);

/// These work on the same format in memory. `source` names the bytes in error messages.
[[nodiscard]] Tensor decodeNpy(std::string_view bytes, std::string_view source = "npy data");
std::string encodeNpy(const Tensor& tensor);

/// Reads the arrays of an archive, compressed or not, by name.
[[nodiscard]] std::map<std::string, Tensor> readNpz(const std::filesystem::path& path);
void writeNpz(const std::filesystem::path& path, const std::map<std::string, Tensor>& arrays);

}  // namespace dl4cpp::nd
