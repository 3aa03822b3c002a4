#include "pipeline/prepare.h"

#include <algorithm>
#include <span>

#include "normalize/scaling.h"
#include "sets/arrays.h"
#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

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

bool scalesChannels(const CompiledSignature& compiled, size_t index) {
  const nd::Shape& shape = compiled.input(index).shape;
  const int64_t pairs = std::ssize(compiled.inputScaling(index).center);
  if (pairs <= 1 || shape.size() < 2 || trainedChannelsFirst(compiled.signature)) return true;
  return pairs != shape.front() || (!compiled.signature.training && pairs == shape.back());
}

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
