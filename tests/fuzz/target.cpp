#include "fuzz/target.h"

#include <algorithm>
#include <fstream>

#include "dl4cpp/core/internal/memory.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/core/text.h"
#include "support/scratch.h"

// Takes the place of the library's, since the address sanitizer cannot run under `ulimit`. With so little memory, a
// large but honest input is refused at once, and whatever still reaches the fuzzer's own limit has escaped the checks.
int64_t dl4cpp::memoryLimit() { return int64_t{32} << 20; }

namespace dl4cpp::fuzz {
namespace {

constexpr std::string_view kMark = "\n--- ";

std::map<std::string, Target>& table() {
  static std::map<std::string, Target> targets;
  return targets;
}

}  // namespace

bool addTarget(const std::string& name, Target target) { return table().emplace(name, target).second; }

const std::map<std::string, Target>& targets() { return table(); }

Parts splitParts(std::string_view input) {
  Parts parts;
  for (size_t mark = input.find(kMark); mark != std::string_view::npos;) {
    const size_t name = mark + kMark.size();
    const size_t end = input.find('\n', name);
    if (end == std::string_view::npos) break;
    mark = input.find(kMark, end + 1);
    parts.emplace(input.substr(name, end - name), input.substr(0, mark).substr(end + 1));
  }
  return parts;
}

std::string joinParts(const Parts& parts) {
  std::string input;
  for (const auto& [name, content] : parts) input += str(kMark, name, '\n', content);
  return input;
}

std::filesystem::path scratchPath(std::string_view name) {
  static const test::Scratch kScratch;
  return kScratch / name;
}

std::filesystem::path scratchFile(std::string_view name, std::string_view content) {
  std::filesystem::path file = scratchPath(name);
  create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;  // Unlike writeFile, it does not wait for the disk.
  return file;
}

Parts readZip(const std::filesystem::path& file) {
  const ZipReader zip(file);
  Parts parts;
  for (const std::string& name : zip.names()) parts[name] = zip.read(name);
  return parts;
}

std::filesystem::path scratchZip(const Parts& parts) {
  std::filesystem::path file = scratchPath("input.zip");
  try {
    writeZip(file, {parts.begin(), parts.end()});
  } catch (const IoError& error) {
    throw InputError(error.what());  // Not every name can be an entry's.
  }
  return file;
}

std::vector<std::filesystem::path> filesIn(const std::filesystem::path& folder, std::string_view ending) {
  std::vector<std::filesystem::path> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().string().ends_with(ending)) files.push_back(entry);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace dl4cpp::fuzz
