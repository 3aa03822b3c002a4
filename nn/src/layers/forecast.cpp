#include <algorithm>
#include <cmath>

#include "dl4cpp/nn/layers/output.h"
#include "layers/inputs.h"

// Below, a window y is [B, S, L]: S series of L steps. The horizon has H steps, and a season m.
namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasForecast = Layer::registry().add<ForecastOutput>(
    "forecast_output", "Continues series from their level, their season and a linear map, and a loss.");

/// The logarithms of smoothing rates have far to go beside the weights, so they move this many times as fast.
constexpr double kRateGain = 10;

/// Gives the weights [count] or [rows, count] of exponential smoothing, which add up to 1 and favour the last.
Tensor smoothingWeights(const Tensor& logRates, int64_t count) {
  std::vector<double> ages;
  for (int64_t age = count - 1; age >= 0; --age) ages.push_back(static_cast<double>(age));
  return nd::softmax(-nd::exp(logRates) * nd::array(ages).castTo(logRates.dtype()));
}

/// Gives each step's usual distance from the mean of its season, for the window and then the horizon.
Tensor seasonalProfile(const Tensor& y, int64_t season, int64_t horizon, const Tensor& logRate) {
  const int64_t length = y.dim(2);
  const int64_t seasons = length / season;
  const Tensor whole = y.slice(2, length - seasons * season).reshape({y.dim(0), y.dim(1), seasons, season});
  const Tensor weights = smoothingWeights(logRate, seasons).expandDims(1);
  const Tensor profile = nd::sum((whole - nd::mean(whole, {3}, true)) * weights, {2});

  std::vector<int64_t> phases;
  for (int64_t step = -length; step < horizon; ++step) phases.push_back((step % season + season) % season);
  return nd::gather(profile, nd::array(phases), 2);
}

/// Gives the mean change from one season to the next, [B, S, 1].
Tensor volatilityOf(const Tensor& y, int64_t season) {
  const int64_t lag = y.dim(2) > season ? season : 1;
  if (y.dim(2) == 1) return nd::zerosLike(y);
  return nd::stopGradient(nd::mean(nd::abs(y.slice(2, lag) - y.slice(2, 0, y.dim(2) - lag)), {2}, true));
}

/// Of a covariate's past, only so many steps are used, since a lead shorter than the horizon is the usual kind.
int64_t recentSteps(int64_t length, int64_t horizon) { return std::min(length, horizon); }

}  // namespace

void ForecastOutput::fields(Fields& f) {
  f("season", season_, "The steps after which the series repeat, or 1.").atLeast(1);
  f("shrinkage", shrinkage_, "The drop rate of the linear map's inputs, which draws it toward 0.").atLeast(0).below(1);
  BaseOutputLayer::fields(f);
}

InputType ForecastOutput::setUp(Setup& setup) {
  const InputType window = sequenceInput(setup);
  const int64_t length = window.extent[0];
  if (length < season_) {
    setup.fail("season", str("it needs windows of a fixed length of at least ", season_, ", but its input is ",
                             describeInput(setup), '.'));
  }
  const auto [series, nOut] = sizes(setup, window);
  requireUnits(setup, nOut);
  const int64_t labels = loss_->labelSize(nOut);
  const auto quantiles = std::ssize(loss_->quantiles());
  if (labels % series != 0 || nOut != labels * std::max<int64_t>(1, quantiles)) {
    setup.fail("inputs", str("its first input must hold just the series to forecast, but it is ", describeInput(setup),
                             " and there are ", labels, " labels. Give other columns an input of their own."));
  }

  const int64_t horizon = horizonFor(series);
  const auto zeros = [&](const std::string& name, const nd::Shape& shape) {
    setup.weight(name, shape, {}).init = WeightInit::Zero;
  };
  zeros("W", {length, horizon});
  if (hasBias_) setup.bias("b", {series, horizon});
  setup.parameter("levelRate", {2}, 0);
  if (season_ > 1) setup.parameter("seasonRate", {1}, 0);
  if (quantiles > 1) setup.parameter("spread", {2, quantiles, series, horizon}, 0);

  for (size_t i = 1; i < setup.inputs().size(); ++i) {
    const InputType& other = setup.inputs()[i];
    if (other.extent.empty()) {
      zeros(str('W', i), {other.size, labels});
    } else if (other.extent == nd::Shape{length}) {
      zeros(str('W', i), {other.size * recentSteps(length, horizon), labels});
    } else if (other.extent == nd::Shape{length + horizon}) {
      zeros(str('W', i), {other.size, series});
    } else {
      setup.fail("inputs", str("a covariate must be a row, or a sequence of ", length, " or ", length + horizon,
                               " steps, but one is ", describeInput(setup, i), '.'));
    }
  }
  return InputType::feedForward(nOut);
}

