#pragma once

#include "dl4cpp/eval/report.h"

namespace dl4cpp::eval {

/// Several models side by side, and whether their differences are more than noise.
class Comparison {
 public:
  struct Entry {
    std::string name;
    Node metrics;  ///< This is what evaluation.json holds.
    std::optional<Outcomes> outcomes;
    std::vector<Curves> curves;
  };

  /// `settings` has a row for each key in which the configs differ, and after its first column one for each entry.
  Comparison(std::vector<Entry> entries, Table settings);

  const std::vector<Entry>& entries() const { return entries_; }
  /// The entries are ranked by this, if any has outcomes.
  std::optional<Metric> metric() const { return metric_; }
  /// Returns the entry that the others are set against: the best of those that were scored on the first one's examples.
  size_t best() const { return best_; }
  /// Returns an entry's metric less the best one's on the examples that they share, if they share any.
  const std::optional<Difference>& difference(size_t entry) const { return differences_.at(entry); }
  /// Returns whether an entry was scored on just the examples that the best one was.
  bool sharesExamples(size_t entry) const;

  /// These are sentences in plain words.
  std::vector<std::string> verdict() const;
  Table table() const;
  std::string stats() const;
  std::string html() const;

 private:
  std::string verdictOn(size_t entry) const;

  std::vector<Entry> entries_;
  Table settings_;
  std::optional<Metric> metric_;
  size_t best_ = 0;
  std::vector<std::optional<Difference>> differences_;
};

}  // namespace dl4cpp::eval
