#include "io/files.h"

#include <glob.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/data/image.h"
#include "images/decode.h"
#include "io/input_file.h"
#include "io/unicode.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr int kMaxFolderDepth = 32;  // This ends a loop of symbolic links.

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isClutter(const fs::path& path) {
  const std::string name = lowercase(path.filename().string());
  return name.starts_with('.') || name == "__macosx" || name == "thumbs.db" || name == "desktop.ini";
}

void collectFiles(const fs::path& folder, int depth, std::vector<fs::path>& files) {
  if (depth > kMaxFolderDepth) {
    throw InputError({folder}, str("folders are nested more than ", kMaxFolderDepth, " deep, or linked in a loop."));
  }
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (isClutter(entry.path())) continue;
    if (std::error_code ignored; entry.is_directory(ignored)) {
      collectFiles(entry.path(), depth + 1, files);
    } else {
      files.push_back(entry.path());
    }
  }
  if (error) throw InputError({folder}, str("cannot be listed: ", error.message(), "."));
}

/// A user block, such as MATLAB writes, moves HDF5's signature to 512 bytes times a power of two.
bool hasUserBlock(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string signature(8, '\0');
  for (std::streamoff offset = 512; file.seekg(offset).read(signature.data(), std::ssize(signature)); offset *= 2) {
    if (signature == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

}  // namespace

bool isWorkbook(const fs::path& path) {
  const std::string start = InputFile(path).read(4);
  if (start == "\xd0\xcf\x11\xe0") return true;
  if (start != "PK\3\4") return false;
  const ZipReader archive(path);
  return archive.contains("xl/workbook.xml") || archive.contains("xl/workbook.bin") || archive.contains("content.xml");
}

std::string formatOf(const fs::path& path) {
  if (!matchesOf(path).empty()) return "csv";
  if (is_directory(path)) {
    const std::vector<fs::path> files = listFiles(path);
    const bool tables = std::ranges::count_if(files, hasTableExtension) > std::ranges::count_if(files, isImageFile);
    return tables ? "csv" : "images";
  }
  const std::string start = InputFile(path).read(32);
  if (start.starts_with("\x93NUMPY")) return "npy";
  if (start.starts_with("\x89HDF")) return "hdf5";
  if (isImage(start)) return "images";
  if (start.starts_with("PK\3\4")) return isWorkbook(path) ? "csv" : "npz";
  if (start.size() > 3 && start.starts_with("\0\0"sv) && start[2] >= 0x08 && start[2] <= 0x0e) return "idx";
  return hasUserBlock(path) ? "hdf5" : "csv";
}

bool isImageFile(const fs::path& file) {
  if (isClutter(file)) return false;
  const std::string extension = lowercase(file.extension().string());
  static const std::set<std::string> kKnown{".bmp", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"};
  return kKnown.contains(extension);
}

bool hasTableExtension(const fs::path& file) {
  const std::string extension = lowercase(file.extension().string());
  if (extension == ".gz") return hasTableExtension(file.stem());
  if (lowercase(file.stem().string()) == "readme") return false;
  return extension == ".csv" || extension == ".tsv" || extension == ".txt" || extension == ".dat";
}

std::vector<fs::path> listFiles(const fs::path& folder) {
  if (!is_directory(folder)) {
    requireFile(folder);
    return {folder};
  }
  std::vector<fs::path> files;
  collectFiles(folder, 0, files);
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) { return naturalLess(a.native(), b.native()); });
  return files;
}

std::vector<fs::path> matchesOf(const fs::path& pattern) {
  std::error_code ignored;
  if (pattern.native().find_first_of("*?[") == std::string::npos || exists(pattern, ignored)) return {};
  glob_t found{};
  ::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);  // NOLINT(concurrency-mt-unsafe): it is without GLOB_TILDE.
  std::vector<fs::path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  std::ranges::sort(files, naturalLess, [](const fs::path& file) { return std::string_view(file.native()); });
  return files;
}

std::string classFolder(const fs::path& root, const fs::path& file) {
  const fs::path relative = file.lexically_relative(root);
  if (relative.has_parent_path()) return relative.begin()->string();
  return absolute(file).lexically_normal().parent_path().filename().string();
}

bool naturalLess(std::string_view a, std::string_view b) {
  const auto takeNumber = [](std::string_view& text) {
    std::string_view digits = text.substr(0, std::ranges::find_if_not(text, isDigit) - text.begin());
    text.remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return std::pair(digits.size(), digits);
  };
  std::string_view x = a;
  std::string_view y = b;
  while (!x.empty() && !y.empty()) {
    if (isDigit(x[0]) && isDigit(y[0])) {
      if (const auto order = takeNumber(x) <=> takeNumber(y); std::is_neq(order)) return std::is_lt(order);
    } else if (x[0] != y[0]) {
      return x < y;
    } else {
      x.remove_prefix(1);
      y.remove_prefix(1);
    }
  }
  return x.empty() && y.empty() ? a < b : x.empty();
}

}  // namespace dl4cpp::data
