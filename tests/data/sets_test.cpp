#include "data/files.h"
#include "dl4cpp/nd/npy.h"

namespace dl4cpp::data::test {
namespace {

/// Example i has the feature i, and class 1 if i is a multiple of 4.
DataSet counted(int64_t count) {
  Values labels;
  for (int64_t i = 0; i < count; ++i) labels.push_back(i % 4 == 0 ? 1 : 0);
  return {.features = nd::arange(0, count, 1, nd::DataType::Float64).reshape({count, 1}),
          .labels = tensor(labels, {count, 1}),
          .metadata = Metadata::ofIndices("x.npy", count)};
}

Values sorted(Values values) {
  std::ranges::sort(values);
  return values;
}

TEST(DataSet, TheMultiFormKeepsMasksAndMetadata) {
  const DataSet set{tensor({1, 2}, {1, 1, 2}), tensor({3, 4}, {1, 1, 2}), tensor({1, 0}, {1, 2}),
                    tensor({0, 1}, {1, 2}), std::vector<Provenance>{{"a.csv", 7}}};
  ListDataSetIterator batches(set, 4);
  for (const MultiDataSet& multi : {toMultiDataSet(set), MultiDataSetIteratorAdapter(batches).next()}) {
    EXPECT_THAT(multi.labels.at(0).toVector(), ElementsAre(3, 4));
    EXPECT_THAT(multi.featuresMask(0).toVector(), ElementsAre(1, 0));
    EXPECT_THAT(multi.labelsMask(0).toVector(), ElementsAre(0, 1));
    EXPECT_EQ(toString(multi.metadata[0]), "a.csv:7");
  }
  const DataSet bare = toDataSet(toMultiDataSet({.labels = set.labels}));
  EXPECT_FALSE(bare.features.defined() || bare.labelsMask.defined());
  EXPECT_EQ(bare.numExamples(), 1);
  batches.reset();
  EXPECT_EQ(castTo(batches, nd::DataType::Float16).next().labelsMask.dtype(), nd::DataType::Float16);
}

TEST(DataSet, MergePadsAndMasksSequences) {
  const DataSet merged = DataSet::merge(
      {{.features = tensor({1, 2, 3, 4}, {1, 2, 2}), .metadata = std::vector<Provenance>{{"a.csv", 2}}},
       {.features = tensor({5, 6, 7, 8, 9, 10}, {1, 2, 3}), .metadata = Metadata::ofIndices("b.npy", 1, 5)}});
  EXPECT_THAT(merged.features.toVector(), ElementsAre(1, 2, 0, 3, 4, 0, 5, 6, 7, 8, 9, 10));
  EXPECT_THAT(merged.featuresMask.toVector(), ElementsAre(1, 1, 0, 1, 1, 1));
  EXPECT_EQ(toString(merged.metadata[1]), "b.npy[5]");
  EXPECT_THAT(errorOf([] { DataSet::merge({{tensor({1}, {1, 1})}, {tensor({1, 2}, {1, 2})}}); }), HasSubstr("[1, 2]"));
}

TEST(DataSet, SplitsAndFoldsKeepExamplesWhole) {
  const auto [train, test] = counted(40).splitStratified(0.8, 3);
  const Values labels = test.labels.toVector();
  EXPECT_EQ(labels.size(), 8);
  EXPECT_EQ(std::ranges::count(labels, 1), 2);
  const DataSet both = DataSet::merge({train, test});
  EXPECT_EQ(sorted(both.features.toVector()), counted(40).features.toVector());
  for (int64_t i = 0; i < 40; ++i) EXPECT_EQ(both.metadata[i].index, both.features.at({i, 0}));

  EXPECT_THAT(counted(5).splitTestAndTrain(0.6).test.features.toVector(), ElementsAre(3, 4));
  // As scikit-learn's KFold(3) cuts 8 examples.
  EXPECT_THAT(counted(8).kFold(3, 1).test.features.toVector(), ElementsAre(3, 4, 5));
  EXPECT_THAT(counted(8).kFold(3, 2).train.features.toVector(), ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST(Iterator, ALoneLastExampleCanJoinTheBatchBefore) {
  for (const bool merge : {false, true}) {
    ListMultiDataSetIterator batches(toMultiDataSet(counted(9)), {.batchSize = 4, .mergeLoneExample = merge});
    EXPECT_EQ(batches.numBatches(), merge ? 2 : 3);
    EXPECT_EQ(rest(batches).back().numExamples(), merge ? 5 : 1);
  }
}

class FailsAtTheThirdBatch : public DataSetIterator {
 public:
  bool hasNext() override { return true; }
  DataSet next() override {
    if (++given_ == 3) throw InputError("the third batch is bad");
    return counted(given_);
  }
  void reset() override { given_ = 0; }

 private:
  int64_t given_ = 0;
};

TEST(Iterator, PrefetchingPassesOnBatchesAndThenTheError) {
  FailsAtTheThirdBatch source;
  AsyncDataSetIterator batches(source);
  for (int epoch = 0; epoch < 2; ++epoch, batches.reset()) {
    EXPECT_EQ(batches.next().numExamples(), 1);
    EXPECT_EQ(batches.next().numExamples(), 2);
    EXPECT_EQ(errorOf([&] { batches.next(); }), "the third batch is bad");
  }
  batches.seek(0, 1);
  EXPECT_EQ(batches.next().numExamples(), 2);
}

TEST(Normalizer, MatchesTheFormulasAndReverts) {
  const DataSet set{tensor({1e9 + 1, 5, 1e9 + 2, 5, 1e9 + 6, 5}, {3, 2}), tensor({10, 20, 40}, {3, 1})};
  NormalizerStandardize standard;
  standard.fit(set);
  const double deviation = std::sqrt(14.0 / 3);
  EXPECT_THAT(standard.transform(set).features.toVector(),
              near({-2 / deviation, 0, -1 / deviation, 0, 3 / deviation, 0}));

  NormalizerMinMaxScaler range(-1, 1);
  range.fitLabel().fit(set);
  const DataSet scaled = range.transform(set);
  EXPECT_THAT(scaled.features.toVector(), near({-1, -1, -0.6, -1, 1, -1}));
  EXPECT_THAT(scaled.labels.toVector(), near({-1, -1.0 / 3, 1}));
  EXPECT_THAT(range.revertLabels(scaled.labels).toVector(), near({10, 20, 40}));

  const DataSet padded{.features = tensor({1, 3, 99}, {1, 1, 3}), .featuresMask = tensor({1, 1, 0}, {1, 3})};
  standard.fit(padded);
  EXPECT_THAT(standard.transform(padded).features.toVector(), near({-1, 1, 0}));
}

/// Every kind of feed, over 23 examples.
class Feeds : public Files, public testing::WithParamInterface<const char*> {
 protected:
  Feeds() {
    nd::writeNpy(folder / "x.npy", nd::arange(1, 23 * 9 + 1).reshape({23, 1, 3, 3}));
    nd::writeNpy(folder / "y.npy", counted(23).labels);
    std::string table = "x,kind,y\n";
    for (int i = 0; i < 23; ++i) table += str(i * i, ",k", i % 3, ',', i % 2, '\n');
    folder.write("t.csv", table);
    options.batching = {.batchSize = 5, .shuffle = true, .seed = 7};
  }

  static std::vector<MultiDataSet> epoch(const Part& part, int64_t number, int64_t batch = 0) {
    part.batches->seek(number, batch);
    return rest(*part.batches);
  }
};

TEST_P(Feeds, EachEpochIsAnotherOrderOfTheSameExamples) {
  const Splits splits = open(GetParam());
  const auto originsOf = [](const std::vector<MultiDataSet>& sets) {
    const Metadata metadata = MultiDataSet::merge(sets).metadata;
    Values origins;
    for (int64_t i = 0; i < metadata.size(); ++i) origins.push_back(std::max(metadata[i].index, metadata[i].line - 2));
    return origins;
  };
  Values first = originsOf(epoch(splits.train, 0));
  const Values second = originsOf(epoch(splits.train, 1));
  EXPECT_NE(first, second);
  EXPECT_EQ(sorted(first), sorted(second));
  for (const double held : originsOf(epoch(splits.test, 0))) first.push_back(held);
  EXPECT_EQ(sorted(first), counted(23).features.toVector());
}

TEST_P(Feeds, SeekingGivesWhatAnUnbrokenRunWould) {
  const Splits unbroken = open(GetParam());
  for (int64_t number = 0; number < 3; ++number, unbroken.train.batches->reset()) {
    const std::vector<MultiDataSet> expected = rest(*unbroken.train.batches);
    for (int64_t batch = 0; batch <= std::ssize(expected); ++batch) {
      EXPECT_TRUE(
          std::ranges::equal(epoch(open(GetParam()).train, number, batch), std::span(expected).subspan(batch), same));
    }
  }
}

TEST_P(Feeds, TheSharesOfAllRanksMakeUpEachBatch) {
  const Splits alone = open(GetParam());
  for (const int64_t ranks : {2, 3, 7}) {
    for (const Part Splits::* part : {&Splits::train, &Splits::test}) {
      const std::vector<MultiDataSet> expected = epoch(alone.*part, 1);
      std::vector<std::vector<MultiDataSet>> shares(expected.size());
      options.batching.ranks = ranks;
      for (options.batching.rank = 0; options.batching.rank < ranks; ++options.batching.rank) {
        size_t batch = 0;
        for (const MultiDataSet& share : epoch(open(GetParam()).*part, 1)) {
          EXPECT_THAT(share.numExamples(), testing::AllOf(testing::Gt(0), testing::Le((5 + ranks - 1) / ranks)));
          shares.at(batch++).push_back(share);
        }
      }
      EXPECT_TRUE(std::ranges::equal(shares, expected, same, MultiDataSet::merge)) << ranks << " ranks";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, Feeds,
    testing::Values(
        "{train: {features: x.npy}, test: 0.25, normalize: standardize, augment: {flip: true, crop: 1}}",
        "{train: {features: x.npy, stream: true, shuffle_buffer: 6}, test: 0.25, augment: {crop: 1}}",
        "{train: {path: t.csv, label: y}, test: 0.25, normalize: standardize}",
        "{train: {path: t.csv, label: y, stream: true, shuffle_buffer: 4}, test: 0.25, normalize: min_max}"));

}  // namespace
}  // namespace dl4cpp::data::test
