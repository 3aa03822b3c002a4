#pragma once

#include "dl4cpp/data/inspect.h"
#include "pipeline/context.h"

// These look at a folder of images and say what they find. They change nothing.
namespace dl4cpp::data {

struct ImageFolder {
  /// This holds the class folders. It lies inside the given folder if that only wraps it, as archives often do.
  std::filesystem::path root;
  std::vector<std::filesystem::path> files;
  /// These name the class folder of each file, as the file system spells it. Prediction has none.
  std::vector<std::string> labels;
};

/// Returns the images under `path`, or `path` itself if it is a file. Warns of the other files.
ImageFolder listImages(const std::filesystem::path& path, const ReadContext& context);

/// Throws if the folders that are about to become the classes are parts of a data set, such as train/ and test/.
void requireUndivided(const ImageFolder& folder);

/// Returns a folder's name as a class's: in UTF-8, with its accents composed.
std::string classNameOf(const std::string& folder);

/// Returns the output whose classes are those `stated`, or else the distinct `labels`.
OutputSignature outputOfLabels(const std::vector<std::string>& labels, const std::vector<std::string>& stated,
                               const DataPlace& source, const ReadContext& context);

/// Returns whether the classes of the model's first output are still to be named by `classesSortedAsText`.
bool takesClassesFromFolders(const ReadContext& context);
/// Returns the classes of the model's first output in the order that Keras and DL4J give folders.
std::vector<std::string> classesSortedAsText(const std::vector<std::string>& labels, const DataPlace& source,
                                             const ReadContext& context);

void inspectImages(const ImageSource& source, Findings& findings);

}  // namespace dl4cpp::data
