#include "dl4cpp/data/internal/signature_ops.h"

#include <algorithm>

#include "dl4cpp/nd/ops.h"
#include "pipeline/prepare.h"
#include "signature/compiled.h"

namespace dl4cpp::data {
namespace {

using nd::DataType;
using nd::Tensor;

/// Gives `values` along axis 1 of a tensor like `x`.
Tensor alongUnits(const std::vector<double>& values, const Tensor& x) {
  nd::Shape shape(x.rank(), 1);
  shape[1] = -1;
  return nd::array(values, shape).castTo(x.dtype());
}

Tensor scaled(const Tensor& given, const Scaling& scaling) {
  if (scaling.empty()) return given;
  const Tensor x = asScaled(given, scaling);
  Tensor y = (x - alongUnits(scaling.center, x)) * alongUnits(scaling.scale, x);
  if (!scaling.clip.empty()) {
    const Tensor clip = alongUnits(scaling.clip, x);
    y = y / nd::sqrt(1 + nd::square(y * nd::where(clip, 1 / clip, 0)));
  }
  return y.reshape(given.shape());
}

bool isImage(const InputSignature& input) {
  return input.columns.empty() && input.image.height && input.shape.size() == 3;
}

/// Returns the features [N, width] of a column. `firstIndex` is the start of its run of indices, if it has one.
Tensor encoded(const Column& column, const Tensor& cells, const Signature& signature, int64_t firstIndex) {
  const Tensor x = cells.expandDims(1);
  if (column.isCategory()) {
    Tensor isEach = nd::equal(x, nd::array(column.categories)).castTo(DataType::Float64);
    if (!column.indexed) return isEach;
    const Tensor numbers = nd::arange(1, static_cast<double>(column.categories.size() + 1), 1, DataType::Float64);
    return nd::sum(isEach * numbers, {1}, /*keepDims=*/true) + firstIndex;
  }
  const Missing policy = signature.missing.value_or(Missing::Error);
  Tensor y =
      policy == Missing::Error ? x : nd::where(nd::isNaN(x), policy == Missing::Zero ? 0 : column.fill.value_or(0), x);
  if (column.logUnit) y = nd::asinh((y / *column.logUnit).castTo(DataType::Float32)).castTo(DataType::Float64);
  return column.missingIndicator ? nd::concat({y, nd::isNaN(x).castTo(DataType::Float64)}, 1) : y;
}

/// Takes pixels [N, height, width, channels] in RGB order, or an array as the model takes it.
Tensor encoded(const CompiledSignature& compiled, size_t index, const Tensor& raw) {
  const InputSignature& input = compiled.input(index);
  const bool isLast = raw.rank() > 2 && (isImage(input) || scalesChannels(compiled, index)) &&
                      compiled.inputLayout(index) == Layout::ChannelsLast;
  Tensor x = raw.castTo(DataType::Float32);
  if (isImage(input) || isLast) x = x.moveAxis(-1, 1);
  if (isImage(input) && x.dim(1) >= 3 && compiled.channelOrder(index) == ChannelOrder::Bgr)
    x = nd::gather(x, nd::array<int64_t>({2, 1, 0, 3}).slice(0, 0, x.dim(1)), 1);
  x = scaled(x, isImage(input) ? compiled.pixelScaling(index) : compiled.inputScaling(index));
  return isLast ? x.moveAxis(1, -1) : x;
}

Tensor amountsOf(const CompiledSignature& compiled, size_t index, const Tensor& output) {
  Tensor y = output.castTo(DataType::Float64);
  if (const Scaling& scaling = compiled.outputScaling(index); !scaling.empty())
    y = y / alongUnits(scaling.scale, y) + alongUnits(scaling.center, y);
  const std::vector<double> units = logUnitsOf(compiled.output(index));
  if (std::ranges::count(units, 0) == std::ssize(units)) return y;
  return nd::where(alongUnits(units, y), nd::sinh(y.castTo(DataType::Float32)) * alongUnits(units, y), y);
}

Named<Tensor> classesOf(const CompiledSignature& compiled, size_t index, Tensor probabilities) {
  const OutputSignature& own = compiled.output(index);
  if (own.task == Task::MultiLabel)
    return {{"prediction", nd::greater(probabilities, own.threshold.value_or(0.5))}, {"probabilities", probabilities}};
  compiled.requireClasses(index);
  if (probabilities.dim(1) == 1) probabilities = nd::concat({1 - probabilities, probabilities}, 1);
  Tensor chosen = nd::argMax(probabilities, {1});
  if (own.classes.size() == 2 && own.threshold.value_or(0.5) != 0.5) {
    const auto positive = static_cast<int64_t>(compiled.positiveClass(index));
    chosen = nd::where(nd::greater(probabilities.select(1, positive), own.threshold.value()), positive, 1 - positive);
  }
  // A name for each pixel would be of no use.
  return {{"prediction", chosen.rank() > 2 ? chosen : nd::gather(nd::array(own.classes), chosen)},
          {"probabilities", probabilities}};
}

}  // namespace

std::vector<RawInput> rawInputsOf(const Preprocessing& preprocessing) {
  const CompiledSignature compiled(preprocessing.signature());
  std::vector<std::string> missing;
  if (compiled.signature.window) missing.emplace_back("the windows of a forecast");
  if (compiled.signature.sequence) missing.emplace_back("the grouping of rows into sequences");
  std::vector<RawInput> raw;
  for (size_t i = 0; i < compiled.signature.inputs.size(); ++i) {
    const InputSignature& input = compiled.input(i);
    if (!input.vocabulary.empty() || (input.tokenizer && input.columns.empty())) missing.emplace_back("the tokenizer");
    if (isImage(input)) {
      const nd::Shape shape = compiled.readShape(i, /*channelsFirst=*/true);
      raw.push_back({i == 0 ? "image" : str("image_", i), DataType::UInt8, {shape[1], shape[2], shape[0]}});
    } else if (input.columns.empty()) {
      raw.push_back({i == 0 ? "features" : str("features_", i), DataType::Float32, input.shape});
    }
    for (const Column& column : input.columns) {
      if (!column.isNumber() && !column.isCategory())
        missing.push_back(str("the ", toNode(column.kind), " column ", quote(column.name)));
      raw.push_back({column.name, column.isCategory() ? DataType::String : DataType::Float64, {}});
    }
  }
  if (!missing.empty()) throw UnsupportedError(join(missing));
  return raw;
}

nd::Tensors featuresOf(const Preprocessing& preprocessing, const nd::Tensors& raw) {
  const CompiledSignature compiled(preprocessing.signature());
  nd::Tensors features;
  auto next = raw.begin();
  for (const InputSignature& input : compiled.signature.inputs) {
    if (input.columns.empty()) {
      features.push_back(encoded(compiled, features.size(), *next++));
      continue;
    }
    nd::Tensors parts;
    for (int64_t firstIndex = 0; const Column& column : input.columns) {
      parts.push_back(encoded(column, *next++, compiled.signature, firstIndex));
      if (column.indexed) firstIndex += 1 + std::ssize(column.categories);
    }
    nd::Shape shape{parts[0].dim(0)};
    std::ranges::copy(input.shape, std::back_inserter(shape));
    features.push_back(scaled(nd::concat(parts, 1).reshape(shape), compiled.inputScaling(features.size())));
  }
  return features;
}

Named<Tensor> answersOf(const Preprocessing& preprocessing, const nd::Tensors& outputs) {
  const CompiledSignature compiled(preprocessing.signature());
  const BatchOutputs evaluated = preprocessing.forEvaluation({}, outputs);
  Named<Tensor> all;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Named<Tensor> answers;
    if (compiled.task(i) == Task::Regression) {
      const auto reverted = [&](const Tensor& amounts) {
        const Tensor y = amountsOf(compiled, i, amounts);
        return y.rank() == 2 && y.dim(1) == 1 ? y.squeeze({1}) : y;
      };
      answers.emplace_back("prediction", reverted(evaluated.outputs[i]));
      if (const Tensor& ends = evaluated.intervals[i]; ends.defined())
        answers.emplace_back("interval", nd::stack({reverted(ends.select(1, 0)), reverted(ends.select(1, 1))}, 1));
    } else {
      answers = classesOf(compiled, i, evaluated.outputs[i]);
    }
    for (auto& [name, values] : answers)
      all.emplace_back(outputs.size() > 1 ? str(compiled.output(i).name, '_', name) : name, values);
  }
  return all;
}

}  // namespace dl4cpp::data
