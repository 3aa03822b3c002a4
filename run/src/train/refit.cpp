#include "train/refit.h"

#include "config/files.h"
#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::run {

bool refits(const Config& config) {
  return config.train.refit && config.data && (isSplit(config.data->validation) || isSplit(config.data->test));
}

Config refitConfig(Config config, int64_t epochs) {
  data::DataConfig& data = config.data.value();
  if (isSplit(data.validation)) data.validation = nullptr;
  if (isSplit(data.test)) data.test = nullptr;
  data.folds.reset();
  config.train.epochs = epochs;
  config.train.threshold.reset();
  config.train.tensorboard = false;
  config.train.earlyStopping.reset();
  config.train.calibrate = false;
  config.train.refit = false;
  return config;
}

TrainResult withRefit(TrainResult first, TrainResult refit, int64_t trainedOn) {
  if (refit.evaluatedOn == HeldOut::Test) {
    refit.report.curves = std::move(first.report.curves);
    refit.report.warnings = std::move(first.report.warnings);
    refit.report.crossValidation = std::move(first.report.crossValidation);
    refit.report.provenance = std::move(first.report.provenance);
    first.report = std::move(refit.report);
  } else {
    first.report.facts.emplace_back("Then refitted on", counted(trainedOn, "example"));
  }
  first.model = refit.model;
  return first;
}

}  // namespace dl4cpp::run
