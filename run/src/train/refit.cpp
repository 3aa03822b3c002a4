#include "train/refit.h"

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::run {
namespace {

bool isSplit(const std::shared_ptr<const data::Source>& source) {
  return dynamic_cast<const data::SplitSource*>(source.get()) != nullptr;
}

}  // namespace

bool refits(const Config& config) {
  return config.train.refit && config.data && (isSplit(config.data->validation) || isSplit(config.data->test));
}

Config refitConfig(Config config, const Run& run) {
  data::DataConfig& data = config.data.value();
  if (isSplit(data.validation)) data.validation = nullptr;
  if (isSplit(data.test)) data.test = nullptr;
  if (run.best() != nullptr)
    config.train.epochs = run.earlyStopping->state().bestEpoch - run.state.epochs.front().epoch + 1;
  config.train.earlyStopping.reset();
  config.train.calibrate = false;
  config.train.refit = false;
  return config;
}

TrainResult withRefit(TrainResult first, TrainResult refit, int64_t trainedOn) {
  if (refit.evaluatedOn == HeldOut::Test) {
    refit.report.curves = std::move(first.report.curves);
    refit.report.warnings = std::move(first.report.warnings);
    first.report = std::move(refit.report);
  } else {
    first.report.facts.emplace_back("Then refitted on", counted(trainedOn, "example"));
  }
  first.model = refit.model;
  return first;
}

}  // namespace dl4cpp::run
