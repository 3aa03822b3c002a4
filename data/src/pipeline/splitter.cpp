#include "pipeline/splitter.h"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_set>

#include "dl4cpp/core/internal/display.h"
#include "sets/example_filter.h"

namespace dl4cpp::data {
namespace {

/// The test set comes first, so that it stays the same whatever the validation split is.
constexpr std::array kHeldOut{Role::Test, Role::Validation};

double shareOf(const std::shared_ptr<const Source>& source) {
  const auto* split = dynamic_cast<const SplitSource*>(source.get());
  return split != nullptr ? split->split : 0;
}

const char* nameOf(Role role) { return role == Role::Test ? "test" : "validation"; }

/// Returns each example's first copy, or nothing if equal examples are separate observations.
std::vector<int32_t> copiesAmong(const ExampleKeys& keys) {
  std::vector<int32_t> firsts = firstCopies(keys.fingerprints.values());
  if (!repeatsAreCopies(keys.fingerprints, firsts)) return {};
  if (!keys.strata.chronological) return firsts;
  // A series that often repeats itself is periodic or flat, and the future that it foretells is worth scoring.
  int64_t repeats = 0;
  for (int32_t i = 0; i < std::ssize(firsts); ++i) repeats += firsts[i] != i ? 1 : 0;
  return 100 * repeats > std::ssize(firsts) ? std::vector<int32_t>() : firsts;
}

/// Returns strata in which each group goes by its rarest class, so that rare classes reach every part.
Strata strataOfGroups(Strata strata, std::span<const int32_t> firsts) {
  if (strata.chronological) return {};
  std::map<int64_t, int64_t> counts;
  for (const int64_t stratum : strata.groups) ++counts[stratum];
  for (size_t i = 0; i < strata.groups.size(); ++i) {
    int64_t& rarest = strata.groups[firsts[i]];
    if (counts[strata.groups[i]] < counts[rarest]) rarest = strata.groups[i];
  }
  return strata;
}

/// Returns the times with each unit's earliest at its first example.
std::vector<double> startsOf(std::vector<double> times, std::span<const int32_t> firsts) {
  for (size_t i = 0; !times.empty() && i < firsts.size(); ++i) times[firsts[i]] = std::min(times[firsts[i]], times[i]);
  return times;
}

/// Marks each of `examples` that is in the group of a `chosen` one of `others`. Group 0 is that of rows without one.
void markSharedGroups(std::vector<bool>& marks, const ExampleKeys& examples, const ExampleKeys& others,
                      const std::vector<bool>& chosen) {
  if (examples.groups.empty() || others.groups.empty()) return;
  std::unordered_set<uint64_t> groups;
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i] && others.groups[i] != 0) groups.insert(others.groups[i]);
  }
  for (size_t i = 0; i < marks.size(); ++i) marks[i] = marks[i] || groups.contains(examples.groups[i]);
}

}  // namespace

Selection withoutTrained(std::vector<bool> trained, const DataPlace& source, Warnings& warnings) {
  const int64_t count = std::ranges::count(trained, true);
  if (count == std::ssize(trained)) return {std::move(trained), count};
  if (count > 0) {
    warnings.add(str("trained ", source.place.file),
                 source.warning("the model is trained on ", grouped(count), " of these ",
                                counted(std::ssize(trained), "example"), ", so only the others are held out."));
  }
  trained.flip();
  return {std::move(trained)};
}

void warnOfTrained(int64_t trainedOn, int64_t examples, const DataPlace& source, Warnings& warnings) {
  if (trainedOn == 0) return;
  warnings.add(str("trained ", source.place.file),
               source.warning("the model is trained on ", grouped(trainedOn), " of the ", counted(examples, "example"),
                              " scored here, or on copies of them, so this is not a held-out score."));
}

Splitter::Splitter(const DataConfig& config, uint64_t seed, std::vector<ExampleFilter> earlier,
                   std::optional<int64_t> fold, Warnings& warnings)
    : shares_{1, shareOf(config.validation), shareOf(config.test)},
      folds_(config.folds.value_or(0)),
      fold_(fold),
      seed_(seed),
      earlier_(std::move(earlier)),
      source_{{config.train->location()}},
      warnings_(warnings) {}

int64_t Splitter::count(Role role) const { return std::ranges::count(roles_, role); }

std::vector<bool> Splitter::having(Role role) const {
  std::vector<bool> has(roles_.size());
  for (size_t i = 0; i < roles_.size(); ++i) has[i] = roles_[i] == role;
  return has;
}

uint64_t Splitter::checksum() const {
  uint64_t sum = combine(combine(seed_, static_cast<uint64_t>(rule_)), hashOf(shares_));
  if (fold_) sum = combine(combine(sum, folds_), *fold_);
  for (const uint64_t fingerprint : keys_.fingerprints.values()) sum = combine(sum, fingerprint);
  for (const int64_t stratum : keys_.strata.groups) sum = combine(sum, stratum);
  for (const uint64_t group : keys_.groups) sum = combine(sum, group);
  for (const double time : keys_.times) sum = combine(sum, std::bit_cast<uint64_t>(time));
  return combine(sum, keys_.strata.overlap);
}

