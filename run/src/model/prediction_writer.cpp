#include "dl4cpp/run/prediction_writer.h"

#include <algorithm>
#include <cmath>
#include <ostream>

#include "csv.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/node.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/run/error.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;
using data::Task;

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

/// The cells of one row. Only the first row puts their names together too, from the parts that each is given with.
class PredictionWriter::Row {
 public:
  Row(Format format, bool named) : json_(format == Format::JsonLines), named_(named) {}

  void addText(const std::string& text, const auto&... name) { add(json_ ? toJsonLine(text) : csvCell(text), name...); }

  void addNumber(double value, int digits, const auto&... name) {
    const bool isFinite = std::isfinite(value);
    add(json_ && !isFinite ? "null"
        : digits > 0       ? significant(value, digits)
                           : str(static_cast<float>(value)),
        name...);
  }

  void addStep(int64_t step) { add(str(step), "step"); }

  /// With a `step`, only that step of each series of a forecast is added.
  void addAnswer(const data::Answer& answer, const data::OutputInfo& output, int digits, const std::string& prefix,
                 std::optional<int64_t> step) {
    if (output.task == Task::Regression) {
      addAmounts(answer.amounts, output, digits, prefix + "prediction", step);
      for (size_t k = 0; k < output.quantiles.size(); ++k) {
        if (output.quantiles[k] == 0.5) continue;
        addAmounts(answer.quantiles[k], output, digits, str(prefix, "quantile_", output.quantiles[k]), step);
      }
      return;
    }
    addText(output.task == Task::Classification ? answer.label : join(answer.labels, ";"), prefix, "prediction");
    for (size_t i = 0; i < answer.probabilities.size(); ++i) {
      addNumber(answer.probabilities[i], digits, prefix, "probability_", output.names[i]);
    }
  }

  std::vector<std::string> names;
  std::vector<std::string> cells;

 private:
  void add(std::string cell, const auto&... name) {
    cells.push_back(std::move(cell));
    if (named_) names.push_back(str(name...));
  }

  void addAmounts(const std::vector<double>& amounts, const data::OutputInfo& output, int digits,
                  const std::string& kind, std::optional<int64_t> step) {
    const size_t stride = step && output.horizon > 0 ? output.horizon : 1;
    for (size_t i = stride > 1 ? step.value_or(0) : 0; i < amounts.size(); i += stride) {
      const std::string_view name = output.names[i];
      if (amounts.size() == stride) {
        addNumber(amounts[i], digits, kind);
      } else {
        addNumber(amounts[i], digits, kind, '_', stride > 1 ? name.substr(0, name.rfind('+')) : name);
      }
    }
  }

  bool json_;
  bool named_;
};

PredictionWriter::PredictionWriter(std::ostream& out, Options options) : out_(out), options_(std::move(options)) {
  options_.root = fs::absolute(options_.root).lexically_normal();
}

void PredictionWriter::chooseColumns(const data::Predictions& predictions) {
  if (predictions[0].mask.defined()) throw InputError("the model predicts masks, which do not fit in a table.");
  for (size_t output = 0; output < predictions.outputCount(); ++output)
    withStep_ = withStep_ || predictions.hasSteps(output);
  const data::Provenance& first = predictions[0].origin;
  if (first.file.empty()) return;
  // The rows of a table or an array come back one for one, and need no source.
  const bool oneForOne = first.index >= 0 || (first.line > 0 && !predictions.fromSequences());
  withSequence_ = !first.sequence.empty();
  withSource_ = (options_.withSource || withStep_ || !oneForOne) && !options_.rowPerStep;
}

void PredictionWriter::addOrigin(Row& row, const data::Prediction& prediction) const {
  for (size_t i = 0; i < options_.keep.size(); ++i) row.addText(prediction.kept.at(i), options_.keep[i]);
  if (withSequence_) row.addText(prediction.origin.sequence, "sequence");
  if (!withSource_) return;
  data::Provenance origin = prediction.origin;
  if (origin.file.starts_with('/')) origin.file = fs::path(origin.file).lexically_relative(options_.root).string();
  row.addText(toString(origin), "source");
}

void PredictionWriter::write(const Row& row) {
  const bool json = options_.format == Format::JsonLines;
  if (header_.empty()) {
    for (const std::string& name : row.names) {
      // A kept column may have the name of one of ours, and then gives way.
      const bool clashes = header_.size() < options_.keep.size() && std::ranges::count(row.names, name) > 1;
      const std::string own = clashes ? "kept_" + name : name;
      header_.push_back(json ? toJsonLine(own) : csvCell(own));
    }
    if (!json) out_ << join(header_, ",") << '\n';
  }
  if (!json) {
    out_ << join(row.cells, ",") << '\n';
    return;
  }
  for (size_t i = 0; i < row.cells.size(); ++i) out_ << (i == 0 ? '{' : ',') << header_.at(i) << ':' << row.cells[i];
  out_ << "}\n";
}

void PredictionWriter::writeExample(const data::Predictions& predictions, int64_t example) {
  const data::Prediction& first = predictions[example];
  const std::vector<data::StepAnswer>& steps = stepsOf(predictions, example);
  const int64_t horizon = options_.rowPerStep ? std::max<int64_t>(1, predictions.output().horizon) : 1;
  for (int64_t index = 0; index < (withStep_ ? std::ssize(steps) : horizon); ++index) {
    Row row(options_.format, header_.empty());
    addOrigin(row, first);
    if (withStep_ || options_.rowPerStep) row.addStep(withStep_ ? steps[index].step : index + 1);
    if (options_.rowPerStep && !first.times.empty()) row.addText(first.times.at(index), "time");
    for (size_t output = 0; output < predictions.outputCount(); ++output) {
      const data::Prediction& prediction = predictions.at(example, output);
      const data::Answer* answer = &prediction;
      if (prediction.steps.size() > 1) answer = &prediction.steps[index];
      const data::OutputInfo& info = predictions.output(output);
      std::string prefix;
      if (predictions.outputCount() > 1) prefix = str(info.name.empty() ? str("output_", output) : info.name, '_');
      row.addAnswer(*answer, info, predictions.digits(output), prefix,
                    options_.rowPerStep ? std::optional(index) : std::nullopt);
    }
    if (!options_.rowPerStep && !first.times.empty()) row.addText(first.times[0], "time");
    write(row);
  }
}

void PredictionWriter::add(const data::Predictions& predictions, int64_t first, int64_t count) {
  if (count == 0) return;
  if (header_.empty()) chooseColumns(predictions);
  for (int64_t example = first; example < first + count; ++example) writeExample(predictions, example);
}

void writeMasks(const data::Predictions& predictions, const data::Signature& signature, const fs::path& images,
                const fs::path& folder) {
  for (const data::Prediction& prediction : predictions) {
    const fs::path image = prediction.origin.file;
    fs::path name =
        fs::is_directory(images) ? fs::relative(image.parent_path(), images) / image.filename() : image.filename();
    if (name.string().starts_with("..")) name = image.filename();
    const fs::path file = (folder / name).lexically_normal().replace_extension(".png");
    if (fs::exists(file)) throw InputError({file}, "a mask would replace this file. Choose an empty folder.");
    fs::create_directories(file.parent_path());
    writeFile(file, data::encodeMask(prediction.mask, signature, image));
  }
}

}  // namespace dl4cpp::run
