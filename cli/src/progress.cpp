#include "progress.h"

#include <algorithm>
#include <cmath>

namespace dl4cpp::cli {
namespace {

constexpr double kSecondsBetweenRedraws = 0.1;
constexpr double kSecondsBetweenPlainLines = 10;
/// Quick epochs share this many lines, and any that takes a few seconds gets its own.
constexpr int64_t kEpochLines = 10;
constexpr double kSecondsBetweenEpochLines = 2;
constexpr int64_t kNarrowestBar = 5;
constexpr int64_t kWidestBar = 30;

std::string scoreText(double score) {
  const double size = std::abs(score);
  return size >= 1e-3 && size < 1e3 ? fixed(score, 4) : significant(score, 4);
}

std::string bar(double fraction, int64_t width) {
  const auto filled = static_cast<int64_t>(fraction * static_cast<double>(width));
  return str('[', std::string(filled, '='), '>', std::string(width - filled - 1, ' '), ']');
}

}  // namespace

ProgressDisplay::ProgressDisplay(Console& console, const run::Progress& start)
    : console_(console), epochs_(start.epochs), startedAt_(start.epochsDone) {}

std::string ProgressDisplay::epochLabel(int64_t number) const {
  return str("epoch ", std::string(str(epochs_).size() - str(number).size(), ' '), number, '/', epochs_);
}

std::string ProgressDisplay::speed() const {
  return grouped(std::llround(static_cast<double>(examples_) / sinceStart_.seconds())) + " examples/s";
}

void ProgressDisplay::batchDone(const run::Progress& progress, int64_t examples) {
  const double position = progress.epochsDone;
  examples_ += examples;
  if (sinceShown_.seconds() < (console_.isLive() ? kSecondsBetweenRedraws : kSecondsBetweenPlainLines)) return;
  const double fraction = position - std::floor(position);
  if (fraction == 0 || position <= startedAt_) return;  // An epoch's end is for `epochDone` to show.
  sinceShown_.restart();

  const double left = sinceStart_.seconds() * (static_cast<double>(epochs_) - position) / (position - startedAt_);
  const std::string label = epochLabel(static_cast<int64_t>(position) + 1);
  const std::string facts = str("score ", scoreText(progress.score), "  ", speed(), "  ", duration(left), " left");
  const std::string plain = str(label, "  ", static_cast<int>(100 * fraction), "%  ", facts);
  if (!console_.isLive()) {
    console_.note(plain);
    return;
  }
  // The bar leaves room for the numbers to grow, so that its width stays put. A line that wrapped could not be redrawn.
  const int64_t columns = console_.columns() - 1;
  const int64_t width =
      std::min(kWidestBar, columns - std::ssize(label) - std::max<int64_t>(std::ssize(facts), 52) - 4);
  console_.status(width >= kNarrowestBar ? str(label, ' ', bar(fraction, width), ' ', facts)
                                         : plain.substr(0, columns));
}

void ProgressDisplay::epochDone(const run::Progress& progress, const run::EpochResult& result, bool last) {
  const auto done = static_cast<int64_t>(progress.epochsDone);
  const bool due = done == 1 || done % (((epochs_ - 1) / kEpochLines) + 1) == 0;
  if (!last && !due && sinceEpochLine_.seconds() < kSecondsBetweenEpochLines) return;
  sinceEpochLine_.restart();
  sinceShown_.restart();
  std::string line = str(epochLabel(done), "  score ", scoreText(result.score));
  if (result.validationScore) line += "  validation " + scoreText(*result.validationScore);
  if (result.validationAccuracy) line += str("  accuracy ", fixed(100 * *result.validationAccuracy, 2), '%');
  console_.note(str(line, "  ", speed()));
}

}  // namespace dl4cpp::cli
