#include "dl4cpp/data/dataset.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/text.h"
#include "sets/arrays.h"
#include "sets/split.h"

namespace dl4cpp::data {
namespace {

nd::Tensor entry(const nd::Tensors& arrays, size_t index) {
  return index < arrays.size() ? arrays[index] : nd::Tensor();
}

nd::Tensors listOf(nd::Tensor array) { return array.defined() ? nd::Tensors{std::move(array)} : nd::Tensors{}; }

template <class Change>
MultiDataSet mapArrays(const MultiDataSet& set, Metadata metadata, Change change) {
  MultiDataSet result{set.features, set.labels, set.featuresMasks, set.labelsMasks, std::move(metadata)};
  forEachArray(result, [&](nd::Tensor& array) { array = change(array); });
  return result;
}

void requireFraction(double trainFraction) {
  if (trainFraction > 0 && trainFraction < 1) return;
  throw InputError(str("the training fraction must be between 0 and 1, but is ", trainFraction, "."));
}

TrainTest<DataSet> toDataSets(TrainTest<MultiDataSet> sets) {
  return {toDataSet(std::move(sets.train)), toDataSet(std::move(sets.test))};
}

}  // namespace

MultiDataSet toMultiDataSet(DataSet set) {
  return {listOf(std::move(set.features)), listOf(std::move(set.labels)), listOf(std::move(set.featuresMask)),
          listOf(std::move(set.labelsMask)), std::move(set.metadata)};
}

DataSet toDataSet(MultiDataSet set) {
  if (set.features.size() > 1 || set.labels.size() > 1) {
    throw InputError(str("a DataSet has one input and one output, but this set has ", set.features.size(), " and ",
                         set.labels.size(), "."));
  }
  return {entry(set.features, 0), entry(set.labels, 0), set.featuresMask(0), set.labelsMask(0),
          std::move(set.metadata)};
}

nd::Tensor MultiDataSet::featuresMask(size_t input) const { return entry(featuresMasks, input); }
nd::Tensor MultiDataSet::labelsMask(size_t output) const { return entry(labelsMasks, output); }

int64_t MultiDataSet::numExamples() const {
  int64_t count = -1;
  const auto agree = [&](int64_t examples) {
    if (count >= 0 && examples != count) {
      throw InputError(str("the parts of a data set disagree: one has ", count, " examples and another ", examples,
                           ". Examples lie along axis 0."));
    }
    count = examples;
  };
  forEachArray(*this, [&](const nd::Tensor& array) { agree(array.dim(0)); });
  if (!metadata.empty()) agree(metadata.size());
  return std::max<int64_t>(count, 0);
}

MultiDataSet MultiDataSet::get(std::span<const int64_t> examples) const {
  return mapArrays(*this, metadata.get(examples), [&](const nd::Tensor& array) { return gatherRows(array, examples); });
}

MultiDataSet MultiDataSet::getRange(int64_t start, int64_t stop) const {
  if (start < 0 || stop < start || stop > numExamples()) {
    throw InputError(str("examples ", start, " to ", stop, " are not within a set of ", numExamples(), "."));
  }
  return mapArrays(*this, metadata.get(indexRange(start, stop)),
                   [&](const nd::Tensor& array) { return array.slice(0, start, stop); });
}

MultiDataSet MultiDataSet::shuffled(uint64_t seed) const {
  std::vector<int64_t> order = indexRange(0, numExamples());
  Generator(seed, Generator::Use::Shuffle).shuffle(order);
  return get(order);
}

MultiDataSet MultiDataSet::castTo(nd::DataType dtype) const {
  return mapArrays(*this, metadata, [&](const nd::Tensor& array) { return array.castTo(dtype); });
}

TrainTest<MultiDataSet> MultiDataSet::splitTestAndTrain(double trainFraction) const {
  requireFraction(trainFraction);
  const int64_t count = numExamples();
  const int64_t boundary = std::llround(trainFraction * static_cast<double>(count));
  return {getRange(0, boundary), getRange(boundary, count)};
}

TrainTest<MultiDataSet> MultiDataSet::splitStratified(double trainFraction, uint64_t seed) const {
  requireFraction(trainFraction);
  if (!entry(labels, 0).defined() || labels[0].rank() > 2) {
    throw InputError("a stratified split needs one class for each example, as one-hot rows or class numbers.");
  }
  Units units;
  if (!features.empty() && features[0].dtype() != nd::DataType::String) {
    Fingerprints fingerprints;
    fingerprints.add(*this);
    units.firsts = firstCopies(fingerprints.values());
    if (!repeatsAreCopies(fingerprints, units.firsts)) units.firsts.clear();
  }
  std::vector<Role> roles(numExamples(), Role::Train);
  holdOut(roles, Role::Test, 1 - trainFraction, {classNumbers(labels[0])}, units,
          Generator(seed, Generator::Use::Split));
  return {get(examplesWith(Role::Train, roles)), get(examplesWith(Role::Test, roles))};
}

TrainTest<MultiDataSet> MultiDataSet::kFold(int64_t k, int64_t fold) const {
  const int64_t count = numExamples();
  if (k < 2 || k > count || fold < 0 || fold >= k) {
    throw InputError(str("there is no fold ", fold, " of ", k, " in a set of ", count,
                         " examples. Folds count from 0, and k is from 2 to the number of examples."));
  }
  const auto startOf = [&](int64_t i) { return i * (count / k) + std::min(i, count % k); };
  std::vector<int64_t> train = indexRange(0, count);
  train.erase(train.begin() + startOf(fold), train.begin() + startOf(fold + 1));
  return {get(train), getRange(startOf(fold), startOf(fold + 1))};
}

int64_t DataSet::numExamples() const { return toMultiDataSet(*this).numExamples(); }

DataSet DataSet::get(std::span<const int64_t> examples) const {
  const auto rows = [&](const nd::Tensor& array) { return array.defined() ? gatherRows(array, examples) : array; };
  return {rows(features), rows(labels), rows(featuresMask), rows(labelsMask), metadata.get(examples)};
}

DataSet DataSet::getRange(int64_t start, int64_t stop) const {
  return toDataSet(toMultiDataSet(*this).getRange(start, stop));
}

DataSet DataSet::shuffled(uint64_t seed) const { return toDataSet(toMultiDataSet(*this).shuffled(seed)); }

DataSet DataSet::castTo(nd::DataType dtype) const { return toDataSet(toMultiDataSet(*this).castTo(dtype)); }

TrainTest<DataSet> DataSet::splitTestAndTrain(double trainFraction) const {
  return toDataSets(toMultiDataSet(*this).splitTestAndTrain(trainFraction));
}

TrainTest<DataSet> DataSet::splitStratified(double trainFraction, uint64_t seed) const {
  return toDataSets(toMultiDataSet(*this).splitStratified(trainFraction, seed));
}

TrainTest<DataSet> DataSet::kFold(int64_t k, int64_t fold) const {
  return toDataSets(toMultiDataSet(*this).kFold(k, fold));
}

}  // namespace dl4cpp::data
