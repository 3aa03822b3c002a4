#pragma once

#include <optional>
#include <set>
#include <string>

#include "pipeline/context.h"

namespace dl4cpp::data {

/// What the labels of one output look like.
struct LabelEvidence {
  void add(double value);

  int64_t columns = 1;
  int64_t horizon = 1;  ///< A forecast gives this many steps for each column.
  bool text = false;
  bool oneHot = false;    ///< Each row of several columns has a single 1.
  bool multiHot = false;  ///< Some row has several.
  bool binary = true;
  std::optional<double> fraction;  ///< This value is not whole.
  double min = 0;
  double max = 0;
  int64_t count = 0;
  std::set<double> distinct;    ///< These are the whole values, up to the limit on classes.
  std::set<std::string> names;  ///< These are the values of an array of text.
};

/// Returns the message for more than `kMaxClasses`.
std::string tooManyClasses();

/// Returns the task that the config states, or else that the loss and the labels imply. Throws if they disagree.
Task chooseTask(const LabelEvidence& labels, std::optional<Task> stated, const ModelHints::Output& hint,
                const DataPlace& source);

/// Returns the classes of an output: those `stated`, or else those `found` in order. Class numbers below the model's
/// n_out keep their places even if some never occur.
std::vector<std::string> chooseClasses(std::vector<std::string> found, const std::vector<std::string>& stated,
                                       const ModelHints::Output& hint);

/// Returns whether labels are numbers that index the `stated` names.
bool numbersIndexNames(const std::vector<std::string>& found, const std::vector<std::string>& stated);

/// Warns if two names of a column are likely to be spellings of one.
void warnOfTwins(const std::vector<std::string>& names, const DataPlace& source, const ReadContext& context);

/// Returns the number of a label's class. With `numbered`, a label that is no class's name may be its number. A class
/// that only held-out examples have is added to the context's `newClasses`, with a warning. Any other is an error.
int64_t classNumber(const std::string& label, size_t output, bool numbered, ReadContext& context,
                    const std::function<DataPlace()>& place);

/// Returns the scaling of labels that must keep their zero: it divides by their root mean square.
Scaling withoutShift(Scaling standardized);

/// Sets each output's size and form once every source has been seen, and checks them against the model.
void finishOutputs(std::vector<OutputSignature>& outputs, const ModelHints& model, const DataPlace& source);

}  // namespace dl4cpp::data
