#include "images/image_folder.h"

#include <algorithm>
#include <map>
#include <regex>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/encoding.h"
#include "dl4cpp/data/image.h"
#include "images/fit_image.h"
#include "images/masks.h"
#include "io/files.h"
#include "io/unicode.h"
#include "pipeline/labels.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

/// Returns the folders directly under `root` that hold any of the files, and whether some lie in a subfolder.
std::map<std::string, bool> foldersUnder(const fs::path& root, const std::vector<fs::path>& files) {
  std::map<std::string, bool> folders;
  for (const fs::path& file : files) {
    const fs::path relative = file.lexically_relative(root);
    if (!relative.has_parent_path() || *relative.begin() == "..") continue;
    folders[relative.begin()->string()] |= relative.parent_path().has_parent_path();
  }
  return folders;
}

/// Goes down while there is just one folder, which has folders in it and is no class of the model.
fs::path unwrapped(const fs::path& root, const std::vector<fs::path>& images, const ReadContext& context) {
  const std::map<std::string, bool> folders = foldersUnder(root, images);
  if (folders.size() != 1 || !folders.begin()->second) return root;
  const std::string& name = folders.begin()->first;
  const std::vector<NameIndex>& classes = context.compiled->classes;
  const bool isClass = context.purpose != Purpose::Train && !classes.empty() && classes[0].find(classNameOf(name)) >= 0;
  return isClass ? root : unwrapped(root / name, images, context);
}

/// Knows such names as `train`, `training_set`, `seg_test`, `ValData` and `test1`.
std::optional<Role> roleOf(const std::string& folder) {
  static const std::regex kPart(
      "(?:^|[^a-z])(?:(train(?:ing)?)|(val(?:id(?:ation|ate)?)?|dev|eval(?:uation)?)|(test(?:ing)?|hold_?out))"
      "(?:set|data|images|imgs)?(?:$|[^a-z])");
  const std::string name = lowercase(folder);
  std::smatch match;
  if (!std::regex_search(name, match, kPart)) return std::nullopt;
  return match[1].matched ? Role::Train : match[2].matched ? Role::Validation : Role::Test;
}

/// Returns the parts that a folder is divided into, or none if its folders are classes, of which one may be "train".
std::map<Role, fs::path> partsOf(const ImageFolder& folder) {
  const std::map<std::string, bool> folders = foldersUnder(folder.root, folder.files);
  std::map<Role, fs::path> parts;
  size_t named = 0;
  bool trainingHasClasses = false;
  for (const auto& [name, hasSubfolders] : folders) {
    const std::optional<Role> role = roleOf(name);
    if (!role) continue;
    ++named;
    parts.emplace(*role, folder.root / name);
    trainingHasClasses = trainingHasClasses || (role == Role::Train && hasSubfolders);
  }
  const bool divided = trainingHasClasses ? 2 * named >= folders.size() : named == folders.size() && parts.size() > 1;
  return divided ? parts : std::map<Role, fs::path>();
}

std::vector<std::string> distinctClasses(const std::vector<std::string>& labels) {
  std::vector<std::string> classes;
  std::set<std::string> seen;
  for (const std::string& label : std::set(labels.begin(), labels.end())) {
    if (std::string name = classNameOf(label); seen.insert(name).second) classes.push_back(std::move(name));
  }
  return classes;
}

}  // namespace

ImageFolder listImages(const fs::path& path, const ReadContext& context) {
  ImageFolder folder{path, listFiles(path)};
  std::vector<fs::path>& files = folder.files;
  if (is_directory(path)) {
    std::vector<fs::path> images;
    std::ranges::copy_if(files, std::back_inserter(images), isImageFile);
    if (context.hasLabels()) folder.root = unwrapped(path, images, context);
    // Outside training, the given folder may itself be a class.
    const bool needsClassFolder = context.purpose == Purpose::Train || folder.root != path;
    const auto others = std::ranges::stable_partition(files, [&](const fs::path& file) {
      const fs::path relative = file.lexically_relative(folder.root);
      return isImageFile(file) && (!needsClassFolder || (relative.has_parent_path() && *relative.begin() != ".."));
    });
    if (others.size() == files.size()) {
      throw InputError({path}, str("found no JPEG, PNG, BMP, TIFF or WebP files",
                                   context.hasLabels() ? " in a folder for each class." : "."));
    }
    if (!others.empty()) {
      context.warn("not images", DataPlace{{others.front()}}.warning("left out, since it is not an image",
                                                                     context.hasLabels() ? " in a class folder" : "",
                                                                     " (", others.size(), " in all)."));
    }
    files.erase(others.begin(), others.end());
  }
  for (size_t i = 0; context.hasLabels() && i < files.size(); ++i) {
    folder.labels.push_back(classFolder(folder.root, files[i]));
  }
  return folder;
}

