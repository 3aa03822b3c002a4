#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "dl4cpp/nd/tensor.h"

// An HDF5 file of texts and floating-point arrays, each with a CRC-32. A path is a list of names, which may hold any
// characters.
namespace dl4cpp::nn {

using ArchivePath = std::vector<std::string>;

class ArchiveWriter {
 public:
  ArchiveWriter();
  ~ArchiveWriter();
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;

  void attribute(const std::string& name, int64_t value);
  void text(const ArchivePath& path, const std::string& text);
  void array(const ArchivePath& path, const nd::Tensor& values);

  /// Closes the file and gives its bytes, which last as long as the writer. It is built in memory so that only
  /// `writeFile` has to deal with a failing disk.
  std::string_view finish();

 private:
  struct File;
  std::unique_ptr<File> file_;
};

/// Reads only what the writer writes: no links, filters or outside storage. Anything else is an InputError.
class ArchiveReader {
 public:
  explicit ArchiveReader(const std::filesystem::path& file);
  ~ArchiveReader();
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;

  std::optional<int64_t> attribute(const std::string& name) const;
  bool has(const ArchivePath& path) const;
  /// Tells whether the array at `path` has this dtype.
  bool holds(const ArchivePath& path, nd::DataType dtype) const;
  std::string text(const ArchivePath& path) const;
  /// Fills a row-major tensor, whose shape and dtype the array must have.
  void read(const ArchivePath& path, const nd::Tensor& values) const;

 private:
  struct File;
  std::unique_ptr<File> file_;
};

}  // namespace dl4cpp::nn
