#include "train/course.h"

#include <ranges>
#include <sstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "train/history.h"

namespace dl4cpp::run {

Course Course::read(const std::filesystem::path& file) {
  Course course;
  std::istringstream lines(readFile(file));
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::optional<double>> cells;
    for (const auto cell : std::views::split(line, ',')) {
      const Node value = Node::scalar({cell.begin(), cell.end()});
      cells.push_back(value.isNumber() ? std::optional(value.asDouble()) : std::nullopt);
    }
    cells.resize(4);
    if (cells[1]) course.epochs.push_back({std::ssize(course.epochs), cells[1].value_or(0), cells[2], cells[3]});
  }
  return course;
}

std::string Course::csv() const {
  const auto cell = [](std::optional<double> value) { return ',' + (value ? significant(*value, kScoreDigits) : ""); };
  std::string csv = str("epoch,score,validation_score,validation_accuracy",
                        monitored ? ",validation_" + toNode(*monitored).asString() : "", '\n');
  for (const EpochResult& row : epochs) {
    csv += str(row.epoch, cell(row.score), cell(row.validationScore), cell(row.validationAccuracy),
               monitored ? cell(row.validationMetric) : "", '\n');
  }
  return csv;
}

std::vector<eval::Curves> Course::curves() const {
  const auto line = [&](const char* name, auto member) {
    eval::Curves::Line result{.name = name};
    for (size_t i = 0; i < epochs.size(); ++i) {
      if (const std::optional<double> value = epochs[i].*member) {
        result.x.push_back(static_cast<double>(i + 1));
        result.y.push_back(*value);
      }
    }
    return result;
  };
  std::vector<eval::Curves> curves = {
      {"Score", "epoch", {line("training", &EpochResult::score), line("validation", &EpochResult::validationScore)}},
      {"Accuracy", "epoch", {line("validation", &EpochResult::validationAccuracy)}},
      {monitored ? titleOf(*monitored) : "", "epoch", {line("validation", &EpochResult::validationMetric)}},
      {"Score", "iteration", {steps}},
  };
  for (eval::Curves& plot : curves) std::erase_if(plot.lines, [](const auto& one) { return one.x.empty(); });
  std::erase_if(curves, [](const eval::Curves& plot) { return plot.lines.empty(); });
  return curves;
}

}  // namespace dl4cpp::run