void requireUndivided(const ImageFolder& folder) {
  const std::map<Role, fs::path> parts = partsOf(folder);
  if (parts.empty()) return;
  throw InputError({folder.root},
                   str("its folders (", someOf(distinctClasses(folder.labels)),
                       ") are parts of a data set, not classes. Give the `path` of each part on its own, such as ",
                       parts.begin()->second, ". If they are the classes after all, list them under `classes`."));
}

std::string classNameOf(const std::string& folder) {
  const bool utf8 = transcode(folder, "utf8", "utf16le").has_value();
  // Any bytes are valid in this encoding, and different ones stay different.
  return composed(utf8 ? folder : transcode(folder, "ISO-8859-1", "utf8").value_or(folder));
}

OutputSignature outputOfLabels(const std::vector<std::string>& labels, const std::vector<std::string>& stated,
                               const DataPlace& source, const ReadContext& context) {
  OutputSignature output{.task = Task::Classification,
                         .classes = chooseClasses(distinctClasses(labels), stated, context.outputHint(0))};
  warnOfTwins(output.classes, source, context);
  return output;
}

bool takesClassesFromFolders(const ReadContext& context) {
  const std::vector<OutputSignature>& outputs = context.compiled->stated.outputs;
  return outputs.size() == 1 && outputs[0].classesFromFolders && outputs[0].classes.empty() && outputs[0].size > 0;
}

std::vector<std::string> classesSortedAsText(const std::vector<std::string>& labels, const DataPlace& source,
                                             const ReadContext& context) {
  std::vector<std::string> found = distinctClasses(labels);
  std::vector<std::string> numbers = numberedNames(std::max<int64_t>(2, context.compiled->output(0).size));
  if (found.size() == numbers.size()) {
    if (found == numbers) return found;
    context.warn("class order", source.warning("the model has no names for its classes, so they are the folders as its "
                                               "framework sorts them: ",
                                               someOf(found), '.'));
    return found;
  }
  // Folders that are named by numbers keep their places if some are absent.
  std::ranges::sort(numbers);
  if (std::ranges::includes(numbers, found)) return numbers;
  throw InputError(
      {.file = source.place.file, .name = "outputs.classes"},
      str("the model has ", numbers.size(), " classes, but the images are in ", counted(std::ssize(found), "folder"),
          " (", someOf(found), "), so their order is unknown. List all of the model's classes under `classes`."));
}

void inspectImages(const ImageSource& source, Findings& findings) {
  const Warn collect = [&](const std::string& warning) { findings.warnings.push_back(warning); };
  Warnings warnings(collect);
  const ReadContext context{compile({}), Purpose::Train, &warnings};
  const ReadContext silent = context.detached();
  if (const ImageSource pairs = withMasks(source); !pairs.masks.empty()) {
    findings.images = inspectMasks(pairs, context);
    return;
  }
  std::map<Role, fs::path> parts;
  if (source.classes.empty()) parts = partsOf(listImages(source.path, silent));

  const ImageFolder folder = listImages(parts.contains(Role::Train) ? parts[Role::Train] : source.path, context);
  if (source.classes.empty()) requireUndivided(folder);
  const ImageSignature image = fitImage(source, folder.files, {}, {});
  ImageFindings& found = findings.images.emplace(
      ImageFindings{.shape = {image.channels.value(), image.height.value(), image.width.value()},
                    .classes = outputOfLabels(folder.labels, source.classes, {{folder.root}}, context).classes,
                    .count = std::ssize(folder.files),
                    .train = folder.root});

  // A competition's test images come without their classes.
  const NameIndex classes(found.classes);
  const auto ifLabelled = [&](Role role) {
    if (!parts.contains(role)) return fs::path();
    const ReadContext heldOut{silent.compiled, Purpose::HeldOut};
    const std::vector<std::string> names = distinctClasses(listImages(parts[role], heldOut).labels);
    return std::ranges::any_of(names, [&](const auto& name) { return classes.find(name) >= 0; }) ? parts[role]
                                                                                                 : fs::path();
  };
  found.validation = ifLabelled(Role::Validation);
  found.test = ifLabelled(Role::Test);
}

}  // namespace dl4cpp::data
