#include <algorithm>
#include <tuple>

#include "dl4cpp/nd/ops.h"
#include "pipeline/prepare.h"

// These lead from a model's tensors back to what evaluations and reports show.
namespace dl4cpp::data {
namespace {

/// Gives `values` along axis 1 of a tensor like `x`.
nd::Tensor perColumnOf(const nd::Tensor& x, const std::vector<double>& values) {
  nd::Shape shape(x.rank(), 1);
  shape[1] = -1;
  return nd::array(values, shape).castTo(x.dtype());
}

/// Undoes asinh(x / unit) along axis 1, wherever the unit is not 0.
nd::Tensor withoutLogs(const nd::Tensor& x, const std::vector<double>& units) {
  const bool fits = x.rank() > 1 && x.dim(1) == std::ssize(units);
  if (!fits || std::ranges::count(units, 0) == std::ssize(units)) return x;
  const nd::Tensor unit = perColumnOf(x, units);
  return nd::where(unit, nd::sinh(x) * unit, x);
}

nd::Tensor tempered(const nd::Tensor& probabilities, double temperature, bool compete) {
  const nd::Tensor logs = nd::log(probabilities);
  if (compete && probabilities.dim(1) > 1) return nd::softmax(logs / temperature, 1);
  return nd::sigmoid((logs - nd::log1p(-probabilities)) / temperature);
}

/// `amounts` are still scaled.
nd::Tensor notBelowZero(const nd::Tensor& amounts, const OutputSignature& output) {
  const Scaling scaling = output.scaling.value_or(Scaling());
  std::vector<double> zeros(amounts.dim(1));
  for (size_t i = 0; !scaling.empty() && i < zeros.size(); ++i) {
    zeros[i] = -scaling.center[i % scaling.center.size()] * scaling.scale.at(i % scaling.center.size());
  }
  return nd::maximum(amounts, perColumnOf(amounts, zeros));
}

/// Quantiles that cross are put in order, which never makes them worse (Chernozhukov et al., 2010).
std::pair<nd::Tensor, nd::Tensor> medianAndInterval(const nd::Tensor& output, const std::vector<double>& quantiles) {
  nd::Shape shape = output.shape();
  shape[1] = -1;
  shape.insert(shape.begin() + 1, std::ssize(quantiles));
  const nd::Tensor sorted = nd::sort(output.reshape(shape), 1);
  return {sorted.select(1, std::ranges::find(quantiles, 0.5) - quantiles.begin()),
          nd::stack({sorted.select(1, 0), sorted.select(1, -1)}, 1)};
}

}  // namespace

BatchOutputs Preprocessing::forEvaluation(MultiDataSet batch, nd::Tensors outputs) const {
  restoreChannelsFirst(batch, *compiled_);
  nd::Tensors intervals(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    nd::Tensor& output = outputs[i];
    if (output.rank() == 1) output = output.expandDims(1);
    if (output.rank() > 2 && compiled_->outputLayout(i) == Layout::ChannelsLast) output = output.moveAxis(-1, 1);
    if (i >= compiled_->outputs.size()) continue;
    const bool classification = compiled_->task(i) == Task::Classification;
    if (compiled_->logits(i))
      output = classification && output.dim(1) > 1 ? nd::softmax(output, 1) : nd::sigmoid(output);
    const OutputSignature& own = compiled_->output(i);
    if (own.temperature && own.task != Task::Regression) output = tempered(output, *own.temperature, classification);
    if (own.nonNegative) output = notBelowZero(output, own);
    if (!own.quantiles.empty()) std::tie(output, intervals[i]) = medianAndInterval(output, own.quantiles);
    // A stated signature need not say that two classes share a unit, and then the labels have a column for each.
    const bool twoColumns = i < batch.labels.size() && batch.labels[i].rank() > 1 && batch.labels[i].dim(1) == 2;
    if (classification && output.dim(1) == 1 && twoColumns) batch.labels[i] = batch.labels[i].slice(1, 1);
  }
  return {std::move(batch), std::move(outputs), std::move(intervals)};
}

nd::Tensor Preprocessing::revertLabels(const nd::Tensor& values, size_t output) const {
  return withoutLogs(compiled_->outputScaling(output).revert(values), logUnitsOf(compiled_->output(output)));
}

nd::Tensor Preprocessing::revertFeatures(const nd::Tensor& values, size_t input) const {
  const Scaling& scaling = compiled_->inputScaling(input);
  nd::Tensor features = scaling.empty() ? values : scaling.revert(asScaled(values, scaling)).reshape(values.shape());
  std::vector<double> units;
  for (const Column& column : compiled_->input(input).columns) {
    const size_t first = units.size();
    units.resize(first + column.width());
    if (column.logUnit && column.isNumber()) units[first] = *column.logUnit;
  }
  features = withoutLogs(features, units);
  if (compiled_->input(input).image.order != ChannelOrder::Bgr || features.rank() != 4 || features.dim(1) < 3) {
    return features;
  }
  nd::Tensor rgb = features.dup();
  rgb.select(1, 0).assign(features.select(1, 2));
  rgb.select(1, 2).assign(features.select(1, 0));
  return rgb;
}

}  // namespace dl4cpp::data
