#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "dl4cpp/nd/execution.h"
#include "images/pixels.h"
#include "io/files.h"
#include "io/memory.h"
#include "pipeline/examples.h"
#include "pipeline/labels.h"
#include "sets/arrays.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

/// The longer side where neither the config nor the model gives a size.
constexpr int64_t kLargestDefaultSide = 128;

/// Decodes on all cores. Of several errors, that of the first file is thrown.
nd::Tensor loadImages(const std::vector<fs::path>& files, std::span<const int64_t> chosen,
                      const ImageOptions& options) {
  const int64_t count = std::ssize(chosen);
  const nd::Tensor images = nd::empty({count, options.channels, options.height, options.width}, nd::DataType::UInt8);
  const int64_t bytes = options.channels * options.height * options.width;
  std::vector<std::exception_ptr> errors(count);
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t i = next++; i < count; i = next++) {
      try {
        std::memcpy(images.data<uint8_t>() + i * bytes, loadImage(files[chosen[i]], options).rawData(), bytes);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int64_t i = 1; i < std::min<int64_t>(nd::threadCount(), count); ++i) threads.emplace_back(work);
    work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return images;
}

/// Images are decoded once if they fit in memory, and otherwise for each batch.
class ImageExamples : public Examples {
 public:
  ImageExamples(std::vector<fs::path> files, std::vector<int64_t> classes, const ImageOptions& options)
      : files_(std::move(files)), classes_(std::move(classes)), options_(options) {
    std::vector<Provenance> origins;
    for (const fs::path& file : files_) origins.push_back({file.string()});
    known_.metadata = origins;
    if (!classes_.empty()) known_.labels = {nd::array(classes_, {size(), 1})};
    if (!exceedsMemory(static_cast<double>(size()) *
                       static_cast<double>(options.channels * options.height * options.width))) {
      known_.features = {loadImages(files_, indexRange(0, size()), options_)};
    }
  }

  int64_t size() const override { return std::ssize(files_); }
  Strata strata() const override { return {classes_}; }
  bool isSlow() const override { return known_.features.empty(); }

  MultiDataSet get(std::span<const int64_t> examples) const override {
    MultiDataSet batch = known_.get(examples);
    if (isSlow()) batch.features = {loadImages(files_, examples, options_)};
    return batch;
  }

 private:
  std::vector<fs::path> files_;
  std::vector<int64_t> classes_;
  ImageOptions options_;
  MultiDataSet known_;
};

std::vector<fs::path> listImages(const fs::path& root, Opening& opening) {
  std::vector<fs::path> files = listFiles(root);
  if (!is_directory(root)) return files;
  const auto others = std::ranges::stable_partition(files, [&](const fs::path& file) {
    const bool inClassFolder = file.lexically_relative(root).has_parent_path();
    return hasImageExtension(file) && (inClassFolder || opening.purpose != Purpose::Train);
  });
  if (others.size() == files.size()) {
    throw InputError(
        str(root, ": found no JPEG or PNG files", opening.hasLabels() ? " in a folder for each class." : "."));
  }
  if (!others.empty()) {
    opening.warn("not images", str(others.front(), ": left out, since it is not a JPEG or PNG file",
                                   opening.hasLabels() ? " in a class folder" : "", " (", others.size(), " in all)."));
  }
  files.erase(others.begin(), others.end());
  return files;
}

/// From images spread over all the files: the most channels, and the median height and width.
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

/// What the config leaves open comes from the model, or else from the images.
ImageOptions chooseSize(const ImageSource& source, const std::vector<fs::path>& files, const nd::Shape& model) {
  const auto choose = [&](std::optional<int64_t> stated, size_t axis) {
    return stated.value_or(model.size() == 3 ? model[axis] : 0);
  };
  ImageOptions options{choose(source.height, 1), choose(source.width, 2), choose(source.channels, 0), source.resize};
  const bool needsSize = options.height <= 0 && options.width <= 0;
  const nd::Shape usual = needsSize || options.channels <= 0 ? usualShape(files) : nd::Shape();
  if (needsSize) {
    const int64_t longer = std::max({usual[1], usual[2], kLargestDefaultSide});
    options.height = std::max<int64_t>(1, usual[1] * kLargestDefaultSide / longer);
    options.width = std::max<int64_t>(1, usual[2] * kLargestDefaultSide / longer);
  }
  if (options.height <= 0 || options.width <= 0)
    options.height = options.width = std::max(options.height, options.width);
  if (options.channels <= 0) options.channels = usual[0] > 1 ? 3 : 1;
  return options;
}

std::vector<int64_t> classesOf(const std::vector<fs::path>& files, const ImageSource& source, Opening& opening) {
  std::vector<std::string> folders(files.size());
  std::ranges::transform(files, folders.begin(), [&](const fs::path& file) { return classFolder(source.path, file); });
  std::vector<OutputInfo>& outputs = opening.schema->outputs;
  if (outputs.empty()) {
    const ModelHints::Output hint = opening.outputHint(0);
    const std::set distinct(folders.begin(), folders.end());
    outputs.push_back({.task = Task::Classification,
                       .names = chooseClasses({distinct.begin(), distinct.end()}, source.classes, hint)});
    warnOfTwins(outputs[0].names, str(source.path, ": "), opening);
  }
  if (outputs.size() > 1 || outputs[0].task != Task::Classification) {
    throw InputError(str(source.path, ": folders give each image one class, which is not what the model predicts."));
  }
  ClassFinder finder(opening, 0, opening.schema->format != "images");
  std::vector<int64_t> classes;
  for (size_t i = 0; i < files.size(); ++i) {
    classes.push_back(finder.find(folders[i], [&] { return str(files[i], ": "); }));
  }
  return classes;
}

}  // namespace

Opened openImages(const ImageSource& source, Opening& opening) {
  Schema& schema = *opening.schema;
  std::vector<fs::path> files = listImages(source.path, opening);
  ImageOptions options;
  if (opening.learnsInputs()) {
    options = chooseSize(source, files, opening.inputHint(0).shape);
    schema.resize = source.resize;
    schema.imageShape = {options.channels, options.height, options.width};
  } else {
    nd::Shape shape = schema.imageShape.empty() ? schema.inputs[0].shape : schema.imageShape;
    if (shape.empty()) shape = {-1, -1, -1};
    if (shape.size() == 3 && std::ranges::count(shape, -1) > 0) {
      // A model from elsewhere may leave its image size open.
      const nd::Shape first = loadImage(files[0]).shape();
      for (size_t axis = 0; axis < 3; ++axis) shape[axis] = shape[axis] == -1 ? first[axis] : shape[axis];
      opening.warn("size", str(source.path, ": the model does not record an image size, so all images are read as ",
                               shape, ", going by the first."));
    }
    if (schema.inputs.size() > 1 || shape.size() != 3 || *std::ranges::min_element(shape) < 1) {
      throw InputError(str(source.path, ": these are images, but the model takes examples of shape ", shape, "."));
    }
    options = {shape[1], shape[2], shape[0], schema.resize};
  }
  try {
    requireImageSize(options.height, options.width);
  } catch (const InputError& error) {
    throw UnsupportedError(str(source.path, ": resized, ", error.what()));
  }
  settleInput(opening, 0, {options.channels, options.height, options.width}, source.path.string());
  std::vector<int64_t> classes = opening.hasLabels() ? classesOf(files, source, opening) : std::vector<int64_t>();
  return {.examples = std::make_shared<ImageExamples>(std::move(files), std::move(classes), options)};
}

}  // namespace dl4cpp::data
