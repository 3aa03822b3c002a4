#include "model/prediction_table.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "console.h"

namespace dl4cpp::cli {
namespace {

using data::Task;

constexpr double kThreshold = 0.5;
constexpr int kFloat64Digits = 17;
constexpr int kScaledDigits = 13;

/// One output of a batch, as [examples, steps, units].
struct Values {
  std::span<const double> at(int64_t example, int64_t step) const {
    return std::span(numbers).subspan(((example * steps) + (steps == 1 ? 0 : step)) * units, units);
  }

  std::vector<double> numbers;
  int64_t steps;
  int64_t units;
  int digits;  ///< 0 for as many as tell float32 values apart.
};

/// Scaled labels go back to their units in float64, since those may lie far from zero, as timestamps do.
Values valuesOf(const nd::Tensor& output, const data::Preprocessing& preprocessing, size_t index) {
  const std::vector<data::Scaling>& scalings = preprocessing.normalizer().labels();
  const bool scaled = index < scalings.size() && !scalings[index].empty();
  const nd::Tensor reverted = preprocessing.revertLabels(output.castTo(nd::DataType::Float64), index);
  const nd::Tensor byStep = reverted.rank() == 3 ? reverted.transpose() : reverted.expandDims(1);
  const int digits = output.dtype() == nd::DataType::Float64 ? kFloat64Digits : scaled ? kScaledDigits : 0;
  return {byStep.toVector(), byStep.dim(1), byStep.dim(2), digits};
}

void appendColumns(std::vector<std::string>& cells, const data::OutputInfo& info, const std::string& prefix) {
  const bool amounts = info.task == Task::Regression;
  if (!amounts || info.names.size() == 1) cells.push_back(csvCell(prefix + "prediction"));
  if (amounts && info.names.size() == 1) return;
  for (const std::string& name : info.names)
    cells.push_back(csvCell(str(prefix, amounts ? "prediction_" : "probability_", name)));
}

void appendCells(std::vector<std::string>& cells, const data::OutputInfo& info, std::span<const double> row,
                 int digits) {
  std::vector<double> values(row.begin(), row.end());
  if (info.task == Task::Classification) {
    if (values.size() == 1 && info.names.size() == 2) values.insert(values.begin(), 1 - values[0]);
    const auto best = std::ranges::max_element(values);
    cells.push_back(std::isnan(*best) ? "" : csvCell(info.names.at(best - values.begin())));
  } else if (info.task == Task::MultiLabel) {
    std::vector<std::string> present;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] > kThreshold) present.push_back(info.names.at(i));
    }
    cells.push_back(csvCell(join(present, ";")));
  }
  for (const double value : values)
    cells.push_back(digits > 0 ? significant(value, digits) : str(static_cast<float>(value)));
}

/// [examples, steps], or empty where no step is hidden.
std::vector<double> maskFor(const data::MultiDataSet& batch, int64_t steps) {
  for (const nd::Tensor& mask : batch.featuresMasks) {
    if (mask.defined() && mask.rank() == 2 && mask.dim(1) == steps) return mask.toVector();
  }
  return {};
}

}  // namespace

std::string csvCell(std::string text) {
  const bool formula = text.size() > 1 && std::string_view("=+-@\t\r").find(text[0]) != std::string_view::npos;
  if (formula && !Node::scalar(text).isNumber()) text.insert(0, "'");
  if (text.find_first_of(",;\"\n\r\t") == std::string::npos && !text.starts_with(' ') && !text.ends_with(' '))
    return text;
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

PredictionTable::PredictionTable(std::ostream& out, data::Preprocessing preprocessing)
    : out_(out), preprocessing_(std::move(preprocessing)) {}

void PredictionTable::writeRow(const std::vector<std::string>& cells) { out_ << join(cells, ",") << '\n'; }

void PredictionTable::writeHeader(const data::MultiDataSet& batch, const nd::Tensors& outputs) {
  const auto isSequence = [](const nd::Tensor& tensor) { return tensor.rank() == 3; };
  for (const nd::Tensor& output : outputs) {
    if (output.rank() <= 3) continue;
    throw UnsupportedError(str("an output of shape ", output.shape(), " does not fit in a table. Use `dl4cpp run`."));
  }
  withStep_ = std::ranges::any_of(outputs, isSequence);
  // The rows of a table or an array come back one for one, and need no label.
  if (!batch.metadata.empty()) {
    const data::Provenance first = batch.metadata[0];
    const bool oneForOne = first.index >= 0 || (first.line > 0 && std::ranges::none_of(batch.features, isSequence));
    withSequence_ = !first.sequence.empty();
    withSource_ = withStep_ || !oneForOne;
  }

  std::vector<std::string> cells;
  if (withSequence_) cells.emplace_back("sequence");
  if (withSource_) cells.emplace_back("source");
  if (withStep_) cells.emplace_back("step");
  const std::vector<data::OutputInfo>& infos = preprocessing_.outputs();
  for (size_t i = 0; i < infos.size(); ++i) {
    const std::string name = infos[i].name.empty() ? str("output_", i) : infos[i].name;
    appendColumns(cells, infos[i], infos.size() == 1 ? "" : name + '_');
  }
  writeRow(cells);
}

void PredictionTable::add(const data::MultiDataSet& batch, const nd::Tensors& outputs) {
  if (!std::exchange(started_, true)) writeHeader(batch, outputs);
  std::vector<Values> values;
  int64_t steps = 1;
  for (size_t i = 0; i < outputs.size(); ++i) {
    values.push_back(valuesOf(outputs[i], preprocessing_, i));
    if (steps > 1 && values[i].steps > 1 && values[i].steps != steps) {
      throw UnsupportedError("outputs of different lengths do not fit in one table. Use `dl4cpp run`.");
    }
    steps = std::max(steps, values[i].steps);
  }
  const std::vector<double> mask = withStep_ ? maskFor(batch, steps) : std::vector<double>{};

  std::vector<std::string> cells;
  for (int64_t example = 0; example < outputs.front().dim(0); ++example) {
    for (int64_t step = 0; step < steps; ++step) {
      if (!mask.empty() && mask[(example * steps) + step] == 0) continue;
      cells.clear();
      if (withSequence_) cells.push_back(csvCell(batch.metadata[example].sequence));
      if (withSource_) cells.push_back(csvCell(toString(batch.metadata[example])));
      if (withStep_) cells.push_back(str(step));
      for (size_t i = 0; i < values.size(); ++i) {
        appendCells(cells, preprocessing_.outputs().at(i), values[i].at(example, step), values[i].digits);
      }
      writeRow(cells);
    }
  }
}

}  // namespace dl4cpp::cli
