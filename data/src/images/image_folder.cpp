#include "images/image_folder.h"

#include <algorithm>
#include <array>

#include "io/files.h"
#include "pipeline/labels.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

/// This bounds the longer side where neither the config nor the model gives a size.
constexpr int64_t kMaxDefaultSide = 128;

/// Returns the most channels, and the median height and width, of images spread over all the files.
nd::Shape usualShape(const std::vector<fs::path>& files) {
  constexpr size_t kLookedAt = 64;
  std::array<nd::Shape, 3> sizes;
  for (size_t i = 0; i < files.size(); i += files.size() / kLookedAt + 1) {
    const nd::Tensor image = loadImage(files[i]);
    for (int axis = 0; axis < 3; ++axis) sizes[axis].push_back(image.dim(axis));
  }
  std::ranges::for_each(sizes, std::ranges::sort);
  const size_t middle = sizes[0].size() / 2;
  return {sizes[0].back(), sizes[1][middle], sizes[2][middle]};
}

}  // namespace

ImageOptions chooseImageSize(const ImageSource& source, const std::vector<fs::path>& files, const nd::Shape& model) {
  const auto choose = [&](std::optional<int64_t> stated, size_t axis) {
    return stated.value_or(model.size() == 3 ? model[axis] : 0);
  };
  ImageOptions options{choose(source.height, 1), choose(source.width, 2), choose(source.channels, 0), source.resize};
  const bool needsSize = options.height <= 0 && options.width <= 0;
  const nd::Shape usual = needsSize || options.channels <= 0 ? usualShape(files) : nd::Shape();
  if (needsSize) {
    const int64_t longer = std::max({usual[1], usual[2], kMaxDefaultSide});
    options.height = std::max<int64_t>(1, usual[1] * kMaxDefaultSide / longer);
    options.width = std::max<int64_t>(1, usual[2] * kMaxDefaultSide / longer);
  }
  if (options.height <= 0 || options.width <= 0)
    options.height = options.width = std::max(options.height, options.width);
  if (options.channels <= 0) options.channels = usual[0] > 1 ? 3 : 1;
  return options;
}

std::vector<fs::path> listImages(const fs::path& root, const ReadContext& context) {
  std::vector<fs::path> files = listFiles(root);
  if (!is_directory(root)) return files;
  const auto others = std::ranges::stable_partition(files, [&](const fs::path& file) {
    const bool inClassFolder = file.lexically_relative(root).has_parent_path();
    return isImageFile(file) && (inClassFolder || context.purpose != Purpose::Train);
  });
  if (others.size() == files.size()) {
    throw InputError({root},
                     str("found no JPEG or PNG files", context.hasLabels() ? " in a folder for each class." : "."));
  }
  if (!others.empty()) {
    context.warn("not images", DataPlace{{others.front()}}.warning("left out, since it is not a JPEG or PNG file",
                                                                   context.hasLabels() ? " in a class folder" : "",
                                                                   " (", others.size(), " in all)."));
  }
  files.erase(others.begin(), others.end());
  return files;
}

std::vector<std::string> classFolders(const fs::path& root, const std::vector<fs::path>& files) {
  std::vector<std::string> folders(files.size());
  std::ranges::transform(files, folders.begin(), [&](const fs::path& file) { return classFolder(root, file); });
  return folders;
}

OutputSignature outputOfLabels(const std::vector<std::string>& labels, const std::vector<std::string>& stated,
                               const DataPlace& source, const ReadContext& context) {
  const std::set distinct(labels.begin(), labels.end());
  OutputSignature output{.task = Task::Classification,
                         .classes = chooseClasses({distinct.begin(), distinct.end()}, stated, context.outputHint(0))};
  warnOfTwins(output.classes, source, context);
  return output;
}

void inspectImages(const ImageSource& source, Findings& findings) {
  const Warn collect = [&](const std::string& warning) { findings.warnings.push_back(warning); };
  Warnings warnings(collect);
  const ReadContext context{compile({}), Purpose::Train, &warnings};
  const std::vector<fs::path> files = listImages(source.path, context);
  const ImageOptions size = chooseImageSize(source, files, {});
  findings.images =
      ImageFindings{{size.channels, size.height, size.width},
                    outputOfLabels(classFolders(source.path, files), source.classes, {{source.path}}, context).classes,
                    std::ssize(files)};
}

}  // namespace dl4cpp::data
