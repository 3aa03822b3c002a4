#include "dl4cpp/run/prediction_csv.h"

#include <algorithm>
#include <ostream>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/node.h"
#include "dl4cpp/run/error.h"

namespace dl4cpp::run {
namespace {

using data::Task;
using Cells = std::vector<std::string>;

/// Returns `text` as a cell that a spreadsheet shows as it is, and never runs as a formula.
std::string csvCell(std::string text) {
  const bool formula = text.size() > 1 && std::string_view("=+-@\t\r").find(text[0]) != std::string_view::npos;
  if (formula && !Node::scalar(text).isNumber()) text.insert(0, "'");
  if (text.find_first_of(",;\"\n\r\t") == std::string::npos && !text.starts_with(' ') && !text.ends_with(' '))
    return text;
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

void appendColumns(Cells& cells, const data::OutputInfo& output, const std::string& prefix) {
  const bool amounts = output.task == Task::Regression;
  if (!amounts || output.names.size() == 1) cells.push_back(csvCell(prefix + "prediction"));
  if (amounts && output.names.size() == 1) return;
  for (const std::string& name : output.names) {
    cells.push_back(csvCell(str(prefix, amounts ? "prediction_" : "probability_", name)));
  }
}

void appendAnswer(Cells& cells, const data::Answer& answer, Task task, int digits) {
  if (task == Task::Classification) cells.push_back(csvCell(answer.label));
  if (task == Task::MultiLabel) cells.push_back(csvCell(join(answer.labels, ";")));
  for (const double value : task == Task::Regression ? answer.amounts : answer.probabilities) {
    cells.push_back(digits > 0 ? significant(value, digits) : str(static_cast<float>(value)));
  }
}

/// The steps that get a row: those of the output that has the most. One with a single answer is repeated on each.
const std::vector<data::StepAnswer>& stepsOf(const data::Predictions& predictions, int64_t example) {
  const std::vector<data::StepAnswer>* longest = &predictions[example].steps;
  for (size_t output = 1; output < predictions.outputCount(); ++output) {
    const std::vector<data::StepAnswer>& steps = predictions.at(example, output).steps;
    if (longest->size() > 1 && steps.size() > 1 && steps.size() != longest->size()) {
      throw UsageError(UsageError::Remedy::RunTensors, {}, "outputs of different lengths do not fit in one table.");
    }
    if (steps.size() > longest->size()) longest = &steps;
  }
  return *longest;
}

}  // namespace

void PredictionCsv::writeHeader(const data::Predictions& predictions) {
  const size_t outputs = predictions.outputCount();
  for (size_t output = 0; output < outputs; ++output) withStep_ = withStep_ || predictions.hasSteps(output);
  if (const data::Provenance& first = predictions[0].origin; !first.file.empty()) {
    // The rows of a table or an array come back one for one, and need no source.
    const bool oneForOne = first.index >= 0 || (first.line > 0 && !predictions.fromSequences());
    withSequence_ = !first.sequence.empty();
    withSource_ = withStep_ || !oneForOne;
  }

  Cells cells;
  if (withSequence_) cells.emplace_back("sequence");
  if (withSource_) cells.emplace_back("source");
  if (withStep_) cells.emplace_back("step");
  for (size_t output = 0; output < outputs; ++output) {
    const data::OutputInfo& info = predictions.output(output);
    const std::string name = info.name.empty() ? str("output_", output) : info.name;
    appendColumns(cells, info, outputs == 1 ? "" : name + '_');
  }
  out_ << join(cells, ",") << '\n';
}

void PredictionCsv::writeExample(const data::Predictions& predictions, int64_t example) {
  data::Provenance origin = predictions[example].origin;
  if (withSource_ && origin.file.starts_with('/')) {
    origin.file = std::filesystem::path(origin.file).lexically_relative(root_).string();
  }
  const std::vector<data::StepAnswer>& steps = stepsOf(predictions, example);
  for (size_t row = 0; row < (withStep_ ? steps.size() : 1); ++row) {
    Cells cells;
    if (withSequence_) cells.push_back(csvCell(origin.sequence));
    if (withSource_) cells.push_back(csvCell(toString(origin)));
    if (withStep_) cells.push_back(str(steps[row].step));
    for (size_t output = 0; output < predictions.outputCount(); ++output) {
      const data::Prediction& prediction = predictions.at(example, output);
      const data::Answer* answer = &prediction;
      if (prediction.steps.size() > 1) answer = &prediction.steps[row];
      appendAnswer(cells, *answer, predictions.output(output).task, predictions.digits(output));
    }
    out_ << join(cells, ",") << '\n';
  }
}

void PredictionCsv::add(const data::Predictions& predictions) {
  if (predictions.empty()) return;
  if (!std::exchange(started_, true)) writeHeader(predictions);
  for (int64_t example = 0; example < predictions.size(); ++example) writeExample(predictions, example);
}

}  // namespace dl4cpp::run
