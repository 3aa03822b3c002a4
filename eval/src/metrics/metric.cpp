#include "dl4cpp/eval/metric.h"

#include <array>

#include "dl4cpp/eval/suite.h"
#include "metrics/arithmetic.h"
#include "report/format.h"

namespace dl4cpp::eval {

using enum Metric;

std::vector<std::string> enumNames(Metric) {
  return {"accuracy",          "precision", "recall",      "f1",   "mcc", "auc",
          "average_precision", "log_loss",  "brier_score", "rmse", "mae", "r2"};
}

bool isMaximized(Metric metric) { return metric < LogLoss || metric == R2; }

bool suits(Metric metric, data::Task task) { return (metric >= Rmse) == (task == data::Task::Regression); }

std::string titleOf(Metric metric) {
  static constexpr std::array kTitles{"accuracy",          "precision", "recall",      "F1",   "MCC", "ROC AUC",
                                      "average precision", "log loss",  "Brier score", "RMSE", "MAE", "R²"};
  return kTitles.at(static_cast<size_t>(metric));
}

std::string textOf(Metric metric, double value) {
  return metric == Accuracy                ? percent(value)
         : metric == Rmse || metric == Mae ? amountText(value, 4)
                                           : scoreText(value);
}

double EvaluationSuite::value(Metric metric) const {
  if (!suits(metric, task_) || numExamples() == 0) return kUndefined;
  const auto* amounts = find<RegressionEvaluation>();
  const auto* either = find<ClassEvaluator>();
  const auto* classes = find<Evaluation>();
  const auto* roc = find<ROC>();
  switch (metric) {
    case Accuracy:
      return classes ? classes->accuracy() : find<EvaluationBinary>()->accuracy();
    case Precision:
      return either->precision();
    case Recall:
      return either->recall();
    case F1:
      return either->f1();
    case Mcc:
      return classes ? classes->matthewsCorrelation() : either->matthewsCorrelation(Averaging::Macro);
    case Auc:
      return roc ? roc->auc() : kUndefined;
    case AveragePrecision:
      return roc ? roc->averagePrecision() : kUndefined;
    case LogLoss:
      return find<EvaluationCalibration>()->logLoss();
    case BrierScore:
      return find<EvaluationCalibration>()->brierScore();
    case Rmse:
      return amounts->rootMeanSquaredError();
    case Mae:
      return amounts->meanAbsoluteError();
    case R2:
      return amounts->rSquared();
  }
  return kUndefined;
}

}  // namespace dl4cpp::eval
