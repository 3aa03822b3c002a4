#include <algorithm>
#include <cmath>

#include "table/encode/table_examples.h"

namespace dl4cpp::data {
namespace {

/// An example for each group of rows, padded at the end.
class SequenceExamples : public TableExamples {
 public:
  explicit SequenceExamples(Table table) : TableExamples(std::move(table)), sequences_(groupRows()) {
    const auto [shortest, longest] = std::ranges::minmax_element(sequences_, {}, &std::vector<int64_t>::size);
    longest_ = std::ssize(*longest);
    uneven_ = shortest->size() != longest->size();
  }

  void bind(ReadContext& context) override {
    TableExamples::bind(context);
    for (size_t i = 0; i < encoder().outputCount(); ++i) {
      labelsEachStep_.push_back(context.signature().outputs[i].sequence);
      const std::optional<int64_t> change = findLabelChange(i);
      if (!change || labelsEachStep_[i]) continue;
      throw table_.place(*change, slots_.outputs[i])
          .error("the label changes within a sequence, but the network gives one output for each. End it in ",
                 "rnn_output, or label only the last step.");
    }
  }

  int64_t size() const override { return std::ssize(sequences_); }

  MultiDataSet get(std::span<const int64_t> examples) const override {
    int64_t steps = 0;
    std::vector<Provenance> starts;
    for (const int64_t example : examples) {
      steps = std::max<int64_t>(steps, std::ssize(sequences_[example]));
      starts.push_back(originOf(sequences_[example][0]));
    }
    steps = std::min(bucketed(steps), longest_);

    MultiDataSet batch{.metadata = starts};
    for (size_t i = 0; i < encoder().inputCount(); ++i) {
      const auto [features, mask] =
          encodeSteps(examples, encoder().featureWidth(i), steps, [&](int64_t row, double* to) {
            encoder().writeFeatures(i, row, to, steps);
            return true;
          });
      batch.features.push_back(features);
      if (uneven_) batch.featuresMasks.push_back(mask);
    }
    for (size_t i = 0; i < encoder().outputCount(); ++i) {
      const auto write = [&](int64_t row, double* to) { return encoder().writeLabels(i, row, to, steps); };
      const auto [labels, mask] = labelsEachStep_[i] ? encodeSteps(examples, encoder().labelWidth(i), steps, write)
                                                     : std::pair(encodeOnce(examples, i), nd::Tensor());
      batch.labels.push_back(labels);
      batch.labelsMasks.push_back(mask);
    }
    if (std::ranges::count(labelsEachStep_, true) == 0) batch.labelsMasks.clear();
    return batch;
  }

  Strata strata() const override {
    std::vector<int64_t> labelled;
    for (const std::vector<int64_t>& rows : sequences_) labelled.push_back(lastLabelled(rows, slots_.firstLabel));
    return {classGroups(labelled)};
  }

 private:
  std::vector<int64_t> rowsOf(std::span<const int64_t> examples) const override {
    std::vector<int64_t> rows;
    for (const int64_t example : examples)
      rows.insert(rows.end(), sequences_[example].begin(), sequences_[example].end());
    return rows;
  }

  std::optional<int64_t> length() const override { return uneven_ ? -1 : longest_; }

  int64_t lastLabelled(const std::vector<int64_t>& rows, size_t slot) const {
    const auto row =
        std::find_if(rows.rbegin(), rows.rend(), [&](int64_t r) { return !std::isnan(table_.row(r)[slot]); });
    if (row == rows.rend()) throw table_.place(rows[0], slot).error("no row of this sequence has a label.");
    return *row;
  }

  std::optional<int64_t> findLabelChange(size_t output) const override {
    const size_t firstSlot = slots_.outputs[output];
    const size_t endSlot = slots_.outputs[output + 1];
    std::optional<int64_t> change;
    for (const std::vector<int64_t>& rows : sequences_) {
      const int64_t last = lastLabelled(rows, firstSlot);
      for (size_t slot = firstSlot; slot < endSlot; ++slot) {
        const double label = table_.row(last)[slot];
        if (std::isnan(label)) throw table_.place(last, slot).error("the value is missing.");
        for (const int64_t row : rows) {
          if (!change && !std::isnan(table_.row(row)[slot]) && table_.row(row)[slot] != label) change = row;
        }
      }
    }
    return change;
  }

  /// Returns [examples, width, steps], and a mask of the steps at which `write` had values.
  template <class Write>
  std::pair<nd::Tensor, nd::Tensor> encodeSteps(std::span<const int64_t> examples, int64_t width, int64_t steps,
                                                Write write) const {
    const nd::Tensor array = nd::zeros({std::ssize(examples), width, steps}, nd::DataType::Float64);
    const nd::Tensor mask = nd::zeros({std::ssize(examples), steps}, nd::DataType::Bool);
    auto* values = array.data<double>();
    auto* shown = mask.data<bool>();
    for (const int64_t example : examples) {
      const std::vector<int64_t>& rows = sequences_[example];
      for (size_t step = 0; step < rows.size(); ++step) shown[step] = write(rows[step], values + step);
      values += width * steps;
      shown += steps;
    }
    return {array, mask};
  }

  nd::Tensor encodeOnce(std::span<const int64_t> examples, size_t output) const {
    const int64_t width = encoder().labelWidth(output);
    const nd::Tensor labels = nd::zeros({std::ssize(examples), width}, nd::DataType::Float64);
    for (int64_t i = 0; i < std::ssize(examples); ++i) {
      const int64_t row = lastLabelled(sequences_[examples[i]], slots_.outputs[output]);
      encoder().writeLabels(output, row, labels.data<double>() + i * width, 1);
    }
    return labels;
  }

  std::vector<std::vector<int64_t>> sequences_;
  int64_t longest_ = 0;
  bool uneven_ = false;
  std::vector<bool> labelsEachStep_;
};

}  // namespace

std::shared_ptr<TableExamples> sequenceExamples(Table table) {
  return std::make_shared<SequenceExamples>(std::move(table));
}

}  // namespace dl4cpp::data
