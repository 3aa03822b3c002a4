#include <algorithm>
#include <atomic>
#include <thread>

#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/nd/execution.h"
#include "images/image_folder.h"
#include "images/pixels.h"
#include "io/memory.h"
#include "pipeline/labels.h"
#include "pipeline/loaded_source.h"
#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInMemory = "<images>";

/// Images in files or in memory.
struct ImageList {
  std::vector<Provenance> origins;
  /// This decodes an image, and may shrink it towards the size in the options.
  std::function<Pixels(int64_t, const ImageOptions&)> decode;
  bool inMemory = false;

  int64_t size() const { return std::ssize(origins); }
  Place place(int64_t image) const { return {origins[image].file, origins[image].line}; }

  Pixels read(int64_t image, const ImageOptions& options) const {
    return amendingErrors([&](Error& error) { error.locate(place(image)); }, [&] { return decode(image, options); });
  }
};

ImageList listOf(std::vector<fs::path> files) {
  ImageList list;
  for (const fs::path& file : files) list.origins.push_back({file.string()});
  list.decode = [files = std::move(files)](int64_t i, const ImageOptions& size) { return readImage(files[i], size); };
  return list;
}

/// The images must outlive the list.
ImageList listOf(const Images& images) {
  if (images.empty()) throw InputError({kInMemory}, "there are no images.");
  ImageList list{.inMemory = true};
  for (int64_t i = 0; i < std::ssize(images); ++i) list.origins.push_back({kInMemory, i + 1});
  list.decode = [&images](int64_t i, const ImageOptions& size) {
    const Image& image = images[i];
    if (image.pixels.defined() != image.encoded.empty())
      throw InputError("an image needs either `pixels` or `encoded`.");
    return image.pixels.defined() ? pixelsOf(image.pixels, image.layout) : decodeImage(image.encoded, size);
  };
  return list;
}

std::vector<std::string> labelsOf(const Images& images) {
  std::vector<std::string> labels;
  for (const Image& image : images) {
    if (image.label.empty())
      throw InputError({kInMemory, std::ssize(labels) + 1, 0, "label"}, "the image has no label.");
    labels.push_back(image.label);
  }
  return labels;
}

/// Gives images the size, the channels and the order of colours that a signature says.
class ImageEncoder {
 public:
  ImageEncoder(const nd::Shape& shape, std::shared_ptr<const CompiledSignature> compiled)
      : size_{shape[1], shape[2], shape[0]},
        compiled_(std::move(compiled)),
        bgr_(size_.channels >= 3 && compiled_->channelOrder(0) == ChannelOrder::Bgr) {}

  int64_t bytesEach() const { return size_.channels * size_.height * size_.width; }

  /// Decodes files on all cores, and images in memory on the calling thread, which may be one of many that predict.
  /// Of several errors, that of the first image is thrown.
  nd::Tensor encode(const ImageList& images, std::span<const int64_t> chosen) const {
    const int64_t count = std::ssize(chosen);
    const nd::Tensor batch = nd::empty({count, size_.channels, size_.height, size_.width}, nd::DataType::UInt8);
    uint8_t* planes = batch.data<uint8_t>();
    std::vector<std::exception_ptr> errors(count);
    std::atomic<int64_t> next = 0;
    const auto work = [&] {
      for (int64_t i = next++; i < count; i = next++) {
        try {
          write(images.read(chosen[i], size_), planes + i * bytesEach());
        } catch (...) {
          errors[i] = std::current_exception();
          next = count;
        }
      }
    };
    {
      std::vector<std::jthread> threads;
      const int64_t wanted = images.inMemory ? 1 : std::min<int64_t>(nd::threadCount(), count);
      for (int64_t i = 1; i < wanted; ++i) threads.emplace_back(work);
      work();
    }
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
    return batch;
  }

 private:
  void write(Pixels image, uint8_t* planes) const {
    ImageOptions options = size_;
    if (image.height != size_.height || image.width != size_.width) options.resize = compiled_->resize(0);
    image = converted(std::move(image), options);
    const int64_t channels = size_.channels;
    const int64_t pixels = size_.height * size_.width;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const uint8_t* from = image.bytes.data() + (bgr_ && channel < 3 ? 2 - channel : channel);
      for (int64_t pixel = 0; pixel < pixels; ++pixel) *planes++ = from[pixel * channels];
    }
  }

  ImageOptions size_;
  std::shared_ptr<const CompiledSignature> compiled_;
  bool bgr_;
};

