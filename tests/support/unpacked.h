#pragma once

#include "dl4cpp/core/internal/zip.h"
#include "support/scratch.h"

namespace dl4cpp::test {

/// The folder that a zip of fixtures is unpacked to, once in a process.
inline std::filesystem::path unpacked(const std::filesystem::path& archive) {
  static const Scratch kScratch;
  if (!exists(kScratch / archive)) {
    const ZipReader zip(archive);
    for (const std::string& entry : zip.names()) kScratch.write(archive / entry, zip.read(entry));
  }
  return kScratch / archive;
}

/// The scripts beside these two archives write them.
inline std::filesystem::path onnxCases() { return unpacked("tests/interop/onnx/cases.zip"); }
inline std::filesystem::path pretrainedModels() { return unpacked("tests/interop/hugging_face/models.zip"); }

}  // namespace dl4cpp::test
