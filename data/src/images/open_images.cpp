#include <algorithm>

#include "dl4cpp/nd/ops/index.h"
#include "images/fit_image.h"
#include "images/image_encoder.h"
#include "images/image_folder.h"
#include "images/masks.h"
#include "io/memory.h"
#include "pipeline/labels.h"
#include "pipeline/loaded_source.h"
#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

constexpr const char* kInMemory = ImageList::kInMemory;
/// A prediction reads each image once, so beyond this they are decoded as they are needed.
constexpr double kMaxPredictedBytes = 64 << 20;

std::vector<std::string> labelsOf(const Images& images) {
  std::vector<std::string> labels;
  for (const Image& image : images) {
    if (image.label.empty())
      throw InputError({kInMemory, std::ssize(labels) + 1, 0, "label"}, "the image has no label.");
    labels.push_back(image.label);
  }
  return labels;
}

/// Images are decoded once if they fit in memory, and otherwise for each batch.
class ImageExamples : public IndexedExamples {
 public:
  ImageExamples(ImageList images, std::vector<int64_t> classes, const OutputSignature& output, ImageEncoder encoder,
                bool decodeNow)
      : images_(std::move(images)), classes_(std::move(classes)), encoder_(std::move(encoder)) {
    known_.metadata = images_.origins;
    if (!classes_.empty()) {
      const nd::Tensor numbers = nd::array(classes_, {images_.size()});
      known_.labels = {output.task == Task::MultiLabel ? nd::oneHot(numbers, output.size, 1, nd::DataType::Float32)
                                                       : numbers.expandDims(1)};
    }
    if (!decodeNow) return;
    known_.features = {encoder_.encode(images_, indexRange(0, images_.size()))};
    images_.decode = nullptr;
  }

  void setMasks(const nd::Tensor& masks) { known_.labels = {masks}; }

  int64_t size() const override { return images_.size(); }
  Strata strata() const override { return {classes_}; }
  bool isSlow() const override { return known_.features.empty(); }

  MultiDataSet get(std::span<const int64_t> examples) const override {
    MultiDataSet batch = known_.get(examples);
    if (isSlow()) batch.features = {encoder_.encode(images_, examples)};
    return batch;
  }

 private:
  ImageList images_;
  std::vector<int64_t> classes_;
  ImageEncoder encoder_;
  MultiDataSet known_;
};

/// Returns the [channels, height, width] that the signature gives images.
nd::Shape shapeFor(const ImageList& images, const DataPlace& source, const ReadContext& context) {
  const InputSignature& input = context.compiled->input(0);
  nd::Shape shape = input.shape.size() == 3 ? context.compiled->readShape(0, true) : nd::Shape{-1, -1, -1};
  shape = {input.image.channels.value_or(shape[0]), input.image.height.value_or(shape[1]),
           input.image.width.value_or(shape[2])};
  const bool takesImages = input.shape.empty() || input.shape.size() == 3 || input.image.height || input.image.width;
  if (context.compiled->inputs.size() > 1 || !takesImages || std::ranges::count(shape, 0) > 0) {
    throw source.error("these are images, but the model takes examples of shape ", input.shape, ".");
  }
  if (std::ranges::count(shape, -1) == 0) return shape;

  // A model from elsewhere may leave its image size open.
  const ImageOptions decoding = decodingOf(input.image);
  const nd::Shape own = shapeOf(converted(images.read(0, decoding), decoding));
  for (size_t axis = 0; axis < 3; ++axis) shape[axis] = shape[axis] == -1 ? own[axis] : shape[axis];
  context.warn("size", source.warning("the model does not record an image size, so all images are read as ", shape,
                                      ", going by the first."));
  return shape;
}

std::vector<int64_t> classesOf(const ImageList& images, const std::vector<std::string>& labels, const DataPlace& source,
                               ReadContext& context) {
  if (context.signature().outputs.size() != 1 || context.compiled->task(0) == Task::Regression) {
    throw source.error(
        "each image has one class, which is not what the model's signature says that it predicts.",
        context.signature().training ? "" : " If it does, state `task: classification` under `outputs`.");
  }
  if (takesClassesFromFolders(context)) {
    Signature named = context.compiled->stated;
    named.outputs[0].classes = classesSortedAsText(labels, source, context);
    context.compiled = compile(std::move(named));
  }
  const Signature& signature = context.signature();
  const bool numbered = !signature.training || signature.training->format != "images";
  std::vector<int64_t> classes;
  for (int64_t i = 0; i < images.size(); ++i) {
    const auto place = [&] { return DataPlace{images.place(i)}; };
    const bool asBefore = i > 0 && labels[i] == labels[i - 1];
    classes.push_back(asBefore ? classes.back() : classNumber(classNameOf(labels[i]), 0, numbered, context, place));
  }
  return classes;
}

