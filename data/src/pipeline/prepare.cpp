#include "pipeline/prepare.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "normalize/scaling.h"
#include "sets/arrays.h"
#include "sets/random.h"
#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

struct Change {
  bool mirrorX;
  bool mirrorY;
  int64_t right;
  int64_t down;
};

/// `to` holds zeros, which stay where the shifted image does not reach. `Element` is any type of the right size.
template <class Element>
void changeImage(const Element* from, Element* to, const nd::Shape& shape, const Change& change) {
  const int64_t height = shape[2];
  const int64_t width = shape[3];
  const int64_t count = width - std::abs(change.right);
  const int64_t firstColumn = std::max<int64_t>(0, -change.right);
  for (int64_t c = 0; c < shape[1] && count > 0; ++c) {
    for (int64_t y = std::max<int64_t>(0, change.down); y < height + std::min<int64_t>(0, change.down); ++y) {
      const Element* row =
          from + (c * height + (change.mirrorY ? height - 1 - y + change.down : y - change.down)) * width;
      Element* target = to + (c * height + y) * width + std::max<int64_t>(0, change.right);
      if (change.mirrorX) {
        std::reverse_copy(row + width - firstColumn - count, row + width - firstColumn, target);
      } else {
        std::copy_n(row + firstColumn, count, target);
      }
    }
  }
}

template <class Element>
nd::Tensor changeImages(const nd::Tensor& images, const std::vector<Change>& changes) {
  const nd::Tensor source = images.castTo(nd::dataTypeOf<Element>()).contiguous();
  const nd::Tensor result = nd::zeros(source.shape(), source.dtype());
  const int64_t size = nd::elementCount(exampleShape(source));
  for (size_t i = 0; i < changes.size(); ++i) {
    changeImage(source.data<Element>() + i * size, result.data<Element>() + i * size, source.shape(), changes[i]);
  }
  return result;
}

nd::Tensor changeImages(const nd::Tensor& images, const std::vector<Change>& changes) {
  if (images.dtype() == nd::DataType::UInt8) return changeImages<uint8_t>(images, changes);
  if (images.dtype() == nd::DataType::Float32) return changeImages<float>(images, changes);
  return changeImages<double>(images, changes);
}

/// Turns [examples, 1, ...] into [examples, classes, ...].
nd::Tensor oneHot(const nd::Tensor& numbers, int64_t classes) {
  nd::Shape shape = numbers.shape();
  shape[1] = classes;
  const nd::Tensor rows = nd::zeros(shape, nd::DataType::Float32);
  auto* values = rows.data<float>();
  const int64_t steps = nd::elementCount(exampleShape(numbers));
  int64_t i = 0;
  for (const int64_t number : numbers.toVector<int64_t>()) {
    if (number < classes) values[(i / steps * classes + number) * steps + i % steps] = 1;
    ++i;
  }
  return rows;
}

nd::Tensor scaledAs(nd::DataType dtype, const Scaling& scaling, const nd::Tensor& x, const nd::Tensor& mask) {
  if (scaling.empty()) return x.castTo(dtype);
  const nd::Tensor scaled = scaleTo(dtype, scaling, asScaled(x, scaling), mask);
  return scaled.shape() == x.shape() ? scaled : scaled.reshape(x.shape());
}

/// Returns whether the scaling of a channels-last input goes along its channels. It does not if it was fitted on arrays
/// that were read as they are, since statistics are always taken along axis 1.
bool scalesChannels(const CompiledSignature& compiled, size_t index) {
  const nd::Shape& shape = compiled.input(index).shape;
  const int64_t pairs = std::ssize(compiled.inputScaling(index).center);
  if (pairs <= 1 || shape.size() < 2 || trainedChannelsFirst(compiled.signature)) return true;
  return pairs != shape.front() || (!compiled.signature.training && pairs == shape.back());
}

nd::Tensor encodeFeatures(nd::Tensor x, const nd::Tensor& mask, const CompiledSignature& compiled, size_t index,
                          bool channelsFirst, nd::DataType dtype) {
  const Scaling& scaling = compiled.inputScaling(index);
  const bool needsLayout = x.rank() > 2 && (channelsFirst || scaling.center.size() > 1);
  const std::optional<Layout> layout = needsLayout ? compiled.inputLayout(index) : compiled.input(index).layout;
  if (x.rank() <= 2 || layout != Layout::ChannelsLast) return scaledAs(dtype, scaling, x, mask);
  if (channelsFirst) x = x.moveAxis(1, -1);
  if (scaling.empty() || !scalesChannels(compiled, index)) return scaledAs(dtype, scaling, x, mask).contiguous();
  return scaledAs(dtype, scaling, x.moveAxis(-1, 1), mask).moveAxis(1, -1).contiguous();
}

