#include "table/encode/table_examples.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "table/encode/image_input.h"
#include "table/encode/text_input.h"

namespace dl4cpp::data {
namespace {

/// An example for each row.
class RowExamples : public TableExamples {
 public:
  explicit RowExamples(Table table) : TableExamples(std::move(table)) {}

  void bind(ReadContext& context) override {
    TableExamples::bind(context);
    const Signature& signature = context.signature();
    if (signature.weight) meanWeight_ = signature.weight->fill.value_or(1);
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      if (signature.inputs[i].tokenizer) texts_.try_emplace(i, table_, i, *context.compiled);
      if (holdsImages(signature.inputs[i])) images_.try_emplace(i, table_, i, context);
    }
  }

  int64_t size() const override { return table_.size(); }
  bool isSlow() const override {
    return std::ranges::any_of(images_, [](const auto& entry) { return entry.second.isSlow(); });
  }

  int64_t lengthOf(int64_t row) const override {
    int64_t steps = 0;
    for (const auto& [input, text] : texts_) steps += text.stepsOf(row);
    return steps;
  }

  MultiDataSet get(std::span<const int64_t> rows) const override {
    const auto encode = [&](int64_t width, auto write) {
      nd::Tensor array = nd::empty({std::ssize(rows), width}, nd::DataType::Float64);
      double* values = array.data<double>();
      std::fill_n(values, std::ssize(rows) * width, 0);
      for (const int64_t row : rows) write(row, std::exchange(values, values + width));
      return array;
    };
    const RowEncoder& codes = encoder();
    MultiDataSet batch;
    for (size_t i = 0; i < codes.inputCount(); ++i) {
      if (const auto text = texts_.find(i); text != texts_.end()) {
        const auto [tokens, mask] = text->second.encode(rows);
        batch.features.push_back(tokens);
        if (!mask.defined()) continue;
        batch.featuresMasks.resize(codes.inputCount());
        batch.featuresMasks[i] = mask;
      } else if (const auto image = images_.find(i); image != images_.end()) {
        batch.features.push_back(image->second.encode(rows));
      } else {
        const auto write = [&](int64_t row, double* values) { codes.writeFeatures(i, row, values, 1); };
        batch.features.push_back(encode(codes.featureWidth(i), write));
      }
    }
    for (size_t i = 0; i < codes.outputCount(); ++i) {
      batch.labels.push_back(
          encode(codes.labelWidth(i), [&](int64_t row, double* values) { codes.writeLabels(i, row, values, 1); }));
    }
    if (slots_.weight) {
      const auto weigh = [&](int64_t row, double* value) {
        const double weight = table_.row(row)[*slots_.weight];
        *value = std::isnan(weight) ? 1 : weight / meanWeight_;
      };
      batch.labelsMasks.assign(codes.outputCount(), encode(1, weigh));
    }
    batch.metadata = originsOf(rows);
    return batch;
  }

  Strata strata() const override { return {classGroups(indexRange(0, size()))}; }

  std::vector<int64_t> rowsOf(std::span<const int64_t> examples) const override {
    return {examples.begin(), examples.end()};
  }

 private:
  Metadata originsOf(std::span<const int64_t> rows) const {
    if (table_.origins.size() > 1) {
      std::vector<Provenance> origins;
      for (const int64_t row : rows) origins.push_back(table_.provenance(row));
      return origins;
    }
    std::vector<int64_t> lines(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) lines[i] = table_.lines[rows[i]];
    return Metadata::ofLines(table_.origins[0].file, lines);
  }

  // These two go by input.
  std::map<size_t, TextInput> texts_;
  std::map<size_t, ImageInput> images_;
  double meanWeight_ = 1;
};

}  // namespace

int64_t bucketed(int64_t length) {
  const auto step = std::max<int64_t>(4, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(length)) / 4));
  return (length + step - 1) / step * step;
}

std::shared_ptr<TableExamples> TableExamples::of(Table table, const DataPlace& source, const ReadContext& context) {
  if (context.signature().window) return windowExamples(std::move(table), source, context);
  if (context.signature().sequence) return sequenceExamples(std::move(table));
  return std::make_shared<RowExamples>(std::move(table));
}

Provenance TableExamples::originOf(int64_t row) const {
  Provenance origin = table_.provenance(row);
  if (const std::optional<size_t> slot = slots_.sequence; slot && slots_[*slot].source == ColumnSource::Cell) {
    origin.sequence = table_.dictionaries[*slot].texts()[static_cast<size_t>(table_.row(row)[*slot])];
  }
  return origin;
}

std::vector<std::vector<int64_t>> TableExamples::groupRows() const {
  if (!slots_.sequence) return {indexRange(0, table_.size())};
  // The same id in two files means two sequences.
  std::vector<std::vector<int64_t>> groups;
  for (size_t file = 0; file < table_.origins.size(); ++file) {
    std::unordered_map<double, size_t> groupOfId;
    const int64_t stop = file + 1 < table_.origins.size() ? table_.origins[file + 1].firstRow : table_.size();
    for (int64_t row = table_.origins[file].firstRow; row < stop; ++row) {
      const auto [entry, isNew] = groupOfId.emplace(table_.row(row)[*slots_.sequence], groups.size());
      if (isNew) groups.emplace_back();
      groups[entry->second].push_back(row);
    }
  }
  return groups;
}

std::vector<int64_t> TableExamples::classGroups(std::span<const int64_t> rows) const {
  if (slots_.firstLabel == slots_.endOfLabels) return {};
  const Column& label = slots_[slots_.firstLabel];
  if (!label.isCategory() || label.separator) return {};
  std::vector<int64_t> groups;
  for (const int64_t row : rows) {
    const double code = table_.row(row)[slots_.firstLabel];
    groups.push_back(std::isnan(code) ? -1 : static_cast<int64_t>(code));
  }
  return groups;
}

}  // namespace dl4cpp::data