bool Splitter::isFilled(double fraction) const {
  return std::ranges::all_of(kHeldOut, [&](Role role) {
    const double least = std::max(1.0, fraction * share(role) * static_cast<double>(roles_.size()));
    return share(role) == 0 || (fold_ && role == Role::Test) || static_cast<double>(count(role)) >= least;
  });
}

void Splitter::draw(const Strata& strata, const Units& units, double scale) {
  roles_.assign(keys_.fingerprints.size(), Role::Train);
  double rest = 1;
  for (const Role role : kHeldOut) {
    if (fold_ && role == Role::Validation) drawFold(strata, units);
    if (share(role) == 0) continue;
    const Generator random(seed_, Generator::Use::Split, static_cast<int64_t>(role));
    data::holdOut(roles_, role, scale * share(role) / rest, strata, units, random);
    rest -= scale * share(role);
  }
}

/// Takes one fold after another from the training examples, until it has its own. In time they are taken from the end,
/// and a first block is left that is never scored, so that each fold is foretold from its past alone.
void Splitter::drawFold(const Strata& strata, const Units& units) {
  const int64_t own = fold_.value();
  const bool inTime = strata.chronological || !units.times.empty();
  std::ranges::replace(roles_, Role::Test, Role::None);
  for (int64_t fold = folds_ - 1; fold >= own; --fold) {
    // An earlier draw is marked as validation, which is yet to be drawn.
    std::ranges::replace(roles_, Role::Test, Role::Validation);
    if (fold > 0 || inTime) {
      const Generator random(seed_, Generator::Use::Split, static_cast<int64_t>(Role::None), fold);
      data::holdOut(roles_, Role::Test, 1.0 / static_cast<double>(fold + (inTime ? 2 : 1)), strata, units, random);
      continue;
    }
    for (size_t i = 0; i < roles_.size(); ++i) {
      const bool pinned = !units.pinned.empty() && units.pinned[units.firsts.empty() ? i : units.firsts[i]];
      if (roles_[i] == Role::Train && !pinned) roles_[i] = Role::Test;
    }
  }
  std::ranges::replace(roles_, Role::Validation, inTime ? Role::None : Role::Train);
}

void Splitter::drawAround(const std::vector<bool>& trained, const Strata& strata, Units& units) {
  const int64_t size = std::ssize(trained);
  const auto unitOf = [&](int64_t example) { return units.firsts.empty() ? example : units.firsts[example]; };
  units.pinned.assign(size, false);
  for (int64_t i = 0; i < size; ++i) {
    // The next few examples of a series share labels with one that was trained on.
    for (int64_t j = i; trained[i] && j <= std::min(i + strata.overlap, size - 1); ++j) units.pinned[unitOf(j)] = true;
  }
  draw(strata, units);
  if (isFilled(0.5)) return;

  // Too few examples are new to the model, so the parts divide those by their shares.
  double free = 0;
  for (int64_t i = 0; i < size; ++i) free += units.pinned[unitOf(i)] ? 0 : 1;
  draw(strata, units, std::min(1.0, free / static_cast<double>(size) / (share(Role::Test) + share(Role::Validation))));
  if (isFilled(0)) return;
  throw source_.error("the model has been trained on ", grouped(std::ranges::count(trained, true)), " of these ",
                      counted(size, "example"), ", which leaves too few to hold out. Give `",
                      nameOf(splitsOff(Role::Test) ? Role::Test : Role::Validation),
                      "` a file of new examples, or leave it out.");
}

std::span<const Role> Splitter::assign(ExampleKeys keys, SplitRule rule) {
  keys_ = std::move(keys);
  if (keys_.fingerprints.size() == 0) throw source_.error("no example is left.");
  copies_ = copiesAmong(keys_);
  if (rule == SplitRule::Content) {
    assignByContent();
  } else {
    assignByRule(rule);
  }
  return roles_;
}

void Splitter::assignByContent() {
  checksum_ = checksum();
  const bool byGroup = !keys_.groups.empty();
  Units units;
  if (byGroup || !keys_.strata.chronological) units.firsts = byGroup ? firstCopies(keys_.groups) : copies_;
  units.times = startsOf(keys_.times, units.firsts);
  std::optional<Strata> other;
  if (byGroup || !units.times.empty()) {
    other = units.times.empty() ? strataOfGroups(keys_.strata, units.firsts) : Strata();
  }
  const Strata& strata = other ? *other : keys_.strata;

  // The same split comes out the same again without its own filters, whose false matches would disturb it.
  std::span<const ExampleFilter> others = earlier_;
  while (!others.empty() && others.back().split == checksum_) others = others.first(others.size() - 1);
  const std::vector<bool> trained = findIn(others, keys_);
  if (std::ranges::count(trained, true) > 0) {
    drawAround(trained, strata, units);
  } else {
    draw(strata, units);
    // With a single distinct example in each class, all that can be held out are copies, and the parts say so.
    if (!isFilled(0) && !byGroup) draw(strata, {.times = keys_.times});
  }
  leaveOutCopies();
}