Tensor ForecastOutput::forward(Pass& pass) const {
  const int64_t examples = pass.input().dim(0);
  const int64_t series = pass.input().dim(1);
  const int64_t length = pass.input().dim(2);
  const int64_t horizon = horizonFor(series);
  const auto shrunk = [&](const Tensor& x) {
    return pass.training() && shrinkage_ > 0 ? Dropout{.dropRate = shrinkage_}(x, pass.random()) : x;
  };

  // Whatever is known of both the window and the horizon is taken out of the one and added to the other.
  Tensor y = pass.input();
  Tensor forecast = hasBias_ ? pass.parameter("b") : nd::zeros({}, pass.dataType());
  const auto explain = [&](const Tensor& part) {
    y = y - part.slice(2, 0, length);
    forecast = forecast + part.slice(2, length);
  };
  for (size_t i = 1; i < pass.inputs().size(); ++i) {
    Tensor x = pass.input(i);
    const Tensor weights = pass.parameter(str('W', i));
    if (x.rank() == 3 && x.dim(2) > length) {
      explain(nd::linear(x, weights));
      continue;
    }
    if (x.rank() == 3) x = x.slice(2, length - recentSteps(length, horizon)) - nd::mean(x, {2}, true);
    forecast = forecast + nd::linear(shrunk(x.reshape({examples, -1})), weights).reshape({examples, series, horizon});
  }
  const Tensor volatility = volatilityOf(y, season_);
  if (season_ > 1) explain(seasonalProfile(y, season_, horizon, pass.parameter("seasonRate") * kRateGain - 1));

  // A level that looks further ahead may look further back: its rate is a power of the step.
  std::vector<double> logSteps;
  for (int64_t step = 1; step <= horizon; ++step) logSteps.push_back(std::log(step));
  const Tensor rate = pass.parameter("levelRate") * kRateGain;
  const Tensor logRates = rate.slice(0, 0, 1) - 1 + rate.slice(0, 1) * nd::array(logSteps).castTo(y.dtype());
  const Tensor rows = y.reshape({examples * series, length});
  const Tensor levels = nd::linear(rows, smoothingWeights(logRates.expandDims(1), length).transpose());  // [B S, H]
  const Tensor mapped = nd::linear(shrunk(rows - levels.slice(1, 0, 1)), pass.parameter("W"));
  forecast = forecast + (levels + mapped).reshape({examples, series, horizon});

  if (const std::vector<double> quantiles = loss_->quantiles(); quantiles.size() > 1) {
    // Each quantile lies off the median by a multiple of the window's volatility, and a constant.
    const Tensor sides = (nd::array(quantiles, {-1, 1, 1}) * 4 - 2).castTo(y.dtype());
    const Tensor spread = pass.parameter("spread");
    forecast = forecast.expandDims(1) + sides * ((spread[0] * kRateGain + 1) * volatility.expandDims(1) + spread[1]);
  }

  const Tensor z = forecast.reshape({examples, -1});
  pass.setMask({});
  addLoss(pass, z);
  return outputOf(pass, z);
}

}  // namespace dl4cpp::nn
