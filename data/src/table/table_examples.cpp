#include "table/table_examples.h"

#include <cmath>

#include "table/fit.h"

namespace dl4cpp::data {
namespace {

/// An example for each row.
class RowExamples : public TableExamples {
 public:
  RowExamples(Table table, const CsvSource& source, const Opening& opening)
      : TableExamples(std::move(table), source, opening) {}

  int64_t size() const override { return table_.size(); }

  MultiDataSet get(std::span<const int64_t> rows) const override {
    const auto encode = [&](int64_t width, auto write) {
      nd::Tensor array = nd::zeros({std::ssize(rows), width}, nd::DataType::Float64);
      double* values = array.data<double>();
      for (const int64_t row : rows) write(row, std::exchange(values, values + width));
      return array;
    };
    const RowEncoder& codes = encoder();
    MultiDataSet batch;
    for (size_t i = 0; i < codes.inputCount(); ++i) {
      batch.features.push_back(
          encode(codes.featureWidth(i), [&](int64_t row, double* values) { codes.writeFeatures(i, row, values, 1); }));
    }
    for (size_t i = 0; i < codes.outputCount(); ++i) {
      batch.labels.push_back(
          encode(codes.labelWidth(i), [&](int64_t row, double* values) { codes.writeLabels(i, row, values, 1); }));
    }
    std::vector<int64_t> lines(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) lines[i] = table_.lines[rows[i]];
    batch.metadata = Metadata::ofLines(table_.files[0].layout.path.string(), lines);
    return batch;
  }

  Strata strata() const override { return {classGroups(indexRange(0, size()))}; }

 private:
  std::vector<int64_t> rowsOf(std::span<const int64_t> examples) const override {
    return {examples.begin(), examples.end()};
  }
};

}  // namespace

std::shared_ptr<TableExamples> TableExamples::of(Table table, const CsvSource& source, Opening& opening) {
  const TableSchema& schema = opening.schema->table.value();
  if (schema.window) return windowExamples(std::move(table), source, opening);
  if (schema.sequence) return sequenceExamples(std::move(table), source, opening);
  return std::make_shared<RowExamples>(std::move(table), source, opening);
}

TableExamples::TableExamples(Table table, CsvSource source, const Opening& opening)
    : table_(std::move(table)),
      slots_(opening.schema->table.value(), opening.hasLabels()),
      source_(std::move(source)) {}

void TableExamples::fit(std::span<const int64_t> training, Opening& opening) {
  TableFitter fitter(source_, opening);
  fitter.add(table_, rowsOf(training));
  fitter.finish();
  bind(opening);
}

void TableExamples::bind(Opening& opening) {
  encoder_.emplace(table_, opening);
  for (size_t i = 0; i < encoder().inputCount(); ++i) {
    nd::Shape shape{encoder().featureWidth(i)};
    if (const std::optional<int64_t> steps = length()) shape.push_back(*steps);
    settleInput(opening, i, shape, source_.path.string());
  }
}

Provenance TableExamples::originOf(int64_t row) const {
  Provenance origin = table_.provenance(row);
  if (const size_t slot = slots_.endOfLabels; slot < slots_.columns.size() && slots_.columns[slot].position >= 0) {
    origin.sequence = table_.dictionaries[slot].texts()[static_cast<size_t>(table_.row(row)[slot])];
  }
  return origin;
}

std::vector<std::vector<int64_t>> TableExamples::groupRows() const {
  if (slots_.columns.size() == slots_.endOfLabels) return {indexRange(0, table_.size())};
  // The same id in two files means two sequences.
  std::vector<std::vector<int64_t>> groups;
  for (size_t file = 0; file < table_.files.size(); ++file) {
    std::unordered_map<double, size_t> groupOfId;
    const int64_t stop = file + 1 < table_.files.size() ? table_.files[file + 1].firstRow : table_.size();
    for (int64_t row = table_.files[file].firstRow; row < stop; ++row) {
      const auto [entry, isNew] = groupOfId.emplace(table_.row(row)[slots_.endOfLabels], groups.size());
      if (isNew) groups.emplace_back();
      groups[entry->second].push_back(row);
    }
  }
  return groups;
}

std::vector<int64_t> TableExamples::classGroups(std::span<const int64_t> rows) const {
  if (slots_.outputs.empty()) return {};
  const Column& label = slots_.columns[slots_.firstLabel];
  if (!label.text || label.separator) return {};
  std::vector<int64_t> groups;
  for (const int64_t row : rows) {
    const double code = table_.row(row)[slots_.firstLabel];
    groups.push_back(std::isnan(code) ? -1 : static_cast<int64_t>(code));
  }
  return groups;
}

}  // namespace dl4cpp::data
