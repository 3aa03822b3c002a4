#pragma once

#include "dl4cpp/data/image.h"
#include "dl4cpp/data/inspect.h"
#include "pipeline/context.h"

// These look at a folder of images and say what they find. They change nothing.
namespace dl4cpp::data {

/// Returns the images under `root`, or `root` itself if it is a file. Warns of the other files.
std::vector<std::filesystem::path> listImages(const std::filesystem::path& root, const ReadContext& context);

/// Returns the size to read a training source at. What it leaves open comes from the model's shape, which has channels
/// first, or else from the images.
ImageOptions chooseImageSize(const ImageSource& source, const std::vector<std::filesystem::path>& files,
                             const nd::Shape& model);

/// Returns the name of each file's class folder.
std::vector<std::string> classFolders(const std::filesystem::path& root,
                                      const std::vector<std::filesystem::path>& files);

/// Returns the output whose classes are those `stated`, or else the distinct `labels`.
OutputSignature outputOfLabels(const std::vector<std::string>& labels, const std::vector<std::string>& stated,
                               const DataPlace& source, const ReadContext& context);

void inspectImages(const ImageSource& source, Findings& findings);

}  // namespace dl4cpp::data
