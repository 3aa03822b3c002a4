#pragma once

#include "dl4cpp/data/config.h"
#include "dl4cpp/eval/calibration.h"
#include "dl4cpp/eval/classification.h"
#include "dl4cpp/eval/metric.h"
#include "dl4cpp/eval/regression.h"
#include "dl4cpp/eval/roc.h"

namespace dl4cpp::eval {

/// Says how probabilities become classes. The members mean what they do in ClassificationOptions.
struct Decision {
  double threshold = 0.5;
  int64_t positive = 1;
};

/// Runs every evaluator that suits one output, in memory that does not grow with the number of examples.
class EvaluationSuite final : public Evaluator {
 public:
  explicit EvaluationSuite(data::Task task, std::vector<std::string> names = {}, Decision decision = {});

  data::Task task() const { return task_; }

  /// Returns the part of that kind, or null: `suite.find<Evaluation>()->accuracy()`. If no names were given, the first
  /// batch makes the parts anew, so ask after that.
  template <class Kind>
  const Kind* find() const {
    for (const auto& part : parts_) {
      if (const auto* found = dynamic_cast<const Kind*>(part.get())) return found;
    }
    return nullptr;
  }

  /// Returns NaN if the task has no such metric, or it is undefined.
  double value(Metric metric) const;

  std::string stats() const override;
  /// Returns the first part's metrics, with the others' under "roc" and "calibration".
  Node metrics() const override;

 private:
  void resize(size_t count) override;
  void add(const Row& row) override;
  void addAll(const Evaluator& other) override;
  bool countsEqual(const Evaluator& other) const override;
  Node settings() const override;
  Node save() const override;
  void load(const Node& counts) override;

  data::Task task_;
  Decision decision_;
  std::vector<std::unique_ptr<Evaluator>> parts_;
};

}  // namespace dl4cpp::eval
