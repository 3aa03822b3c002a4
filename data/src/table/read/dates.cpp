#include "table/read/dates.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <vector>

#include "io/unicode.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

namespace chrono = std::chrono;

enum Order : uint8_t { YearFirst, DayFirst, MonthFirst };

constexpr std::array kFormats{"%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"};
constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};
constexpr std::array<std::string_view, 9> kFillers{"t", "z", "utc", "gmt", "st", "nd", "rd", "th", "of"};
constexpr size_t kMaxLength = 64;

bool isLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

struct Number {
  int value = 0;
  size_t digits = 0;
};

/// A date as it is written, before the order of its numbers is known.
struct Spelling {
  std::vector<Number> numbers;
  unsigned namedMonth = 0;
  char period = 0;  ///< This is `q`, `w` or `m` before the number of a quarter, a week or a month.
  size_t numberOfPeriod = 0;
  bool dashes = false;
  bool hasClock = false;
  double seconds = 0;  ///< This is the time of day in UTC.
};

/// Splits a text into the parts of a date.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::optional<Spelling> scan() && {
    if (text_.size() > kMaxLength) return std::nullopt;
    while (!text_.empty()) {
      if (!(isDigit(text_[0]) ? takeNumberOrClock() : isLetter(text_[0]) ? takeWord() : takeMark()))
        return std::nullopt;
    }
    return std::move(spelling_);
  }

 private:
  bool take(std::string_view prefix) {
    if (!text_.starts_with(prefix)) return false;
    text_.remove_prefix(prefix.size());
    return true;
  }

  Number takeNumber(size_t maxDigits) {
    Number number;
    for (; number.digits < maxDigits && !text_.empty() && isDigit(text_[0]); text_.remove_prefix(1)) {
      number = {10 * number.value + (text_[0] - '0'), number.digits + 1};
    }
    return number;
  }

  bool takeNumberOrClock() {
    const size_t digits = std::ranges::find_if_not(text_, isDigit) - text_.begin();
    if (spelling_.numbers.size() == 3 || text_.substr(digits).starts_with(':')) return takeClock(digits);
    if (digits == 8 && spelling_.numbers.empty()) {
      spelling_.numbers = {takeNumber(4), takeNumber(2), takeNumber(2)};
      return true;
    }
    spelling_.numbers.push_back(takeNumber(4));
    return digits <= 2 || digits == 4;
  }

  /// Takes `9:30`, `09:30:15.25` or `093015`, and an offset from UTC.
  bool takeClock(size_t digits) {
    if (spelling_.hasClock || (digits > 2 && digits != 4 && digits != 6)) return false;
    spelling_.hasClock = true;
    const auto takePair = [&] { return take(":") || digits > 2 ? takeNumber(2).value : 0; };
    hour_ = takeNumber(2).value;
    const int minute = takePair();
    const int second = takePair();
    spelling_.seconds = 3600 * hour_ + 60 * minute + second;
    if (take(".") || take(",")) {
      for (double unit = 0.1; !text_.empty() && isDigit(text_[0]); unit /= 10) {
        spelling_.seconds += unit * takeNumber(1).value;
      }
    }
    return hour_ <= 24 && minute < 60 && second <= 60;
  }

  bool takeWord() {
    const size_t length = std::ranges::find_if_not(text_, isLetter) - text_.begin();
    const std::string word = lowercase(std::string(text_.substr(0, length)));
    text_.remove_prefix(length);
    const auto abbreviates = [&](std::string_view name) { return length >= 3 && name.starts_with(word); };
    if (const auto* month = std::ranges::find_if(kMonths, abbreviates); month != kMonths.end()) {
      if (spelling_.namedMonth != 0) return false;
      spelling_.namedMonth = month - kMonths.begin() + 1;
      return true;
    }
    if (word == "am" || word == "pm") {
      spelling_.seconds += 3600 * ((word == "pm" ? 12 : 0) - (hour_ == 12 ? 12 : 0));
      return spelling_.hasClock && hour_ <= 12;
    }
    if (word == "q" || word == "w" || word == "m") {
      spelling_.period = word[0];
      spelling_.numberOfPeriod = spelling_.numbers.size();
      return true;
    }
    return std::ranges::count(kFillers, word) > 0 || std::ranges::any_of(kWeekdays, abbreviates);
  }

  bool takeMark() {
    if (spelling_.hasClock && !spelling_.numbers.empty() && (text_[0] == '+' || text_[0] == '-')) {
      const int sign = text_[0] == '+' ? 1 : -1;
      text_.remove_prefix(1);
      const Number hours = takeNumber(2);
      take(":");
      spelling_.seconds -= sign * (3600 * hours.value + 60 * takeNumber(2).value);
      return hours.digits > 0;
    }
    spelling_.dashes = spelling_.dashes || text_[0] == '-';
    if (const size_t space = spaceLength(text_); space > 0) return take(text_.substr(0, space));
    return std::ranges::any_of(std::array{"-", "/", ".", ",", "'", "年", "月", "日"},
                               [&](const char* mark) { return take(mark); });
  }

  std::string_view text_;
  Spelling spelling_;
  int hour_ = 0;
};

