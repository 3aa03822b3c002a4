#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dl4cpp/data/config.h"
#include "dl4cpp/data/metadata.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::data {

/// One labels array of the batches, and the model's output for it.
struct OutputInfo {
  std::string name;  ///< This is empty unless the config names the output.
  Task task = Task::Regression;
  int64_t size = 0;  ///< The output needs this many units. Two classes may share one, which is the second's.
  std::vector<std::string> names;  ///< These name the classes, or the columns of a regression.
  bool sequence = false;           ///< Each time step has a label.
  bool classNumbers = false;       ///< Axis 1 of the labels is one class number instead of a one-hot row.
  std::vector<double> quantiles;   ///< Each amount comes with these quantiles.
  int64_t horizon = 0;  ///< A forecast has so many amounts in a row for each of its columns. Other outputs have 0.
};

/// What one output says of one example or one step. The members that its task has no use for stay empty.
struct Answer {
  std::string label;                  ///< A classification chose this class.
  double probability = 0;             ///< This is the probability of `label`.
  std::vector<std::string> labels;    ///< A multi-label task found these classes.
  std::vector<double> probabilities;  ///< Each of the output's `names` has one, even where two classes share a unit.
  double amount = 0;                  ///< This is the first of `amounts`.
  std::vector<double> amounts;        ///< Each of the output's `names` has one, in the label's units.
  std::vector<std::vector<double>> quantiles;  ///< Each of the output's `quantiles` has all amounts here.
};

struct StepAnswer : Answer {
  int64_t step = 0;  ///< Steps count from 0.
};

/// The answer for one example. For an output at each time step, it is that of the last step that is not masked.
struct Prediction : Answer {
  std::vector<StepAnswer> steps;   ///< An output at each time step has an entry for each step that is not masked.
  Provenance origin;               ///< This is empty if the batch had no metadata.
  std::vector<std::string> times;  ///< A forecast with a calendar has the date or number of each step here.
  std::vector<std::string> kept;   ///< These are the example's cells in the columns that were asked to be kept.
  nd::Tensor mask;                 ///< A segmentation has the number of each pixel's class here, as [height, width].
};

/// A model's answers for some examples, in the user's names and units. `Preprocessing::answers` makes them.
class Predictions {
 public:
  int64_t size() const { return outputs_.empty() ? 0 : std::ssize(outputs_[0].examples); }
  bool empty() const { return size() == 0; }

  /// Indexing and iteration give the first output's predictions.
  const Prediction& operator[](int64_t example) const { return at(example, 0); }
  std::vector<Prediction>::const_iterator begin() const;
  std::vector<Prediction>::const_iterator end() const;

  const Prediction& at(int64_t example, size_t output) const;
  const Prediction& at(int64_t example, std::string_view output) const;

  size_t outputCount() const { return outputs_.size(); }
  const OutputInfo& output(size_t output = 0) const { return *outputAt(output).info; }
  /// Returns whether the output gave an answer at each time step.
  bool hasSteps(size_t output = 0) const { return outputAt(output).hasSteps; }
  /// Returns how many significant digits of the output's numbers are worth printing. It is 0 if they are float32
  /// values, for which the shortest text that reads back as the same float is best.
  int digits(size_t output = 0) const { return outputAt(output).digits; }
  /// Returns whether the examples were sequences, so that they do not match the rows of a table one for one.
  bool fromSequences() const { return fromSequences_; }

  /// Gives each example the `kept` cells of its origin.
  void keep(const std::function<std::vector<std::string>(const Provenance&)>& cellsAt);

  /// Adds the examples of the same model's next batch.
  void append(Predictions next);

 private:
  friend class Preprocessing;

  struct Output {
    std::shared_ptr<const OutputInfo> info;
    bool hasSteps = false;
    int digits = 0;
    std::vector<Prediction> examples;
  };

  const Output& outputAt(size_t output) const;

  std::vector<Output> outputs_;
  bool fromSequences_ = false;
};

}  // namespace dl4cpp::data
