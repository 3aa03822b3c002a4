#include "table/fit/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "images/fit_image.h"
#include "io/files.h"
#include "pipeline/labels.h"
#include "signature/layouts.h"
#include "table/encode/date_parts.h"
#include "table/encode/image_input.h"
#include "table/read/dates.h"

namespace dl4cpp::data {
namespace {

/// These bound what each column carries from one streamed Table to the next.
constexpr size_t kMaxSampled = 1 << 16;
constexpr size_t kMaxCounted = 1 << 16;
/// The ranges of more columns would swell the model file.
constexpr size_t kMaxRanges = 4096;

double median(std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

/// Of equally common names, the first in the map is taken.
std::vector<std::string> commonest(const std::map<std::string, int64_t>& counts, size_t limit) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> names(std::min(limit, sorted.size()));
  for (size_t i = 0; i < names.size(); ++i) names[i] = std::move(sorted[i].first);
  return names;
}

/// Returns in how many of the rows each text of a slot's dictionary is.
std::vector<int64_t> countCodes(const Table& table, std::span<const int64_t> rows, size_t slot) {
  std::vector<int64_t> counts(table.dictionaries[slot].texts().size());
  for (const int64_t row : rows) {
    if (const double code = table.row(row)[slot]; !std::isnan(code)) ++counts[static_cast<size_t>(code)];
  }
  return counts;
}

/// A tenth of the geometric mean lies below nearly all values, so that the logarithm holds for those.
double logUnitOf(double sumOfLogs, int64_t count) {
  return count == 0 ? 1 : std::exp(sumOfLogs / static_cast<double>(count)) / 10;
}

bool countsTokens(const InputSignature& input) { return input.tokenizer && !input.subwords; }

bool isUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool isLower(char c) { return c >= 'a' && c <= 'z'; }

/// In symbols such as `Mb`, `CO` and `Aa`, the case has a meaning.
bool isWord(std::string_view key) {
  return key == "no" || std::ranges::count_if(key, [](char c) { return isLower(c) || (c & 0x80) != 0; }) >= 3;
}

/// Returns whether the text is like `new york`, `New York` or `NEW YORK`, and unlike the genotype `AaBb`.
bool hasOrdinaryCase(std::string_view text) {
  const auto isInnerCapital = [](char before, char c) { return isUpper(c) && (isLower(before) || isUpper(before)); };
  return std::ranges::none_of(text, isLower) || std::ranges::adjacent_find(text, isInnerCapital) == text.end();
}

}  // namespace

TableFitter::TableFitter(const CsvSource& source, const ReadContext& context)
    : source_(source), context_(context), slots_(context.slots()), tallies_(slots_.size()), suspicions_(context) {}

void TableFitter::add(const Table& table, std::span<const int64_t> training) {
  rows_ += std::ssize(training);
  suspicions_.add(table, training);
  if (source_.missing != Missing::Error) addNumbers(table, training);
  for (size_t slot = 0; slot < slots_.firstLabel; ++slot) {
    if (slots_[slot].isCategory()) addCategories(table, training, slot);
  }
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    const bool hasRange = slot < slots_.firstLabel && slots_[slot].isNumber() && slots_.size() <= kMaxRanges;
    const bool isDate = slots_[slot].kind == ColumnKind::Date;
    if (hasRange || isDate || slots_[slot].logUnit || slot == slots_.weight) addRanges(table, training, slot);
  }
  for (size_t input = 0; input + 1 < slots_.inputs.size(); ++input) {
    if (countsTokens(context_.compiled->input(input))) addTexts(table, training, input);
    if (holdsImages(context_.compiled->input(input))) addImages(table, input);
  }
  for (const size_t slot : std::span(slots_.outputs).first(slots_.outputs.size() - 1)) {
    if (slots_[slot].isCategory()) addClasses(table, slot);
  }
}