/// `labels`, or else the masks of `pairs`, are read only if the context has labels.
LoadedSource load(ImageList images, const std::vector<std::string>& labels, const DataPlace& source,
                  ReadContext& context, const MaskedImages* pairs = nullptr) {
  const nd::Shape shape = shapeFor(images, source, context);
  try {
    requireImageSize(shape[1], shape[2]);
  } catch (const InputError& error) {
    throw source.error<UnsupportedError>("resized, ", error.message());
  }
  if (shape[0] == 2 || shape[0] > 4)
    throw source.error("the model takes ", shape[0], " channels, but an image has 1, 3 or 4.");
  ImageEncoder encoder(shape, context.compiled);
  const double bytes = static_cast<double>(images.size()) * static_cast<double>(encoder.bytesEach());
  // The caller need not keep images in memory, so those cannot wait to be decoded.
  const bool inMemory = images.inMemory;
  if (inMemory) requireMemory(bytes, source, "Give fewer images at once.");
  std::vector<int64_t> classes =
      context.hasLabels() && pairs == nullptr ? classesOf(images, labels, source, context) : std::vector<int64_t>();
  const bool decodeNow = inMemory || (context.hasLabels() ? !exceedsMemory(bytes) : bytes <= kMaxPredictedBytes);
  const auto examples = std::make_shared<ImageExamples>(std::move(images), std::move(classes),
                                                        context.compiled->output(0), std::move(encoder), decodeNow);
  if (pairs != nullptr) examples->setMasks(readMasks(*pairs, shape[1], shape[2], *context.compiled));
  return {.examples = examples, .inputs = {{shape, source}}, .channelsFirst = true};
}

ImageSignature fitImageFor(const ImageSource& source, const std::vector<std::filesystem::path>& files,
                           const ReadContext& context) {
  const ModelHints::Input hint = context.inputHint(0);
  return fitImage(source, files, context.compiled->input(0).image, toChannelsFirst(hint.shape, hint.layout));
}

FittedSource fitSegmentation(const ImageSource& source, const ReadContext& context) {
  const MaskedImages pairs = pairWithMasks(source, context);
  const Signature signature{.inputs = {{.image = fitImageFor(source, pairs.images, context)}},
                            .outputs = {outputOfMasks(pairs, source)},
                            .training = TrainingData{.format = source.typeName()}};
  ReadContext fitted = context.with(signature);
  return {signature, load(ImageList(pairs.images), {}, {{source.path}}, fitted, &pairs)};
}

}  // namespace

FittedSource fitImages(const ImageSource& source, const ReadContext& context) {
  if (!source.masks.empty()) return fitSegmentation(source, context);
  ImageFolder folder = listImages(source.path, context);
  const DataPlace place{{source.path}};
  std::vector<std::string> classes = source.classes;
  if (classes.empty()) requireUndivided(folder);
  if (classes.empty() && takesClassesFromFolders(context)) classes = classesSortedAsText(folder.labels, place, context);
  const Signature signature{.inputs = {{.image = fitImageFor(source, folder.files, context)}},
                            .outputs = {outputOfLabels(folder.labels, classes, place, context)},
                            .training = TrainingData{.format = source.typeName()}};
  ReadContext fitted = context.with(signature);
  return {signature, load(ImageList(std::move(folder.files)), folder.labels, place, fitted)};
}

LoadedSource loadImages(const ImageSource& given, ReadContext& context) {
  const bool segments = !context.compiled->output(0).maskColors.empty();
  const ImageSource source = segments ? withMasks(given) : given;
  if (segments && context.hasLabels()) {
    const MaskedImages pairs = pairWithMasks(source, context);
    return load(ImageList(pairs.images), {}, {{source.path}}, context, &pairs);
  }
  ImageFolder folder = listImages(source.path, context);
  if (context.hasLabels() && takesClassesFromFolders(context)) requireUndivided(folder);
  return load(ImageList(std::move(folder.files)), folder.labels, {{source.path}}, context);
}

LoadedSource loadImages(const Images& images, ReadContext& context) {
  const auto labels = context.hasLabels() ? labelsOf(images) : std::vector<std::string>();
  return load(ImageList(images), labels, {{kInMemory}}, context);
}

std::vector<OutputSignature> outputsOf(const ImageSource& source, const ReadContext& context) {
  const ImageFolder folder = listImages(source.path, context);
  if (source.classes.empty()) requireUndivided(folder);
  return {outputOfLabels(folder.labels, source.classes, {{source.path}}, context)};
}

std::vector<OutputSignature> outputsOf(const Images& images, const ReadContext& context) {
  return {outputOfLabels(labelsOf(images), {}, {{kInMemory}}, context)};
}

}  // namespace dl4cpp::data