/// Two digits stand for 1969 to 2068, as in POSIX.
std::optional<chrono::sys_days> dayOf(Number year, unsigned month, unsigned day) {
  if (year.digits != 2 && (year.digits != 4 || year.value < 1000)) return std::nullopt;
  const int century = year.digits == 4 ? 0 : year.value < 69 ? 2000 : 1900;
  const chrono::year_month_day date(chrono::year(century + year.value), chrono::month(month), chrono::day(day));
  return month <= 12 && day <= 31 && date.ok() ? std::optional<chrono::sys_days>(date) : std::nullopt;
}

std::optional<chrono::sys_days> dayOfPeriod(const Spelling& spelling) {
  const std::vector<Number>& n = spelling.numbers;
  const bool hasWeekday = n.size() == 3 && spelling.period == 'w';
  if ((n.size() != 2 && !hasWeekday) || spelling.numberOfPeriod > 1) return std::nullopt;
  const Number year = n[1 - spelling.numberOfPeriod];
  const int number = n[spelling.numberOfPeriod].value;
  if (year.digits != 4 || number < 1) return std::nullopt;
  if (spelling.period != 'w') return dayOf(year, spelling.period == 'q' ? 3 * number - 2 : number, 1);
  // The first week of ISO 8601 is the one with the 4th of January.
  const std::optional<chrono::sys_days> fourth = dayOf(year, 1, 4);
  if (!fourth || number > 53) return std::nullopt;
  return *fourth - (chrono::weekday(*fourth) - chrono::Monday) +
         chrono::days(7 * (number - 1) + (hasWeekday ? n[2].value - 1 : 0));
}

/// The order matters only for three numbers of which the first is no year of four digits.
std::optional<chrono::sys_days> dayOf(const Spelling& spelling, Order order) {
  const std::vector<Number>& n = spelling.numbers;
  if (spelling.period != 0) return spelling.namedMonth == 0 ? dayOfPeriod(spelling) : std::nullopt;
  if (const unsigned month = spelling.namedMonth; month != 0) {
    // Spreadsheets write a month as `Mar-24`, whereas `Mar 24` is a day without a year.
    if (n.size() == 1) return n[0].digits == 4 || spelling.dashes ? dayOf(n[0], month, 1) : std::nullopt;
    if (n.size() != 2) return std::nullopt;
    return n[0].digits == 4 ? dayOf(n[0], month, n[1].value) : dayOf(n[1], month, n[0].value);
  }
  if (n.empty()) return spelling.hasClock ? std::optional(chrono::sys_days()) : std::nullopt;
  if (n.size() == 2 && n[0].digits == 4) return dayOf(n[0], n[1].value, 1);
  if (n.size() == 2 && n[1].digits == 4) return dayOf(n[1], n[0].value, 1);
  if (n.size() != 3) return std::nullopt;
  if (n[0].digits == 4 || order == YearFirst) return dayOf(n[0], n[1].value, n[2].value);
  return order == DayFirst ? dayOf(n[2], n[1].value, n[0].value) : dayOf(n[2], n[0].value, n[1].value);
}

double secondsOf(chrono::sys_days day) { return kSecondsPerDay * static_cast<double>(day.time_since_epoch().count()); }

Order orderOf(std::string_view format) {
  const size_t day = std::min(format.find("%d"), format.find("%e"));
  const size_t month = format.find("%m");
  const size_t year = std::min(format.find("%Y"), format.find("%y"));
  return year <= std::min(day, month) ? YearFirst : day < month ? DayFirst : MonthFirst;
}

