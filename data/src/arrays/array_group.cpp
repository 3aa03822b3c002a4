#include "arrays/array_group.h"

#include <algorithm>
#include <cmath>

#include "sets/arrays.h"
#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

constexpr int64_t kMaxExampleElements = int64_t{1} << 27;

void requireNumbers(const nd::Tensor& array, const StoredArray& stored) {
  if (array.dtype() != nd::DataType::String) return;
  throw stored.from.error<UnsupportedError>("expected numbers, but found text.");
}

/// NaN may pad masked steps, where it becomes 0. Anywhere else it would poison training.
template <class T>
void requireFinite(const nd::Tensor& array, const nd::Tensor& mask, const StoredArray& stored, int64_t first) {
  const std::span values(array.data<T>(), array.size());
  if (std::ranges::all_of(values, [](T value) { return std::isfinite(value); })) return;
  const nd::Tensor visible = visibleElements(array, mask);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (std::isfinite(values[i])) continue;
    if (!visible.defined() || visible.data<bool>()[i]) {
      throw stored.from.error("example ", first + i / (array.size() / array.dim(0)), " holds ", values[i],
                              ". Fill it in or mask it.");
    }
    values[i] = 0;
  }
}

}  // namespace

ArrayGroup::ArrayGroup(const ArraySource& source, const ReadContext& context) {
  const CompiledSignature& compiled = *context.compiled;
  const std::optional<TrainingData>& training = compiled.signature.training;
  channelsLast_ = source.channelsLast == true || (training && training->channelsLast);
  LocatedArrays located = locateArrays(source, context);
  parts_ = std::move(located.parts);
  names_ = std::move(located.names);
  const StoredArray& first = parts_.features[0];
  for (const auto* arrays : {&parts_.features, &parts_.labels, &parts_.featuresMask, &parts_.labelsMask}) {
    for (const StoredArray& array : *arrays) {
      if (array.shape.empty() || nd::elementCount(array.shape) == 0) {
        throw array.from.error("an array of shape ", array.shape, " holds no examples.");
      }
      if (nd::elementCount(array.shape) / array.shape[0] > kMaxExampleElements) {
        throw array.from.error<UnsupportedError>("an example of ", array.shape, " has more than ", kMaxExampleElements,
                                                 " elements.");
      }
      if (array.shape[0] != first.shape[0]) {
        throw array.from.error(
            "it has ", array.shape[0], " examples, but ",
            first.from.place.name.empty() ? first.from.place.file.string() : quote(first.from.place.name), " has ",
            first.shape[0], ".");
      }
      bytes_ += array.bytes;
      seekable_ = seekable_ && array.seekable;
      files_.add(array.from.place.file);
    }
  }
  const auto requireCount = [&](size_t count, size_t wanted, std::string_view what) {
    if (count == wanted || count == 0 || wanted == 0) return;
    throw first.from.error("expected ", wanted, " arrays of ", what, ", but found ", count, ".");
  };
  requireCount(parts_.features.size(), compiled.inputs.size(), "features");
  requireCount(parts_.labels.size(), compiled.outputs.size(), "labels");
  requireCount(parts_.featuresMask.size(), parts_.features.size(), "features_mask");
  requireCount(parts_.labelsMask.size(), parts_.labels.size(), "labels_mask");

  // Arrays that are read as the model takes them have their labels in its layout too.
  const bool asTheModel = !trainedChannelsFirst(compiled.signature);
  for (size_t i = 0; i < parts_.labels.size(); ++i) {
    const bool known = i < compiled.outputs.size();
    const std::optional<Layout> layout = known ? compiled.output(i).layout : context.outputHint(i).layout;
    labelsEachStep_.push_back(known ? compiled.output(i).sequence : context.outputHint(i).sequence == true);
    labelsLast_.push_back(channelsLast_ || (asTheModel && layout == Layout::ChannelsLast));
  }
  greyImages_ = source.format == ArrayFormat::Idx && !channelsLast_;
}

Stream::Pass ArrayGroup::start(int64_t count, int64_t from) const {
  const auto startAll = [](const std::vector<StoredArray>& arrays) {
    std::vector<StoredArray::Reader> readers;
    for (const StoredArray& array : arrays) readers.push_back(array.start());
    return readers;
  };
  const ArraySource::Parts<StoredArray::Reader> readers{startAll(parts_.features), startAll(parts_.labels),
                                                        startAll(parts_.featuresMask), startAll(parts_.labelsMask)};
  return [this, readers, count, next = from]() mutable {
    const int64_t first = std::exchange(next, std::min(size(), next + count));
    if (first == next) return MultiDataSet();
    const auto readAll = [&](const std::vector<StoredArray::Reader>& list) {
      nd::Tensors arrays;
      for (const StoredArray::Reader& read : list) arrays.push_back(read(first, next - first).contiguous());
      return arrays;
    };
    return arrange(
        {readAll(readers.features), readAll(readers.labels), readAll(readers.featuresMask), readAll(readers.labelsMask),
         Metadata::ofIndices(parts_.features[0].from.place.file.string(), next - first, first)},
        first);
  };
}

MultiDataSet ArrayGroup::arrange(MultiDataSet set, int64_t first) const {
  const auto arrangeOne = [&](nd::Tensor array, bool addAxis, const nd::Tensor& mask, const StoredArray& stored) {
    if (nd::isHalf(array.dtype())) array = array.castTo(nd::DataType::Float32);
    if (addAxis || array.rank() == 1) array = array.expandDims(1);
    if (array.dtype() == nd::DataType::Float32) requireFinite<float>(array, mask, stored, first);
    if (array.dtype() == nd::DataType::Float64) requireFinite<double>(array, mask, stored, first);
    return array;
  };
  for (size_t i = 0; i < set.featuresMasks.size(); ++i) requireNumbers(set.featuresMasks[i], parts_.featuresMask[i]);
  for (size_t i = 0; i < set.labelsMasks.size(); ++i) requireNumbers(set.labelsMasks[i], parts_.labelsMask[i]);
  for (size_t i = 0; i < set.features.size(); ++i) {
    nd::Tensor& features = set.features[i];
    requireNumbers(features, parts_.features[i]);
    if (channelsLast_ && features.rank() > 2) features = features.moveAxis(-1, 1).contiguous();
    features = arrangeOne(features, greyImages_ && features.rank() == 3, set.featuresMask(i), parts_.features[i]);
  }
  for (size_t i = 0; i < set.labels.size(); ++i) {
    nd::Tensor& labels = set.labels[i];
    if (labels.size() > labels.dim(0)) requireNumbers(labels, parts_.labels[i]);  // Else they may name classes.
    if (labelsLast_[i] && labels.rank() > 2) {
      const nd::Tensor mask = set.labelsMask(i);
      const bool alike = mask.defined() && mask.rank() == labels.rank() && mask.dim(1) == labels.dim(1) &&
                         (mask.dim(-1) == 1 || mask.dim(-1) == labels.dim(-1));
      if (alike) set.labelsMasks[i] = mask.moveAxis(-1, 1).contiguous();
      labels = labels.moveAxis(-1, 1).contiguous();
    }
    labels = arrangeOne(labels, labelsEachStep_[i] && labels.rank() == 2, set.labelsMask(i), parts_.labels[i]);
  }
  return set;
}

}  // namespace dl4cpp::data