void TableFitter::addClasses(const Table& table, size_t slot) {
  const std::vector<std::string>& texts = table.dictionaries[slot].texts();
  std::vector<int64_t> counts(texts.size());
  for (int64_t row = 0; row < table.size(); ++row) {
    if (const double code = table.row(row)[slot]; !std::isnan(code)) ++counts[static_cast<size_t>(code)];
  }
  const std::optional<std::string>& separator = slots_[slot].separator;
  for (size_t code = 0; code < texts.size(); ++code) {
    for (const std::string& name : separator ? splitClasses(texts[code], *separator) : std::vector{texts[code]}) {
      tallies_[slot].texts[name] += counts[code];
    }
  }
  if (tallies_[slot].texts.size() > kMaxClasses) throw placeOf(slots_[slot]).error(tooManyClasses());
}

void TableFitter::addNumbers(const Table& table, std::span<const int64_t> training) {
  for (Tally& tally : tallies_) {
    if (tally.sample.size() <= kMaxSampled) continue;
    for (size_t i = 0; 2 * i < tally.sample.size(); ++i) tally.sample[i] = tally.sample[2 * i];
    tally.sample.resize((tally.sample.size() + 1) / 2);
    tally.step *= 2;
  }
  for (const int64_t row : training) {
    for (size_t slot = 0; slot < slots_.firstLabel; ++slot) {
      const double value = table.row(row)[slot];
      Tally& tally = tallies_[slot];
      if (std::isnan(value)) continue;
      if (source_.missing == Missing::Median && tally.count % tally.step == 0) tally.sample.push_back(value);
      tally.sum += value;
      ++tally.count;
    }
  }
}

void TableFitter::addRanges(const Table& table, std::span<const int64_t> training, size_t slot) {
  Tally& tally = tallies_[slot];
  for (const int64_t row : training) {
    const double value = table.row(row)[slot];
    if (std::isnan(value)) continue;
    tally.min = std::min(tally.min, value);
    tally.max = std::max(tally.max, value);
    if (slot == slots_.weight) {
      tally.sum += value;
    } else if (!slots_[slot].isNumber()) {
      tally.hasTimesOfDay = tally.hasTimesOfDay || std::fmod(value - tally.min, kSecondsPerDay) != 0 ||
                            std::fmod(tally.max - value, kSecondsPerDay) != 0;
    } else if (slots_[slot].logUnit && value != 0) {
      tally.sumOfLogs += std::log(std::abs(value));
      ++tally.logs;
    }
  }
}

void TableFitter::addTexts(const Table& table, std::span<const int64_t> training, size_t input) {
  const Tokenizer& tokenizer = context_.compiled->input(input).tokenizer.value();
  for (size_t slot = slots_.inputs[input]; slot < slots_.inputs[input + 1]; ++slot) {
    const std::vector<int64_t> counts = countCodes(table, training, slot);
    for (size_t code = 0; code < counts.size(); ++code) {
      if (counts[code] == 0) continue;
      const std::string& text = table.dictionaries[slot].texts()[code];
      tokens_[input].add(hashTokens(text, tokenizer, slot - slots_.inputs[input]), counts[code]);
    }
  }
}

void TableFitter::addImages(const Table& table, size_t input) {
  const size_t slot = slots_.inputs[input];
  const std::vector<std::filesystem::path> files = imagesIn(table, slot);
  if (files.empty()) throw placeOf(slots_[slot]).error("no row names an image.");
  const ModelHints::Input hint = context_.inputHint(input, context_.compiled->input(input).name);
  images_[input] = fitImage(source_.imageSize, files, {}, toChannelsFirst(hint.shape, hint.layout));
}

void TableFitter::addCategories(const Table& table, std::span<const int64_t> training, size_t slot) {
  const std::vector<std::string>& texts = table.dictionaries[slot].texts();
  const std::vector<int64_t> counts = countCodes(table, training, slot);
  std::map<std::string, int64_t>& total = tallies_[slot].texts;
  const size_t limit = std::max<size_t>(kMaxCounted, 4 * std::min<size_t>(source_.maxCategories, kMaxClasses));
  for (int64_t rare = 1; total.size() > limit; rare *= 2) {
    std::erase_if(total, [&](const auto& entry) { return entry.second <= rare; });
  }
  for (size_t code = 0; code < texts.size(); ++code) {
    if (counts[code] > 0) total[texts[code]] += counts[code];
  }
}

DataPlace TableFitter::placeOf(const Column& column) const { return {{.file = source_.path, .name = column.name}}; }

