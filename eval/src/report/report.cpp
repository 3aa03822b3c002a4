#include "dl4cpp/eval/report.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/file.h"
#include "dl4cpp/eval/internal/scoring.h"
#include "report/format.h"
#include "report/quotes.h"
#include "report/tables.h"

namespace dl4cpp::eval {

Report::Report(data::Preprocessing preprocessing) : preprocessing_(std::move(preprocessing)) {
  for (size_t i = 0; i < preprocessing_.outputs().size(); ++i) {
    outputs_.push_back(suiteFor(preprocessing_, i));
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
    Scored scored = Scored::of(preprocessing_, evaluated, i);
    scored.metadata = metadata;
    scored.addTo(outputs_[i]);
  }
  for (auto& [output, forecast] : forecasts_) forecast.eval(evaluated);
  examples_ += count;
  keepExamples(batch, metadata);
}

void Report::keepExamples(const data::MultiDataSet& batch, const data::Metadata& metadata) {
  const bool images = std::ranges::any_of(batch.features, holdsImages);
  if (!images && !namesColumns(preprocessing_.signature())) return;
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
      if (images) {
        pictures_[key] = pictureOf(preprocessing_, batch, i);
      } else {
        rows_[key] = describeRow(preprocessing_, batch, i, entry.step);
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

std::string Report::conclusion() const {
  return str(crossValidation ? '\n' + aligned(crossValidation->table()) : "",
             assessment ? str('\n', join(assessment->verdict, "\n"), '\n') : "");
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
  Node all = metrics();
  const Node assessed = assessment ? assessment->toNode() : Node::map();
  for (const Node& entry : assessed.entries()) all.set(entry.key(), entry);
  if (crossValidation) all.set("cross_validation", crossValidation->toNode());
  if (!provenance.isNull()) all.set("provenance", provenance);
  writeFile(folder / "evaluation.json", toJson(all));
  if (assessment) writeFile(folder / "outcomes.json", assessment->outcomes.toJson());
  writeFile(folder / "report.html", html());
}

}  // namespace dl4cpp::eval
