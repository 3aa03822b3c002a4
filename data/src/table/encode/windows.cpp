#include <algorithm>
#include <cmath>

#include "table/encode/table_examples.h"
#include "table/series/calendar.h"
#include "table/series/timeline.h"

namespace dl4cpp::data {
namespace {

/// An example for each place of a window in each series. Without labels, windows run to the series' end, so the last
/// one forecasts what is not yet known.
class WindowExamples : public TableExamples {
 public:
  WindowExamples(Table table, const DataPlace& source, const ReadContext& context)
      : TableExamples(std::move(table)),
        window_(context.signature().window.value()),
        timeline_(timelineOf(table_, groupRows(), context)),
        span_(window_.length + (context.hasLabels() ? window_.horizon : 0)) {
    for (const InputSignature& input : context.signature().inputs) {
      known_.push_back(input.known);
      if (!input.known || context.hasLabels()) continue;
      const auto isTime = [&](const Column& column) { return slots_.time && column.name == slots_[*slots_.time].name; };
      const bool hasCalendar = timeline_.calendar && std::ranges::all_of(input.columns, isTime);
      if (!hasCalendar) ahead_ = window_.horizon;
    }
    for (size_t slot = slots_.firstLabel; slot < slots_.endOfLabels && window_.horizon > 1; ++slot) {
      if (slots_[slot].isCategory()) throw source.error("only amounts have a horizon beyond 1.");
    }
    std::vector<int64_t> unused;  // This has the first row of each series without a window.
    for (int64_t series = 0; series < std::ssize(timeline_.series); ++series) {
      if (!context.hasLabels()) requireLastWindow(timeline_.series[series]);
      requireFuture(timeline_.series[series], context);
      if (!addWindows(series, context.future)) unused.push_back(timeline_.series[series].firstRow);
    }
    if (starts_.empty()) {
      throw source.error("no series has the ", span_, " consecutive rows that a window needs.",
                         hasGaps() ? " To let windows span gaps in time, add irregular: true to `window`." : "");
    }
    if (!unused.empty()) {
      context.warn("short", table_.place(unused[0], slots_.endOfLabels)
                                .warning("no window of ", span_,
                                         " consecutive rows fits the series that starts here, so it is left out (",
                                         unused.size(), " of ", timeline_.series.size(), " series in all)."));
    }
  }

  void describe(Signature& signature) const override {
    signature.dateFormat = timeline_.dateFormat;
    signature.calendar = timeline_.calendar;
  }

  int64_t size() const override { return std::ssize(starts_); }

