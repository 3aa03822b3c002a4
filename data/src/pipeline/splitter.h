#pragma once

#include <array>

#include "pipeline/context.h"

namespace dl4cpp::data {

/// Which examples of a source make up one part.
struct Selection {
  std::vector<bool> included;
  int64_t trainedOn = 0;
};

/// Returns the examples of a held-out source that are not `trained`, and warns of the others. If that would leave
/// none, it returns them all.
Selection withoutTrained(std::vector<bool> trained, const DataPlace& source, Warnings& warnings);

/// Warns if some of the examples that are going to be scored were trained on.
void warnOfTrained(int64_t trainedOn, int64_t examples, const DataPlace& source, Warnings& warnings);

/// Assigns the examples of the training source to the three roles, so that none that is trained on is held out.
class Splitter {
 public:
  /// `earlier` holds the examples that the model has been trained on before. `fold` is that of OpenOptions.
  Splitter(const DataConfig& config, uint64_t seed, std::vector<ExampleFilter> earlier, std::optional<int64_t> fold,
           Warnings& warnings);

  bool splitsOff(Role role) const { return share(role) > 0 || (fold_ && role == Role::Test); }
  bool isAssigned() const { return !roles_.empty(); }

  /// Returns each example's role.
  std::span<const Role> assign(ExampleKeys keys, SplitRule rule = SplitRule::Content);
  /// Assigns the same examples anew, by one of the rules of version 0.1.
  void assignByRule(SplitRule rule);

  /// Returns the examples of a separate source to hold out. Their copies in the training source lose their role.
  Selection holdOut(const ExampleKeys& keys, const DataPlace& source);
  /// Returns the examples of the training source that have `role`. Throws if there are none.
  Selection select(Role role) const;

  /// Notes the split in `training`, and adds the training examples to its record.
  void record(TrainingData& training) const;

 private:
  double share(Role role) const { return shares_[static_cast<size_t>(role)]; }
  int64_t count(Role role) const;
  std::vector<bool> having(Role role) const;
  uint64_t checksum() const;
  /// Returns whether each held-out part has at least this fraction of its share, and an example.
  bool isFilled(double fraction) const;
  void assignByContent();
  void draw(const Strata& strata, const Units& units, double scale = 1);
  void drawFold(const Strata& strata, const Units& units);
  void drawAround(const std::vector<bool>& trained, const Strata& strata, Units& units);
  /// Returns for each example whether it, or a copy of it, is in the training part.
  std::vector<bool> findCopies() const;
  void leaveOutCopies();

  std::array<double, 3> shares_;
  int64_t folds_;
  std::optional<int64_t> fold_;
  uint64_t seed_;
  std::vector<ExampleFilter> earlier_;
  DataPlace source_;
  Warnings& warnings_;

  SplitRule rule_ = SplitRule::Content;
  ExampleKeys keys_;
  std::vector<int32_t> copies_;  ///< Each example has its first copy here, unless equal examples are no copies.
  uint64_t checksum_ = 0;
  std::vector<Role> roles_;
};

}  // namespace dl4cpp::data
