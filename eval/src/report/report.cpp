#include "dl4cpp/eval/report.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/file.h"
#include "report/format.h"
#include "report/quotes.h"
#include "report/tables.h"

namespace dl4cpp::eval {
namespace {

constexpr int64_t kThumbnailSide = 160;

bool holdsImages(const nd::Tensor& features) {
  return features.defined() && features.rank() == 4 && features.size() > 0 &&
         (features.dim(1) == 1 || features.dim(1) == 3);
}

/// Values that are not plainly bytes, such as 0 to 1 or 0 to 16, are stretched to be seen.
nd::Tensor thumbnailOf(const nd::Tensor& image) {
  const int64_t step = (std::max(image.dim(1), image.dim(2)) + kThumbnailSide - 1) / kThumbnailSide;
  const nd::Tensor small = image.slice(1, 0, nd::kEnd, step).slice(2, 0, nd::kEnd, step);
  std::vector<double> values = small.toVector();
  std::ranges::replace_if(values, [](double value) { return !std::isfinite(value); }, 0);
  const auto [low, high] = std::ranges::minmax(values);
  const bool bytes = low > -1 && high > 32 && high < 256;
  std::vector<uint8_t> pixels;
  for (const double value : values) {
    const double level = bytes || low == high ? value : (value - low) / (high - low) * 255;
    pixels.push_back(std::lround(std::clamp(level, 0.0, 255.0)));
  }
  return nd::array(pixels, small.shape());
}

nd::Tensor maskFor(const data::MultiDataSet& batch, size_t output, const nd::Tensor& predictions) {
  if (batch.labelsMask(output).defined() || predictions.rank() != 3) return batch.labelsMask(output);
  for (const nd::Tensor& mask : batch.featuresMasks) {
    if (mask.defined() && mask.shape() == nd::Shape{predictions.dim(0), predictions.dim(2)}) return mask;
  }
  return {};
}

Decision decisionOf(const data::OutputSignature& stated, const data::OutputInfo& output) {
  Decision decision;
  if (stated.threshold) decision.threshold = *stated.threshold;
  if (!output.names.empty() && stated.positive == output.names[0]) decision.positive = 0;
  return decision;
}

}  // namespace

Report::Report(data::Preprocessing preprocessing) : preprocessing_(std::move(preprocessing)) {
  for (const data::OutputInfo& output : preprocessing_.outputs()) {
    // Two classes that share one unit have two names even so, and a lone name says nothing about the other class.
    const bool named = output.task != data::Task::Classification || output.names.size() > 1;
    outputs_.emplace_back(output.task, named ? output.names : std::vector<std::string>(),
                          decisionOf(preprocessing_.signature().outputs.at(outputs_.size()), output));
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (auto forecast = ForecastEvaluation::of(preprocessing_, i)) forecasts_.emplace(i, std::move(*forecast));
  }
}

void Report::eval(const data::MultiDataSet& batch, const nd::Tensors& outputs) { eval({batch, outputs}); }

void Report::eval(const data::BatchOutputs& evaluated) {
  const data::MultiDataSet& batch = evaluated.batch;
  const nd::Tensors& outputs = evaluated.outputs;
  if (batch.labels.size() != outputs_.size() || outputs.size() != outputs_.size()) {
    throw InputError(str("evaluation: the report is of ", outputs_.size(), " outputs, but was given ", outputs.size(),
                         " with ", batch.labels.size(), " arrays of labels"));
  }
  const int64_t count = batch.numExamples();
  const data::Metadata metadata =
      batch.metadata.empty() ? data::Metadata::ofIndices("example", count, examples_) : batch.metadata;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const auto inUsersUnits = [&](const nd::Tensor& values) {
      return outputs_[i].task() == data::Task::Regression
                 ? preprocessing_.revertLabels(values.castTo(nd::DataType::Float64), i)
                 : values;
    };
    outputs_[i].eval(inUsersUnits(batch.labels[i]), inUsersUnits(outputs[i]), maskFor(batch, i, outputs[i]), metadata);
  }
  for (auto& [output, forecast] : forecasts_) forecast.eval(evaluated);
  examples_ += count;
  keepExamples(batch, metadata);
}