/// The commonest spelling stands for all, and a NameIndex then finds it from the others.
void TableFitter::mergeTwins(const Column& column, Tally& tally) const {
  std::map<std::string, std::vector<std::string>> spellings;
  for (std::string& text : commonest(tally.texts, tally.texts.size()))
    spellings[looseKey(text)].push_back(std::move(text));
  for (const auto& [key, twins] : spellings) {
    if (twins.size() == 1 || !isWord(key) || !std::ranges::all_of(twins, hasOrdinaryCase)) continue;
    for (const std::string& twin : std::span(twins).subspan(1))
      tally.texts[twins[0]] += tally.texts.extract(twin).mapped();
    context_.warn(str("spellings ", column.name),
                  placeOf(column).warning(quote(twins[1]), " is taken for a spelling of ", quote(twins[0]), "."));
  }
}

void TableFitter::finishFeature(Column& column, Tally& tally) {
  if (source_.missing != Missing::Error && rows_ > 0) {
    column.missingShare = static_cast<double>(rows_ - tally.count) / static_cast<double>(rows_);
  }
  column.missingIndicator = source_.missingIndicator && !column.holdsText() && column.missingShare > 0;
  if (column.logUnit) column.logUnit = logUnitOf(tally.sumOfLogs, tally.logs);
  if (column.kind == ColumnKind::Date && tally.min <= tally.max) {
    column.dateRange = {tally.min, tally.max};
    if (column.dateParts.empty()) column.dateParts = partsFor(tally.max - tally.min, tally.hasTimesOfDay);
  }
  if (column.isNumber() && tally.min <= tally.max) column.range = {tally.min, tally.max};
  if (column.holdsText() && !column.isCategory()) return;
  if (column.isCategory()) {
    mergeTwins(column, tally);
    column.categories = commonest(tally.texts, source_.maxCategories);
    std::ranges::sort(column.categories, naturalLess);
    warnOfTwins(column.categories, placeOf(column), context_);
    if (column.categories.size() < tally.texts.size()) {
      context_.warn(
          str("category ", column.name),
          placeOf(column).warning("there are ", tally.texts.size(), " categories. Only the ", column.categories.size(),
                                  " commonest are told apart; `max_categories` sets how many."));
    }
  } else if (source_.missing == Missing::Median) {
    column.fill = median(tally.sample);
  } else if (source_.missing == Missing::Mean || source_.missing == Missing::Drop) {
    column.fill = tally.sum / static_cast<double>(std::max<int64_t>(1, tally.count));
  }
}

Signature TableFitter::finish() {
  suspicions_.report();
  Signature signature = context_.compiled->stated;
  size_t slot = 0;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    InputSignature& input = signature.inputs[i];
    bool followsDate = false;
    for (Column& column : input.columns) {
      finishFeature(column, tallies_[slot++]);
      if (column.kind != ColumnKind::Date) continue;
      if (std::exchange(followsDate, true) && source_.dateParts.empty()) column.dateParts.push_back(DatePart::Elapsed);
    }
    if (countsTokens(input)) input.tokens = tokens_[i].finish(input.tokenizer.value(), rows_);
    if (holdsImages(input)) input.image = images_.at(i);
  }
  if (slots_.weight) {
    const double total = tallies_[*slots_.weight].sum;
    if (total == 0) throw placeOf(*signature.weight).error("every training row has a weight of 0.");
    signature.weight->fill = total / static_cast<double>(rows_);
  }
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    OutputSignature& output = signature.outputs[i];
    for (Column& label : output.label) {
      const Tally& tally = tallies_[slot++];
      if (label.logUnit) label.logUnit = logUnitOf(tally.sumOfLogs, tally.logs);
    }
    Column& column = output.label[0];
    if (!column.isCategory()) continue;
    if (output.classes.empty()) mergeTwins(column, tallies_[slots_.outputs[i]]);
    std::vector<std::string> found;
    for (const auto& entry : tallies_[slots_.outputs[i]].texts) found.push_back(entry.first);
    column.classNumbers = numbersIndexNames(found, output.classes);
    output.classes = chooseClasses(std::move(found), output.classes, context_.outputHint(i, output.name));
    warnOfTwins(output.classes, placeOf(column), context_);
  }
  return signature;
}

}  // namespace dl4cpp::data