std::optional<double> parseExactly(std::string_view text, const std::string& format) {
  const std::string terminated(text);
  std::tm parts{.tm_mday = 1, .tm_year = 70};
  const char* end = strptime(terminated.c_str(), format.c_str(), &parts);
  if (end == nullptr || *end != '\0') return std::nullopt;
  const auto day = dayOf({parts.tm_year + 1900, 4}, parts.tm_mon + 1, parts.tm_mday);
  if (!day) return std::nullopt;
  return secondsOf(*day) +
         static_cast<double>(3600 * parts.tm_hour + 60 * parts.tm_min + parts.tm_sec - parts.tm_gmtoff);
}

bool isCompact(std::string_view text, size_t digits, const char* format) {
  return text.size() == digits && (text.starts_with("19") || text.starts_with("20")) && parseExactly(text, format);
}

}  // namespace

std::optional<double> parseTime(std::string_view text, const std::string& format) {
  if (format.empty()) return parseAnyNumber(text, 0);
  if (const std::optional<double> exact = parseExactly(text, format)) return exact;
  const std::optional<Spelling> spelling = Scanner(text).scan();
  const std::optional<chrono::sys_days> day = spelling ? dayOf(*spelling, orderOf(format)) : std::nullopt;
  return day ? std::optional(secondsOf(*day) + spelling->seconds) : std::nullopt;
}

bool looksLikeDate(std::string_view text) {
  const std::optional<Spelling> spelling = Scanner(text).scan();
  const auto fits = [&](Order order) { return dayOf(*spelling, order).has_value(); };
  return spelling && std::ranges::any_of(std::array{YearFirst, DayFirst, MonthFirst}, fits) && !isNumber(text);
}

bool TimeFormatFinder::add(std::string_view text) {
  if (isNumber(text)) {
    ++numbers_;
    compactDays_ = compactDays_ && isCompact(text, 8, "%Y%m%d");
    compactMonths_ = compactMonths_ && isCompact(text, 6, "%Y%m");
    return true;
  }
  const std::optional<Spelling> spelling = Scanner(text).scan();
  if (!spelling) return false;
  const std::array days{dayOf(*spelling, YearFirst), dayOf(*spelling, DayFirst), dayOf(*spelling, MonthFirst)};
  if (!days[YearFirst] && !days[DayFirst] && !days[MonthFirst]) return false;
  ++dates_;
  clocks_ += spelling->numbers.empty() ? 1 : 0;
  for (size_t order = 0; order < days.size(); ++order) fits_[order] += days[order] ? 1 : 0;
  if (days[YearFirst] == days[DayFirst] && days[DayFirst] == days[MonthFirst]) return true;
  if (example_.empty() || (days[DayFirst] != days[MonthFirst] && firstParts_.count() <= 2)) example_ = text;
  dashes_ = dashes_ || spelling->dashes;
  firstParts_.set(spelling->numbers.front().value % 100);
  lastParts_.set(spelling->numbers.back().value % 100);
  return true;
}

std::bitset<3> TimeFormatFinder::candidates() const {
  std::bitset<3> orders;
  if (example_.empty()) return orders.set(YearFirst);
  for (size_t order = 0; order < fits_.size(); ++order) orders[order] = fits_[order] == std::ranges::max(fits_);
  // Hardly anyone starts `15/01/24` with the year, so that is thought of only if the last part varies as days do.
  if (orders.count() > 1 && !dashes_ && lastParts_.count() <= firstParts_.count()) orders.reset(YearFirst);
  return orders;
}

bool TimeFormatFinder::isSettled() const { return candidates().count() == 1; }

std::string TimeFormatFinder::format(const DataPlace& column, const std::string& fallback) const {
  if (dates_ == 0) return !hasDates() ? "" : compactDays_ ? "%Y%m%d" : "%Y%m";
  const std::bitset<3> orders = candidates();
  if (orders.count() > 1 && !fallback.empty() && orders[orderOf(fallback)]) return kFormats[orderOf(fallback)];
  std::vector<std::string> choices;
  for (const Order order : {DayFirst, MonthFirst, YearFirst}) {
    if (orders[order] && orders.count() == 1) return kFormats[order];
    if (orders[order]) choices.push_back(str("date_format: ", quote(kFormats[order])));
  }
  throw column.error(quote(example_), " is ambiguous, and no other date shows which part is the day. Say so with ",
                     join(choices, " or "), ".");
}

}  // namespace dl4cpp::data
