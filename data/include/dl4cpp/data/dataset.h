#pragma once

#include <span>
#include <vector>

#include "dl4cpp/data/metadata.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::data {

template <class Set>
struct TrainTest {
  Set train;
  Set test;
};

/// Examples for a network with one input and one output, along axis 0 of every tensor. Sequences are
/// [examples, size, time], with masks of [examples, time] that hold 0 at padded steps. Any part may be absent.
struct DataSet {
  nd::Tensor features;
  nd::Tensor labels;
  nd::Tensor featuresMask;
  nd::Tensor labelsMask;
  Metadata metadata;

  /// Throws if the parts disagree.
  int64_t numExamples() const;

  /// Returns a copy of the given examples, in that order.
  [[nodiscard]] DataSet get(std::span<const int64_t> examples) const;
  /// Returns a view of the examples from `start` to before `stop`.
  [[nodiscard]] DataSet getRange(int64_t start, int64_t stop) const;
  [[nodiscard]] DataSet shuffled(uint64_t seed) const;
  [[nodiscard]] DataSet castTo(nd::DataType dtype) const;

  /// Returns the first `trainFraction` of the examples and the rest. Shuffle first if they are sorted.
  [[nodiscard]] TrainTest<DataSet> splitTestAndTrain(double trainFraction) const;
  /// Returns a random split that keeps each class's share. Labels are one-hot rows or one column of class numbers.
  [[nodiscard]] TrainTest<DataSet> splitStratified(double trainFraction, uint64_t seed) const;
  /// Returns fold `fold` of `k` consecutive ones as the test set, and the others as the training set.
  [[nodiscard]] TrainTest<DataSet> kFold(int64_t k, int64_t fold) const;

  /// Joins the sets one after another. Sequences of different lengths are padded at the end and masked.
  [[nodiscard]] static DataSet merge(const std::vector<DataSet>& sets);
};

/// A DataSet with any number of inputs and outputs. A list of masks is empty or has an entry, perhaps an absent tensor,
/// for each array. The methods are those of DataSet; `splitStratified` goes by the first labels.
struct MultiDataSet {
  nd::Tensors features;
  nd::Tensors labels;
  nd::Tensors featuresMasks;
  nd::Tensors labelsMasks;
  Metadata metadata;

  /// These return an absent tensor if there is no mask.
  [[nodiscard]] nd::Tensor featuresMask(size_t input) const;
  [[nodiscard]] nd::Tensor labelsMask(size_t output) const;

  int64_t numExamples() const;

  [[nodiscard]] MultiDataSet get(std::span<const int64_t> examples) const;
  [[nodiscard]] MultiDataSet getRange(int64_t start, int64_t stop) const;
  [[nodiscard]] MultiDataSet shuffled(uint64_t seed) const;
  [[nodiscard]] MultiDataSet castTo(nd::DataType dtype) const;

  [[nodiscard]] TrainTest<MultiDataSet> splitTestAndTrain(double trainFraction) const;
  [[nodiscard]] TrainTest<MultiDataSet> splitStratified(double trainFraction, uint64_t seed) const;
  [[nodiscard]] TrainTest<MultiDataSet> kFold(int64_t k, int64_t fold) const;

  [[nodiscard]] static MultiDataSet merge(const std::vector<MultiDataSet>& sets);
};

/// Returns the same tensors and metadata in the other form. An absent part is an empty list.
[[nodiscard]] MultiDataSet toMultiDataSet(DataSet set);
/// Throws if there are several inputs or outputs.
[[nodiscard]] DataSet toDataSet(MultiDataSet set);

}  // namespace dl4cpp::data