/// Images are decoded once if they fit in memory, and otherwise for each batch.
class ImageExamples : public IndexedExamples {
 public:
  ImageExamples(ImageList images, std::vector<int64_t> classes, ImageEncoder encoder, bool decodeNow)
      : images_(std::move(images)), classes_(std::move(classes)), encoder_(std::move(encoder)) {
    known_.metadata = images_.origins;
    if (!classes_.empty()) known_.labels = {nd::array(classes_, {images_.size(), 1})};
    if (!decodeNow) return;
    known_.features = {encoder_.encode(images_, indexRange(0, images_.size()))};
    images_.decode = nullptr;
  }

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
  const Pixels first = converted(images.read(0, {}), {});
  const nd::Shape own{first.channels, first.height, first.width};
  for (size_t axis = 0; axis < 3; ++axis) shape[axis] = shape[axis] == -1 ? own[axis] : shape[axis];
  context.warn("size", source.warning("the model does not record an image size, so all images are read as ", shape,
                                      ", going by the first."));
  return shape;
}

std::vector<int64_t> classesOf(const ImageList& images, const std::vector<std::string>& labels, const DataPlace& source,
                               ReadContext& context) {
  const Signature& signature = context.signature();
  if (signature.outputs.size() != 1 || signature.outputs[0].task != Task::Classification) {
    throw source.error("each image has one class, which is not what the model predicts.");
  }
  const bool numbered = !signature.training || signature.training->format != "images";
  std::vector<int64_t> classes;
  for (int64_t i = 0; i < images.size(); ++i) {
    const auto place = [&] { return DataPlace{images.place(i)}; };
    const bool asBefore = i > 0 && labels[i] == labels[i - 1];
    classes.push_back(asBefore ? classes.back() : classNumber(labels[i], 0, numbered, context, place));
  }
  return classes;
}

/// `labels` are read only if the context has labels.
LoadedSource load(ImageList images, const std::vector<std::string>& labels, const DataPlace& source,
                  ReadContext& context) {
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
      context.hasLabels() ? classesOf(images, labels, source, context) : std::vector<int64_t>();
  return {.examples = std::make_shared<ImageExamples>(std::move(images), std::move(classes), std::move(encoder),
                                                      inMemory || !exceedsMemory(bytes)),
          .inputs = {{shape, source}},
          .channelsFirst = true};
}

}  // namespace

FittedSource fitImages(const ImageSource& source, const ReadContext& context) {
  std::vector<fs::path> files = listImages(source.path, context);
  const std::vector<std::string> labels = classFolders(source.path, files);
  const ModelHints::Input hint = context.inputHint(0);
  const ImageOptions size = chooseImageSize(source, files, toChannelsFirst(hint.shape, hint.layout));
  const ImageSignature image{size.height, size.width, size.channels, context.compiled->channelOrder(0), source.resize};
  const DataPlace place{{source.path}};
  const Signature signature{.inputs = {{.image = image}},
                            .outputs = {outputOfLabels(labels, source.classes, place, context)},
                            .training = TrainingData{.format = source.typeName()}};
  ReadContext fitted = context.with(signature);
  return {signature, load(listOf(std::move(files)), labels, place, fitted)};
}

LoadedSource loadImages(const ImageSource& source, ReadContext& context) {
  std::vector<fs::path> files = listImages(source.path, context);
  const auto labels = context.hasLabels() ? classFolders(source.path, files) : std::vector<std::string>();
  return load(listOf(std::move(files)), labels, {{source.path}}, context);
}

LoadedSource loadImages(const Images& images, ReadContext& context) {
  const auto labels = context.hasLabels() ? labelsOf(images) : std::vector<std::string>();
  return load(listOf(images), labels, {{kInMemory}}, context);
}

std::vector<OutputSignature> outputsOf(const ImageSource& source, const ReadContext& context) {
  const std::vector<std::string> labels = classFolders(source.path, listImages(source.path, context));
  return {outputOfLabels(labels, source.classes, {{source.path}}, context)};
}

std::vector<OutputSignature> outputsOf(const Images& images, const ReadContext& context) {
  return {outputOfLabels(labelsOf(images), {}, {{kInMemory}}, context)};
}

}  // namespace dl4cpp::data
