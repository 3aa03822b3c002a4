#include "train/folds.h"

#include <algorithm>
#include <sstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/eval/internal/scoring.h"
#include "dl4cpp/run/prediction_writer.h"
#include "model/engine.h"

namespace dl4cpp::run {

void Folds::add(const Model& model, const data::Part& examples) {
  const data::Preprocessing& preprocessing = model.engine().preprocessing();
  const std::string fold = str(scores.examples.size() + 1);
  eval::EvaluationSuite suite = eval::suiteFor(preprocessing);
  while (examples.batches->hasNext()) {
    const data::MultiDataSet batch = examples.batches->next();
    const nd::Tensors outputs = model.engine().forward(batch);
    eval::Scored::of(preprocessing, preprocessing.forEvaluation(batch, outputs)).addTo(suite);
    if (std::ranges::any_of(outputs, [](const nd::Tensor& output) { return output.rank() > 3; })) continue;
    data::Predictions answers = preprocessing.answers(batch, outputs);
    answers.keep([&](const data::Provenance& /*origin*/) { return std::vector{fold}; });
    predictions.append(std::move(answers));
  }
  scores.add(suite);
}

void Folds::moveTo(TrainResult& result, const Config& config, const RunFolder* folder) {
  if (folder != nullptr && !predictions.empty()) {
    std::ostringstream rows;
    PredictionWriter(
        rows, {.keep = {"fold"}, .withSource = true, .root = config.data.value().train->location().parent_path()})
        .add(predictions);
    writeFile(*folder / kOutOfFoldFile, rows.str());
  }
  result.report.crossValidation = std::move(scores);
  result.outOfFold = std::move(predictions);
}

}  // namespace dl4cpp::run
