#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "pipeline/schema.h"

namespace dl4cpp::data {

/// What the labels of one output look like.
struct LabelEvidence {
  void add(double value);

  int64_t columns = 1;
  int64_t horizon = 1;  ///< The steps that a forecast gives for each column.
  bool text = false;
  bool oneHot = false;    ///< Whether each row of several columns has a single 1.
  bool multiHot = false;  ///< Whether some row has several.
  bool binary = true;
  std::optional<double> fraction;  ///< A value that is not whole.
  double min = 0;
  double max = 0;
  int64_t count = 0;
  std::set<double> distinct;    ///< The whole values, up to the most classes there can be.
  std::set<std::string> names;  ///< Those in an array of text.
};

inline constexpr size_t kMaxClasses = 1 << 18;
/// The message for more.
std::string tooManyClasses();

/// The task that the config states, or else that the loss and the labels imply. Throws if they do not suit each other.
/// `source` goes before the message.
Task chooseTask(const LabelEvidence& labels, std::optional<Task> stated, const ModelHints::Output& hint,
                const std::string& source);

/// The classes of an output: those `stated`, or else those `found` in order. Class numbers below the model's n_out
/// keep their places even if some never occur.
std::vector<std::string> chooseClasses(std::vector<std::string> found, const std::vector<std::string>& stated,
                                       const ModelHints::Output& hint);

/// Whether labels are numbers that index the `stated` names.
bool numbersIndexNames(const std::vector<std::string>& found, const std::vector<std::string>& stated);

/// `0`, `1`, and so on.
std::vector<std::string> numberedNames(int64_t count);

/// Warns if two names of a column are likely to be spellings of one. `source` goes before the message.
void warnOfTwins(const std::vector<std::string>& names, const std::string& source, Opening& opening);

/// Finds names in a list: as they are, or else ignoring case, spaces and a final full stop where only one would match.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names);
  void add(const std::string& name);
  /// -1 if it is not there.
  int64_t find(const std::string& name) const;

 private:
  std::unordered_map<std::string, int64_t> exact_;
  std::unordered_map<std::string, int64_t> loose_;
  int64_t size_ = 0;
};

/// Turns the labels of one output into class numbers.
class ClassFinder {
 public:
  /// With `numbered`, a label that is no class's name may be its number.
  ClassFinder(Opening& opening, size_t output, bool numbered = false);

  /// A class that only held-out examples have is added, with a warning. Otherwise one that is unknown is an error.
  int64_t find(const std::string& label, const std::function<std::string()>& place);

 private:
  Opening& opening_;
  size_t output_;
  bool numbered_;
  NameIndex index_;
};

/// Once every source has been seen: sets each output's size and form, and checks them against the model.
void finishOutputs(Opening& opening, const std::string& source);

}  // namespace dl4cpp::data
