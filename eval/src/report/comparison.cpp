#include "dl4cpp/eval/comparison.h"

#include <algorithm>
#include <cmath>

#include "metrics/arithmetic.h"
#include "page/sections.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

constexpr double kMaxPValue = 0.05;
/// Fewer shared examples than this say nothing of a difference.
constexpr int64_t kMinShared = 10;

/// Returns the folds of a run that held nothing else out, or null.
const Node* foldsAlone(const Node& metrics) {
  const Node* examples = metrics.find("examples");
  return examples == nullptr || examples->asInt() == 0 ? metrics.find("cross_validation") : nullptr;
}

std::string examplesIn(const Node& metrics) {
  if (const Node* folds = foldsAlone(metrics))
    return counted(static_cast<int64_t>(folds->at("examples").size()), "fold");
  const Node* examples = metrics.find("examples");
  return examples != nullptr ? str(examples->asInt()) : "n/a";
}

double valueIn(const Node& metrics, Metric metric) {
  const std::string key = toNode(metric).asString();
  if (const Node* folds = foldsAlone(metrics)) {
    const Node* scores = folds->find(key);
    return scores != nullptr && scores->at("mean").isNumber() ? scores->at("mean").asDouble() : kUndefined;
  }
  for (const Node* part : {&metrics, metrics.find("roc"), metrics.find("calibration")}) {
    if (const Node* value = part != nullptr ? part->find(key) : nullptr)
      return value->isNumber() ? value->asDouble() : kUndefined;
  }
  return kUndefined;
}

bool pairsAll(const std::optional<Difference>& difference, const Outcomes& a, const Outcomes& b) {
  return difference && difference->examples == std::max(std::ssize(a.examples()), std::ssize(b.examples()));
}

/// Returns a plot for each line of any entry, with that line of every entry.
std::vector<Curves> overlaid(const std::vector<Comparison::Entry>& entries) {
  std::vector<Curves> plots;
  for (const Comparison::Entry& entry : entries) {
    for (const Curves& own : entry.curves) {
      for (const Curves::Line& line : own.lines) {
        const std::string label = str(own.yLabel, " of ", line.name);
        auto plot = std::ranges::find(plots, label, &Curves::yLabel);
        if (plot == plots.end()) {
          // Every entry has a line in every plot, if only an empty one, so that it keeps its colour.
          plot = plots.insert(plot, {label, own.xLabel, std::vector<Curves::Line>(entries.size())});
        }
        plot->lines[&entry - entries.data()] = {displayName(entry.name), line.x, line.y};
      }
    }
  }
  return plots;
}

}  // namespace

Comparison::Comparison(std::vector<Entry> entries, Table settings)
    : entries_(std::move(entries)), settings_(std::move(settings)), differences_(entries_.size()) {
  const auto first = std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.outcomes && !entry.outcomes->metrics().empty(); });
  if (first == entries_.end()) return;
  const Outcomes& reference = first->outcomes.value();
  std::vector<Metric> metrics = reference.metrics();
  std::vector<size_t> rivals{static_cast<size_t>(first - entries_.begin())};
  for (size_t i = rivals[0] + 1; i < entries_.size(); ++i) {
    const std::optional<Outcomes>& own = entries_[i].outcomes;
    if (!own || !pairsAll(own->minus(reference, metrics[0]), *own, reference)) continue;
    rivals.push_back(i);
    // A model with a threshold of its own is not judged by accuracy, and so none of them is.
    if (metrics[0] == Metric::Accuracy && !own->metrics().empty() && own->metrics()[0] != Metric::Accuracy)
      metrics = own->metrics();
  }
  const Metric metric = metrics[0];
  metric_ = metric;
  // The other metrics break ties.
  best_ = std::ranges::min(rivals, {}, [&](size_t rival) {
    std::vector<double> errors;
    for (const Metric each : metrics) errors.push_back(errorOf(each, entries_[rival].outcomes.value().value(each)));
    return errors;
  });
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (const std::optional<Outcomes>& own = entries_[i].outcomes)
      differences_[i] = own->minus(entries_[best_].outcomes.value(), metric);
  }
}

bool Comparison::sharesExamples(size_t entry) const {
  return differences_.at(entry) &&
         pairsAll(differences_[entry], entries_[entry].outcomes.value(), entries_[best_].outcomes.value());
}