/// Moves an axis of the labels of a channels-last output, and of their mask if that has the axis too.
template <class Move>
void moveLabels(MultiDataSet& batch, const CompiledSignature& compiled, Move move) {
  for (size_t i = 0; i < batch.labels.size(); ++i) {
    nd::Tensor& labels = batch.labels[i];
    if (labels.rank() <= 2 || compiled.outputLayout(i) != Layout::ChannelsLast) continue;
    labels = move(labels);
    const nd::Tensor mask = batch.labelsMask(i);
    if (mask.defined() && mask.rank() == labels.rank()) batch.labelsMasks[i] = move(mask);
  }
}

}  // namespace

void reshapeFeatures(MultiDataSet& batch, const CompiledSignature& compiled, bool channelsFirst) {
  for (size_t i = 0; i < batch.features.size(); ++i) {
    nd::Tensor& features = batch.features[i];
    const nd::Shape wanted = compiled.readShape(i, channelsFirst);
    if (std::ranges::equal(std::span(features.shape()).subspan(1), wanted)) continue;
    nd::Shape shape = adaptShape(exampleShape(features), wanted);
    shape.insert(shape.begin(), features.dim(0));
    features = features.reshape(shape);
  }
}

void augmentImages(MultiDataSet& batch, const Augment& augment, uint64_t seed, int64_t epoch, int64_t firstPosition) {
  std::vector<Change> changes;
  for (int64_t i = 0; i < batch.features[0].dim(0); ++i) {
    Generator random(seed, Generator::Use::Augment, epoch, firstPosition + i);
    const auto shift = [&] { return random.below(2 * augment.crop + 1) - augment.crop; };
    changes.push_back(
        {random.below(2) == 1 && augment.flip, random.below(2) == 1 && augment.flipVertical, shift(), shift()});
  }
  // Labels that are images of the same size, as in segmentation, move with their features.
  nd::Shape plane;
  for (nd::Tensor& features : batch.features) {
    if (features.rank() != 4) continue;
    features = changeImages(features, changes);
    plane = {features.dim(2), features.dim(3)};
  }
  for (nd::Tensors* arrays : {&batch.labels, &batch.labelsMasks}) {
    for (nd::Tensor& array : *arrays) {
      if (array.defined() && array.rank() == 4 && plane == nd::Shape{array.dim(2), array.dim(3)}) {
        array = changeImages(array, changes);
      }
    }
  }
}

nd::Tensor asScaled(const nd::Tensor& x, const Scaling& scaling) {
  const int64_t features = std::ssize(scaling.center);
  const bool reshaped =
      features > 1 && x.rank() > 1 && x.dim(1) != features && nd::elementCount(exampleShape(x)) % features == 0;
  return reshaped ? x.reshape({x.dim(0), features, -1}) : x;
}

void encodeForModel(MultiDataSet& batch, const CompiledSignature& compiled, bool channelsFirst, nd::DataType dtype) {
  for (size_t i = 0; i < batch.features.size(); ++i) {
    batch.features[i] = encodeFeatures(batch.features[i], batch.featuresMask(i), compiled, i, channelsFirst, dtype);
  }
  for (size_t i = 0; i < batch.labels.size(); ++i) {
    const OutputSignature& output = compiled.output(i);
    nd::Tensor& labels = batch.labels[i];
    if (output.task == Task::Classification && labels.dim(1) == 1 && output.size > 1 && !output.classNumbers) {
      labels = oneHot(labels, output.size);
    }
    labels = scaledAs(dtype, compiled.outputScaling(i), labels, batch.labelsMask(i));
  }
  for (nd::Tensors* masks : {&batch.featuresMasks, &batch.labelsMasks}) {
    for (nd::Tensor& mask : *masks) {
      if (mask.defined()) mask = mask.castTo(dtype);
    }
  }
  moveLabels(batch, compiled, [](const nd::Tensor& array) { return array.moveAxis(1, -1).contiguous(); });
}

void restoreChannelsFirst(MultiDataSet& batch, const CompiledSignature& compiled) {
  for (size_t i = 0; i < batch.features.size(); ++i) {
    nd::Tensor& features = batch.features[i];
    const bool last = features.rank() > 2 && compiled.input(i).layout == Layout::ChannelsLast;
    if (last && scalesChannels(compiled, i)) features = features.moveAxis(-1, 1);
  }
  moveLabels(batch, compiled, [](const nd::Tensor& array) { return array.moveAxis(-1, 1); });
}

}  // namespace dl4cpp::data