void Splitter::assignByRule(SplitRule rule) {
  rule_ = rule;
  checksum_ = checksum();
  if (rule == SplitRule::Shuffled) return draw(keys_.strata, {});
  // Steps of the golden ratio spread evenly over [0, 1), so every part of a file gives each role its share.
  uint64_t point = Generator(seed_, Generator::Use::Split).next();
  roles_.resize(keys_.fingerprints.size());
  for (Role& role : roles_) {
    const double unit = static_cast<double>(point >> 11) * 0x1p-53;
    const double test = share(Role::Test);
    role = unit < test ? Role::Test : unit < test + share(Role::Validation) ? Role::Validation : Role::Train;
    point += 0x9e3779b97f4a7c15;
  }
}

std::vector<bool> Splitter::findCopies() const {
  std::vector<bool> trained = having(Role::Train);
  for (size_t i = 0; i < copies_.size(); ++i) trained[copies_[i]] = trained[copies_[i]] || roles_[i] == Role::Train;
  for (size_t i = 0; i < copies_.size(); ++i) trained[i] = trained[copies_[i]];
  return trained;
}

/// A split by group or by time may part an example from its copies.
void Splitter::leaveOutCopies() {
  const std::vector<bool> trained = findCopies();
  for (const Role role : kHeldOut) {
    std::vector<int64_t> copies = examplesWith(role, roles_);
    if (std::erase_if(copies, [&](int64_t example) { return !trained[example]; }) == 0 || copies.empty()) continue;
    for (const int64_t example : copies) roles_[example] = Role::None;
    warnings_.add(str("copies ", nameOf(role)),
                  source_.warning("copies of training examples are left out of the ", nameOf(role), " set (",
                                  grouped(std::ssize(copies)), " in all)."));
  }
}

Selection Splitter::holdOut(const ExampleKeys& keys, const DataPlace& source) {
  const std::vector<bool> all(keys.fingerprints.size(), true);
  if (rule_ != SplitRule::Content) {
    const std::array training{filterOf(keys_, having(Role::Train), copies_.empty())};
    return {all, std::ranges::count(findIn(training, keys), true)};
  }
  // A held-out file stays whole, so that scores on it can be compared, unless training would lose most of its examples.
  const std::array own{filterOf(keys, all, copies_.empty())};
  std::vector<bool> shared = findIn(own, keys_);
  markSharedGroups(shared, keys_, keys, all);
  int64_t lost = 0;
  for (size_t i = 0; i < roles_.size(); ++i) lost += shared[i] && roles_[i] == Role::Train ? 1 : 0;
  std::vector<ExampleFilter> trained = earlier_;
  if (2 * lost > count(Role::Train)) {
    trained.push_back(filterOf(keys_, having(Role::Train), copies_.empty()));
  } else if (lost > 0) {
    for (size_t i = 0; i < roles_.size(); ++i)
      roles_[i] = shared[i] && roles_[i] == Role::Train ? Role::None : roles_[i];
    warnings_.add(
        str("shared ", source.place.file),
        source_.warning("examples ", keys.groups.empty() ? "that are" : "whose group is", " also in ",
                        source.place.file.filename(), " are left out of training (", grouped(lost), " in all)."));
  }
  std::vector<bool> seen = findIn(trained, keys);
  markSharedGroups(seen, keys, keys_, having(Role::Train));
  return withoutTrained(std::move(seen), source, warnings_);
}

Selection Splitter::select(Role role) const {
  if (count(role) == 0 && fold_) {
    throw InputError({.file = source_.place.file, .name = "folds"},
                     str("there are too few ", keys_.groups.empty() ? "examples" : "values of `group` or `time`",
                         " for ", folds_, " `folds`."));
  }
  if (count(role) == 0 && !keys_.groups.empty()) {
    const bool byTime = !keys_.times.empty();
    throw InputError({.file = source_.place.file, .name = byTime ? "time" : "group"},
                     byTime ? "there are too few values of `time` or `group`: a split would leave one part empty."
                            : "there are too few values of `group`: a split must keep one for training in each class.");
  }
  if (count(role) == 0) throw source_.error("there are too few examples: a split would leave one part empty.");
  Selection selection{having(role)};
  if (role == Role::Train) return selection;
  const std::vector<bool> trained = findCopies();
  for (size_t i = 0; i < roles_.size(); ++i) selection.trainedOn += trained[i] && roles_[i] == role ? 1 : 0;
  return selection;
}

void Splitter::record(TrainingData& training) const {
  training.splitRule = rule_;
  training.splitSeed = seed_;
  training.examples = earlier_;
  std::vector<bool> fresh = having(Role::Train);
  const std::vector<bool> known = findIn(earlier_, keys_);
  for (size_t i = 0; i < fresh.size(); ++i) fresh[i] = fresh[i] && !known[i];
  const bool asBefore = !earlier_.empty() && earlier_.back().split == checksum_;
  if (asBefore && std::ranges::count(fresh, true) == 0) return;
  training.examples.emplace_back(filterOf(keys_, fresh, copies_.empty())).split = checksum_;
}

}  // namespace dl4cpp::data