  MultiDataSet get(std::span<const int64_t> examples) const override {
    const auto encode = [&](int64_t width, int64_t first, int64_t steps, auto write) {
      nd::Tensor array = nd::zeros({std::ssize(examples), width, steps}, nd::DataType::Float64);
      auto* values = array.data<double>();
      for (const int64_t example : examples) {
        for (int64_t step = 0; step < steps; ++step) write(example, first + step, values + step, steps);
        values += width * steps;
      }
      return array;
    };
    // Beyond the rows that were read, the calendar gives the dates. Steps come in order, so each follows from the last.
    std::vector<double> dates(slots_.size());
    const auto dateAt = [&](int64_t example, int64_t step) {
      const double before = step == window_.length ? timeOf(rowAt(example, step - 1)).value() : dates[0];
      std::ranges::fill(dates, nextTime(timeline_.calendar.value(), before));
      return static_cast<const double*>(dates.data());
    };

    MultiDataSet batch;
    for (size_t i = 0; i < encoder().inputCount(); ++i) {
      const auto write = [&](int64_t example, int64_t step, double* values, int64_t stride) {
        const bool hasRow = step < std::max(span_, window_.length + ahead_);
        encoder().writeCells(i, hasRow ? table_.row(rowAt(example, step)) : dateAt(example, step), values, stride);
      };
      const int64_t steps = window_.length + (known_[i] ? window_.horizon : 0);
      batch.features.push_back(encode(encoder().featureWidth(i), 0, steps, write));
    }
    for (size_t i = 0; i < encoder().outputCount(); ++i) {
      const auto write = [&](int64_t example, int64_t step, double* values, int64_t stride) {
        encoder().writeLabels(i, rowAt(example, step), values, stride);
      };
      const nd::Tensor labels = encode(encoder().labelWidth(i), window_.length, window_.horizon, write);
      batch.labels.push_back(labels.reshape({labels.dim(0), -1}));
    }
    std::vector<Provenance> ends;
    for (const int64_t example : examples) {
      const int64_t row = rowAt(example, window_.length - 1);
      ends.emplace_back(originOf(row)).time = timeOf(row);
    }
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

  bool hasGaps() const {
    return std::ranges::any_of(timeline_.series, [](const Series& series) {
      return std::ranges::count(series.breaks, Break::Cause::Gap, &Break::cause) > 0;
    });
  }

  /// Without this window, the last answer would pass for the forecast beyond the file.
  void requireLastWindow(const Series& series) const {
    if (series.breaks.empty()) return;
    const int64_t rows = std::ssize(series.rows) - series.breaks.back().step;
    if (rows >= span_ || (std::ssize(series.rows) < span_ && timeline_.series.size() > 1)) return;
    const auto [place, reason] = timeline_.explain(table_, series.breaks.back());
    throw place.error(reason, ". A forecast needs the last ", span_, " steps, and the series has only ", rows,
                      " from there on. Supply the others.");
  }

  /// A forecast beyond the file needs rows that hold what is known in advance.
  void requireFuture(const Series& series, const ReadContext& context) const {
    if (std::ssize(series.future) >= ahead_ || std::ssize(series.rows) < span_) return;
    const DataPlace place = table_.place(series.rows.back(), slots_.endOfLabels - 1);
    const std::string message = str("a forecast from here needs the next ", ahead_, " rows, with the `known` columns ",
                                    "filled in and the label left empty, but there are ", series.future.size(), '.');
    if (context.future) throw place.error(message);
    context.warn("future", place.warning(message));
  }

  /// Returns false if there are none.
  bool addWindows(int64_t series, bool onlyLast) {
    const std::vector<int64_t>& rows = timeline_.series[series].rows;
    const std::vector<Break>& breaks = timeline_.series[series].breaks;
    const size_t before = starts_.size();
    // Windows are counted back from the end, so that the latest rows are always used.
    const int64_t last = std::ssize(rows) - span_;
    const int64_t available = std::ssize(rows) + std::ssize(timeline_.series[series].future);
    for (int64_t start = onlyLast ? last : last % window_.stride; last >= 0 && start <= last; start += window_.stride) {
      const int64_t end = start + span_ + ahead_;
      const auto next = std::ranges::upper_bound(breaks, start, {}, &Break::step);
      if (end <= available && (next == breaks.end() || next->step >= end)) starts_.push_back({series, start});
    }
    return starts_.size() > before;
  }

  int64_t rowAt(int64_t example, int64_t step) const {
    const Series& series = timeline_.series[starts_[example].series];
    const size_t at = starts_[example].step + step;
    return at < series.rows.size() ? series.rows[at] : series.future[at - series.rows.size()];
  }

  std::optional<double> timeOf(int64_t row) const {
    if (timeline_.times.empty()) return std::nullopt;
    return timeline_.times[static_cast<size_t>(table_.row(row)[*slots_.time])];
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

  std::vector<int64_t> featureRows(int64_t example) const override {
    std::vector<int64_t> rows(window_.length);
    for (int64_t step = 0; step < window_.length; ++step) rows[step] = rowAt(example, step);
    return rows;
  }

  std::optional<int64_t> length() const override { return window_.length; }

  Window window_;
  Timeline timeline_;
  int64_t span_;
  int64_t ahead_ = 0;        ///< A prediction needs so many rows beyond its window, for what is known in advance.
  std::vector<bool> known_;  ///< These inputs span the horizon too.
  std::vector<Start> starts_;
};

}  // namespace

std::shared_ptr<TableExamples> windowExamples(Table table, const DataPlace& source, const ReadContext& context) {
  return std::make_shared<WindowExamples>(std::move(table), source, context);
}

}  // namespace dl4cpp::data