std::string Comparison::verdictOn(size_t entry) const {
  const std::string name = displayName(entries_[entry].name);
  const std::string best = displayName(entries_[best_].name);
  if (foldsAlone(entries_[entry].metrics))
    return str(name, " has only the means of its folds. For a paired test, give it a test set.");
  if (!entries_[entry].outcomes) return str(name, " has no outcomes.json, so it cannot be tested. Evaluate it anew.");

  const std::optional<Difference>& difference = differences_[entry];
  std::string opening;
  if (!sharesExamples(entry)) {
    opening = str(name, " was not scored on the same rows as ", best, ", so their scores cannot be compared. ");
    if (!difference || difference->examples < kMinShared)
      return opening + "Evaluate both on a file that neither was trained on.";
    opening += str("On the ", grouped(difference->examples), " rows that they share, ");
  }
  const Metric metric = metric_.value();
  const auto [value, low, high] = static_cast<const Estimate&>(difference.value());
  const std::string figures =
      str(textOf(metric, value), " (95% interval ", textOf(metric, low), " to ", textOf(metric, high), ')');
  if (low == 0 && high == 0) return str(opening, name, " has the same ", titleOf(metric), " as ", best, '.');
  if (difference->pValue >= kMaxPValue)
    return str(opening, name, " differs from ", best, " by ", figures, ", which may be noise.");
  return str(opening, name, " is ", (value > 0) == isMaximized(metric) ? "better" : "worse", " than ", best,
             " by more than noise: the difference is ", figures, '.');
}

std::vector<std::string> Comparison::verdict() const {
  std::vector<std::string> sentences;
  for (const Entry& entry : entries_) {
    const Node* trainedOn = entry.metrics.find("trained_on");
    if (trainedOn == nullptr) continue;
    sentences.push_back(str(displayName(entry.name), " was trained on ", grouped(trainedOn->asInt()),
                            " of the examples that it was scored on, which flatters it."));
  }
  if (!sentences.empty()) {
    sentences.emplace_back(
        "So these scores do not show which is best. Evaluate the runs on a file that none was trained on.");
    return sentences;
  }
  int64_t rivals = 0;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (metric_ && i == best_) continue;
    rivals += sharesExamples(i) ? 1 : 0;
    sentences.push_back(verdictOn(i));
  }
  if (rivals > 0 && metric_) {
    sentences.insert(
        sentences.begin(),
        str(displayName(entries_[best_].name), " has the best ", titleOf(*metric_),
            rivals + 1 < std::ssize(entries_) ? " among the runs that were scored on the same rows." : "."));
  }
  return sentences;
}

Table Comparison::table() const {
  using enum Metric;
  std::vector<Metric> shown{Accuracy, F1, Auc, LogLoss, Rmse, Mae, R2};
  std::ranges::stable_partition(shown, [&](Metric metric) { return metric == metric_; });
  std::erase_if(shown, [&](Metric metric) {
    return std::ranges::all_of(entries_,
                               [&](const Entry& entry) { return std::isnan(valueIn(entry.metrics, metric)); });
  });

  Table table{{"Run", "Examples"}};
  for (const Metric metric : shown) table.header.push_back(titleOf(metric));
  for (const Entry& entry : entries_) {
    table.rows.push_back({displayName(entry.name), examplesIn(entry.metrics)});
    for (const Metric metric : shown) table.rows.back().push_back(textOf(metric, valueIn(entry.metrics, metric)));
  }
  return table;
}

std::string Comparison::stats() const {
  constexpr size_t kMaxRows = 20;
  constexpr size_t kWidest = 48;
  Table settings = settings_;
  if (settings.rows.size() > kMaxRows) {
    settings.rows.resize(kMaxRows);
    settings.rows.push_back({str("and ", settings_.rows.size() - kMaxRows, " more, on the page")});
  }
  return str(aligned(table(), kWidest), '\n', settings.rows.empty() ? "" : aligned(settings, kWidest) + '\n',
             join(verdict(), "\n"), '\n');
}

std::string Comparison::html() const {
  Html body("<section id=verdict class=card><h3>Verdict</h3>");
  for (const std::string& sentence : verdict()) body.add("<p>", sentence, "</p>");
  body.add("</section>\n", card("Metrics", "", tableOf(table())),
           card("What differs", "",
                settings_.rows.empty() ? Html("<p>No key differs between the configs that were found.</p>")
                                       : tableOf(settings_)),
           columns(trainingCards(overlaid(entries_))));
  return pageOf("Comparison", {}, body);
}

}  // namespace dl4cpp::eval
