#include "pipeline/fit_normalizer.h"

#include <algorithm>

#include "normalize/scaling.h"
#include "pipeline/labels.h"

namespace dl4cpp::data {
namespace {

constexpr int64_t kExamplesAtOnce = 64;

bool needsStatistics(Normalize method) { return method != Normalize::None && method != Normalize::Image; }

std::vector<Statistics> statisticsFor(const std::vector<Normalize>& methods) {
  std::vector<Statistics> statistics;
  for (const Normalize method : methods) statistics.emplace_back(method == Normalize::Robust);
  return statistics;
}

Scaling scalingFor(Normalize method, const Statistics& statistics) {
  if (method == Normalize::Standardize) return statistics.standardize();
  if (method == Normalize::Robust) return statistics.robust();
  if (method == Normalize::MinMax) return statistics.minMax(0, 1);
  return method == Normalize::Image ? Scaling::minMax({0}, {255}) : Scaling();
}

std::vector<Normalize> featureMethods(const DataConfig& config, const Signature& signature, const ModelHints& model) {
  std::vector<Normalize> methods = config.normalize;
  if (methods.size() <= 1)
    methods.assign(signature.inputs.size(), methods.empty() ? Normalize::None : Normalize{methods[0]});
  if (methods.size() != signature.inputs.size()) {
    throw InputError({.name = "normalize"}, str("\"normalize\" lists ", methods.size(), " ways, but the data have ",
                                                signature.inputs.size(), " inputs."));
  }
  for (size_t i = 0; i < methods.size(); ++i) {
    const InputSignature& input = signature.inputs[i];
    if (!input.vocabulary.empty() || input.tokenizer || model.holdsIndices(i, input.name)) methods[i] = Normalize::None;
  }
  return methods;
}

std::vector<Normalize> labelMethods(const DataConfig& config, const Signature& signature, const ModelHints& model) {
  const auto fitted = std::ranges::find_if(config.normalize, needsStatistics);
  const Normalize method = fitted != config.normalize.end() ? *fitted : Normalize::Standardize;
  std::vector<Normalize> methods;
  for (const OutputSignature& output : signature.outputs) {
    const LabelForm form = model.output(methods.size(), output.name).form;
    const bool byDefault = fitted != config.normalize.end() &&
                           (form == LabelForm::Values || form == LabelForm::Magnitudes || form == LabelForm::Any);
    const bool scaled = output.task == Task::Regression && config.normalizeLabels.value_or(byDefault);
    methods.push_back(!scaled ? Normalize::None : form == LabelForm::Magnitudes ? Normalize::Standardize : method);
  }
  return methods;
}

/// Standardizing would blow a rare category up to many deviations.
void spareCategories(const std::vector<Column>& columns, Scaling& scaling) {
  const auto hasFlags = [](const Column& column) { return column.isCategory() || column.missingIndicator; };
  if (scaling.empty() || std::ranges::none_of(columns, hasFlags)) return;
  Scaling spared;
  for (const Column& column : columns) {
    for (int64_t i = 0; i < column.width(); ++i) {
      const bool isFlag = column.isCategory() || (column.missingIndicator && i + 1 == column.width());
      const size_t feature = std::min(spared.center.size(), scaling.center.size() - 1);
      spared.center.push_back(isFlag ? 0 : scaling.center[feature]);
      spared.scale.push_back(isFlag ? 1 : scaling.scale[feature]);
      if (!scaling.clip.empty()) spared.clip.push_back(isFlag ? 0 : scaling.clip[feature]);
    }
  }
  scaling = std::move(spared);
}

/// A constant channel is not scaled, so once augmentation moved it, it would drown the others. It takes their scale.
void scaleConstantChannels(Scaling& scaling) {
  if (scaling.empty()) return;
  const double least = std::ranges::min(scaling.scale);
  std::ranges::replace(scaling.scale, 1.0, least);
}

/// Returns the scaling of labels that continue the series in an input, whose own scaling then loses its clip.
Scaling scalingOfForecast(const Signature& signature, const OutputSignature& output, std::vector<Scaling>& features) {
  const auto holdsLabels = [&](const InputSignature& input) {
    const auto isSame = [](const Column& a, const Column& b) { return a.position == b.position && a.width() == 1; };
    return std::ranges::equal(input.columns, output.label, isSame);
  };
  const auto input = std::ranges::find_if(signature.inputs, holdsLabels);
  if (input == signature.inputs.end()) {
    throw InputError({.name = "inputs"},
                     "the output layer continues the series in its first input, so the data need an input with "
                     " just the label's columns and no `missing_indicator`.");
  }
  Scaling& own = features[input - signature.inputs.begin()];
  own.clip.clear();
  Scaling scaling;
  for (size_t i = 0; !own.empty() && i < output.label.size(); ++i) {
    const size_t feature = std::min(i, own.center.size() - 1);
    scaling.center.insert(scaling.center.end(), signature.window->horizon, own.center[feature]);
    scaling.scale.insert(scaling.scale.end(), signature.window->horizon, own.scale[feature]);
  }
  return scaling;
}

}  // namespace

Normalizer fitNormalizer(const DataConfig& config, Subset& training, const Signature& signature,
                         const ModelHints& model) {
  const std::vector<Normalize> forFeatures = featureMethods(config, signature, model);
  const std::vector<Normalize> forLabels = labelMethods(config, signature, model);
  std::vector<Statistics> ofFeatures = statisticsFor(forFeatures);
  std::vector<Statistics> ofLabels = statisticsFor(forLabels);

  const bool read =
      std::ranges::any_of(forFeatures, needsStatistics) || std::ranges::any_of(forLabels, needsStatistics);
  for (int64_t start = 0; read && start < training.size(); start += kExamplesAtOnce) {
    const MultiDataSet batch = training.take({}, 0, start, std::min(kExamplesAtOnce, training.size() - start));
    for (size_t i = 0; i < forFeatures.size(); ++i) {
      if (!needsStatistics(forFeatures[i])) continue;
      // Rows that become images are scaled by channel like any others, so that shifting them does no harm.
      const nd::Shape& shape = signature.inputs[i].shape;
      const nd::Tensor& x = batch.features[i];
      ofFeatures[i].add(shape.size() == 3 ? x.reshape({x.dim(0), shape[0], -1}) : x, batch.featuresMask(i));
    }
    for (size_t i = 0; i < forLabels.size(); ++i) {
      if (needsStatistics(forLabels[i])) ofLabels[i].add(batch.labels[i], batch.labelsMask(i));
    }
  }

  std::vector<Scaling> features(forFeatures.size());
  std::vector<Scaling> labels(forLabels.size());
  std::ranges::transform(forFeatures, ofFeatures, features.begin(), scalingFor);
  std::ranges::transform(forLabels, ofLabels, labels.begin(), scalingFor);
  for (Scaling& scaling : labels) scaling.clip.clear();  // An answer must be able to take any size.
  for (size_t i = 0; i < features.size(); ++i) {
    spareCategories(signature.inputs[i].columns, features[i]);
    if (config.augment && signature.inputs[i].shape.size() == 3) scaleConstantChannels(features[i]);
  }
  for (size_t i = 0; i < labels.size(); ++i) {
    const ModelHints::Output hint = model.output(i, signature.outputs[i].name);
    if (hint.form == LabelForm::Magnitudes) labels[i] = withoutShift(labels[i]);
    if (hint.season && signature.window) labels[i] = scalingOfForecast(signature, signature.outputs[i], features);
  }
  return Normalizer(std::move(features), std::move(labels));
}

}  // namespace dl4cpp::data
