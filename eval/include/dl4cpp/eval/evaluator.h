#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dl4cpp/core/node.h"
#include "dl4cpp/data/metadata.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::eval {

/// This lifts the bound of an option that limits how much is kept.
inline constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

/// A row is one example, or one time step of one, as an Evaluator counts it.
struct Row {
  std::span<const double> labels;            ///< There is one for each column, or a single class number.
  std::span<const double> predictions;       ///< There is one for each column.
  std::span<const double> mask;              ///< A 0 leaves its column out.
  const data::Metadata* metadata = nullptr;  ///< This is the batch's, and may be null.
  int64_t example = 0;                       ///< This is the example's index in the batch.
  int64_t step = -1;                         ///< This is -1 unless the output is a sequence.
};

/// Like DL4J's IEvaluation, all evaluators accumulate batch by batch, merge, compare and serialise.
/// A metric of your own derives from this. `fromJson` restores only the library's kinds.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Counts a batch, of any dtypes. `predictions` is [examples, columns] or [examples, columns, time], where each step
  /// counts as an example, as does each position along any further axes. `labels` has that shape, or holds class
  /// numbers and has no column axis, or one of size 1. `mask` has either shape or is [examples]; 0 leaves a value out.
  /// A one-hot row that marks no class is left out too. A batch that is refused changes nothing.
  void eval(const nd::Tensor& labels, const nd::Tensor& predictions, const nd::Tensor& mask = {},
            const data::Metadata& metadata = {});

  /// Adds what `other` has counted. It must be of the same kind, with the same settings.
  void merge(const Evaluator& other);

  /// Compares kinds, settings, names and counts. Sums may differ by as much as the order of addition explains.
  bool operator==(const Evaluator& other) const;

  /// Returns how many examples have been counted.
  int64_t numExamples() const { return examples_; }
  /// These name the classes, labels or columns. Numbers stand in where none were given.
  const std::vector<std::string>& names() const { return names_; }

  /// These give the metrics as text for people, and as a tree for programs, in which what is undefined is null.
  virtual std::string stats() const = 0;
  virtual Node metrics() const = 0;

  /// Returns everything that was counted, from which `fromJson` makes an equal evaluation.
  std::string toJson() const;
  static std::unique_ptr<Evaluator> fromJson(std::string_view json);

 protected:
  /// Says how the columns of a row are read.
  enum class Reading : uint8_t {
    Classes,  ///< They compete, and one class is right. A lone column is the second of two classes.
    Labels,   ///< Each is 0 or 1 by itself.
    Values,   ///< Each is a real number.
  };

  Evaluator(Reading reading, std::vector<std::string> names) : reading_(reading), names_(std::move(names)) {}
  Evaluator(const Evaluator&) = default;
  Evaluator(Evaluator&&) = default;
  Evaluator& operator=(const Evaluator&) = default;
  Evaluator& operator=(Evaluator&&) = default;

  Reading reading() const { return reading_; }
  bool twoClasses() const { return reading_ == Reading::Classes && names_.size() == 2; }
  /// Throws unless `index` is that of a name.
  size_t checked(int64_t index) const;

  /// Makes room for `count` names once the first batch, merge or `fromJson` tells them. It is not called for names that
  /// were given to the constructor, so a class that takes any makes room for those itself.
  virtual void resize(size_t count) = 0;
  /// The row has been checked, and is not wholly masked.
  virtual void add(const Row& row) = 0;
  /// In these two, `other` has this type, these settings and these names.
  virtual void addAll(const Evaluator& other) = 0;
  virtual bool countsEqual(const Evaluator& other) const { return save() == other.save(); }

  /// Returns a map with the key "type", and the options.
  virtual Node settings() const = 0;
  /// Returns all that `add` has gathered.
  virtual Node save() const = 0;
  /// Restores what `save` gave. Only `fromJson` calls it, so a class of your own needs none.
  virtual void load(const Node& /*counts*/) {}

 private:
  friend class EvaluationSuite;

  void setNames(const std::vector<std::string>& names);

  Reading reading_;
  std::vector<std::string> names_;
  int64_t examples_ = 0;
};

/// Calls `Evaluator::fromJson` for a known kind, as in `fromJson<Evaluation>(text)`.
template <class Kind>
Kind fromJson(std::string_view json) {
  const auto evaluator = Evaluator::fromJson(json);
  if (auto* wanted = dynamic_cast<Kind*>(evaluator.get())) return std::move(*wanted);
  throw InputError("the JSON holds another kind of evaluation");
}

}  // namespace dl4cpp::eval