void Report::keepExamples(const data::MultiDataSet& batch, const data::Metadata& metadata) {
  const auto images = std::ranges::find_if(batch.features, holdsImages);
  if (images == batch.features.end() && !namesColumns(preprocessing_.signature())) return;
  std::map<std::string, ShownMistake> wanted;
  for (const EvaluationSuite& suite : outputs_) {
    for (const ShownMistake& entry : shownMistakes(suite)) wanted.emplace(entry.key(), entry);
  }
  const auto isStale = [&](const auto& kept) { return !wanted.contains(kept.first); };
  std::erase_if(pictures_, isStale);
  std::erase_if(rows_, isStale);
  std::erase_if(wanted, [&](const auto& one) { return pictures_.contains(one.first) || rows_.contains(one.first); });
  for (int64_t i = 0; i < metadata.size() && !wanted.empty(); ++i) {
    const data::Provenance source = metadata[i];
    for (const auto& [key, entry] : wanted) {
      if (entry.source != source) continue;
      if (images == batch.features.end()) {
        rows_[key] = describeRow(preprocessing_, batch, i, entry.step);
      } else {
        const size_t input = images - batch.features.begin();
        pictures_[key] = thumbnailOf(preprocessing_.revertFeatures(images->slice(0, i, i + 1), input)[0]);
      }
    }
  }
}

std::string Report::outputName(size_t output) const {
  const std::string& name = preprocessing_.outputs()[output].name;
  return name.empty() ? str(output) : name;
}

const Evaluation* Report::segmentation(size_t output) const {
  return preprocessing_.signature().outputs[output].maskColors.empty() ? nullptr : outputs_[output].find<Evaluation>();
}

std::string Report::statsOf(size_t output) const {
  std::string text = outputs_[output].stats();
  if (examples_ > 0 && forecasts_.contains(output)) text += '\n' + forecasts_.at(output).stats();
  if (const Evaluation* pixels = segmentation(output)) text += '\n' + aligned(overlapTable(*pixels));
  return text;
}

Node Report::metricsOf(size_t output) const {
  Node node = outputs_[output].metrics();
  if (forecasts_.contains(output)) node.set("forecast", forecasts_.at(output).metrics());
  const Evaluation* pixels = segmentation(output);
  if (pixels == nullptr) return node;
  const auto overlapOf = [&](std::optional<int64_t> index) {
    const bool occurs = !std::isnan(pixels->iou(index));
    return Node::map({{"iou", occurs ? pixels->iou(index) : Node()}, {"dice", occurs ? pixels->dice(index) : Node()}});
  };
  Node& perClass = node.set("segmentation", overlapOf({})).set("per_class", Node::list());
  for (int64_t i = 0; i < pixels->numClasses(); ++i) perClass.push(overlapOf(i)).set("name", pixels->names()[i]);
  return node;
}

std::string Report::stats() const {
  if (outputs_.size() == 1) return statsOf(0);
  std::vector<std::string> parts;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    parts.push_back(str("== Output ", displayName(outputName(i)), " ==\n", statsOf(i)));
  }
  return join(parts, "\n");
}

Node Report::metrics() const {
  Node node = outputs_.empty() ? Node::map() : metricsOf(0);
  if (trainedOn > 0) node.set("trained_on", trainedOn);
  if (outputs_.size() > 1) {
    Node& all = node.set("outputs", Node::map());
    for (size_t i = 0; i < outputs_.size(); ++i) all.set(outputName(i), metricsOf(i));
  }
  return node;
}

void Report::write(const std::filesystem::path& folder) const {
  writeFile(folder / "evaluation.json", toJson(metrics()));
  writeFile(folder / "report.html", html());
}

}  // namespace dl4cpp::eval
