#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/display.h"
#include "starter/recipes.h"

namespace dl4cpp::run {
namespace {

constexpr int64_t kLongestWindow = 336;
constexpr int64_t kForecastBatch = 64;
/// A linear map needs about so many steps, however many windows there are.
constexpr int64_t kSteps = 2000;

}  // namespace

int64_t windowLengthFor(const data::SeriesFindings& series, int64_t horizon) {
  // No window spans a gap, so with many of those, long ones would be rare.
  const double unbroken = series.gaps > 0 ? 1 / series.gaps : HUGE_VAL;
  const auto length =
      static_cast<int64_t>(std::min(static_cast<double>(series.length), series.irregular ? HUGE_VAL : unbroken));
  const int64_t wanted = std::min(kLongestWindow, std::max({4 * horizon, 8 * series.season, int64_t{28}}));
  const int64_t fitting = std::clamp<int64_t>((length - horizon) / 2, 1, wanted);
  return std::max<int64_t>(1, fitting / series.season) * series.season;
}

Recipe recipeForForecast(const TableTask& table, const data::SeriesFindings& series, const data::Window& window,
                         HeldOutSets heldOut) {
  const int64_t windows = std::max<int64_t>(1, table.rows - series.count * (window.length + window.horizon - 1));
  const int64_t batch = std::min(kForecastBatch, windows);
  const int64_t epochs = std::clamp<int64_t>(kSteps * batch / windows, 3, kSteps / 4);
  // The map has `length` weights for each step, and windows that overlap are worth less than their number.
  const double shrinkage = std::clamp(4 * static_cast<double>(window.length) / static_cast<double>(windows), 0.05, 0.9);
  std::vector<std::string> inputs;
  for (const TableInput& input : table.inputs) inputs.push_back(input.name);
  return {
      .model = str(
          "  layers:\n    - type: forecast_output\n      inputs: [", join(inputs), "]\n      season: ", series.season,
          series.season > 1 ? "  # the series repeat after so many steps\n" : "  # no season was found\n",
          "      shrinkage: ", significant(shrinkage, 2), "  # more for few windows\n",
          "      loss: {type: quantile, quantiles: [0.1, 0.5, 0.9]}  # the forecast, and an interval of 80%\n"),
      .preparation = "  normalize: standardize\n",
      .training = str("  updater: {type: adam, learning_rate: {type: one_cycle, max: 0.003}}\n  batch_size: ", batch,
                      "\n  epochs: ", epochs, '\n',
                      heldOut == HeldOutSets::None
                          ? ""
                          : "  refit: true  # once it is scored, the model learns from the latest rows too\n"),
      .heldOutShare = 0.15};
}

}  // namespace dl4cpp::run
