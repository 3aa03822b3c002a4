#include <algorithm>

#include "table/encode/table_examples.h"

namespace dl4cpp::data {
namespace {

/// An example for each place of a window in each series. Without labels, windows run to the series' end, so the last
/// one forecasts what is not yet known.
class WindowExamples : public TableExamples {
 public:
  WindowExamples(Table table, const DataPlace& source, const ReadContext& context)
      : TableExamples(std::move(table)),
        window_(context.signature().window.value()),
        series_(groupRows()),
        span_(window_.length + (context.hasLabels() ? window_.horizon : 0)) {
    for (size_t slot = slots_.firstLabel; slot < slots_.endOfLabels && window_.horizon > 1; ++slot) {
      if (slots_[slot].isCategory()) throw source.error("only amounts have a horizon beyond 1.");
    }
    std::vector<int64_t> unused;  // This has the first row of each series without a window.
    for (int64_t series = 0; series < std::ssize(series_); ++series) {
      if (!addWindows(series)) unused.push_back(series_[series][0]);
    }
    if (starts_.empty()) throw source.error("no series has the ", span_, " consecutive rows that a window needs.");
    if (!unused.empty()) {
      context.warn("short", table_.place(unused[0], slots_.endOfLabels)
                                .warning("no window of ", span_,
                                         " consecutive rows fits the series that starts here, so it is left out (",
                                         unused.size(), " of ", series_.size(), " series in all)."));
    }
  }

  int64_t size() const override { return std::ssize(starts_); }

  MultiDataSet get(std::span<const int64_t> examples) const override {
    const auto encode = [&](int64_t width, int64_t first, int64_t steps, auto write) {
      nd::Tensor array = nd::zeros({std::ssize(examples), width, steps}, nd::DataType::Float64);
      auto* values = array.data<double>();
      for (const int64_t example : examples) {
        for (int64_t step = 0; step < steps; ++step) write(rowAt(example, first + step), values + step, steps);
        values += width * steps;
      }
      return array;
    };
    MultiDataSet batch;
    for (size_t i = 0; i < encoder().inputCount(); ++i) {
      const auto write = [&](auto... place) { encoder().writeFeatures(i, place...); };
      batch.features.push_back(encode(encoder().featureWidth(i), 0, window_.length, write));
    }
    for (size_t i = 0; i < encoder().outputCount(); ++i) {
      const auto write = [&](auto... place) { encoder().writeLabels(i, place...); };
      const nd::Tensor labels = encode(encoder().labelWidth(i), window_.length, window_.horizon, write);
      batch.labels.push_back(labels.reshape({labels.dim(0), -1}));
    }
    std::vector<Provenance> ends;
    for (const int64_t example : examples) ends.push_back(originOf(rowAt(example, window_.length - 1)));
    batch.metadata = ends;
    return batch;
  }

  Strata strata() const override {
    Strata strata{.chronological = true, .overlap = (window_.horizon - 1) / window_.stride};
    for (const Start& start : starts_) strata.groups.push_back(start.series);
    return strata;
  }

 private:
  struct Start {
    int64_t series;
    int64_t step;
  };

  /// Returns false if there are none.
  bool addWindows(int64_t series) {
    const std::vector<int64_t>& rows = series_[series];
    std::vector<int64_t> gaps;
    for (int64_t step = 0; step < std::ssize(rows); ++step) {
      if (std::ranges::binary_search(table_.gaps, rows[step])) gaps.push_back(step);
    }
    const size_t before = starts_.size();
    // Windows are counted back from the end, so that the latest rows are always used.
    const int64_t last = std::ssize(rows) - span_;
    for (int64_t start = last % window_.stride; last >= 0 && start <= last; start += window_.stride) {
      const auto gap = std::ranges::upper_bound(gaps, start);
      if (gap == gaps.end() || *gap >= start + span_) starts_.push_back({series, start});
    }
    return starts_.size() > before;
  }

  int64_t rowAt(int64_t example, int64_t step) const {
    return series_[starts_[example].series][starts_[example].step + step];
  }

  std::vector<int64_t> rowsOf(std::span<const int64_t> examples) const override {
    std::vector<bool> used(table_.size());
    for (const int64_t example : examples) {
      for (int64_t step = span_ - 1; step >= 0 && !used[rowAt(example, step)]; --step)
        used[rowAt(example, step)] = true;
    }
    std::vector<int64_t> rows = indexRange(0, table_.size());
    std::erase_if(rows, [&](int64_t row) { return !used[row]; });
    return rows;
  }

  std::optional<int64_t> length() const override { return window_.length; }

  Window window_;
  std::vector<std::vector<int64_t>> series_;
  int64_t span_;
  std::vector<Start> starts_;
};

}  // namespace

std::shared_ptr<TableExamples> windowExamples(Table table, const DataPlace& source, const ReadContext& context) {
  return std::make_shared<WindowExamples>(std::move(table), source, context);
}

}  // namespace dl4cpp::data
