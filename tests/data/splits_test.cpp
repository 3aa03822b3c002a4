#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <random>
#include <set>

#include "data/files.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nd/ops.h"

// No example that a model has been trained on may be scored as held out.
namespace dl4cpp::data::test {
namespace {

using testing::IsEmpty;
using Ids = std::set<double>;

/// Returns the first feature of each example.
Values idsInOrder(const Part& part) { return all(part).features.at(0).select(1, 0).toVector(); }

Ids idsOf(const Part& part) {
  const Values ids = idsInOrder(part);
  return {ids.begin(), ids.end()};
}

Ids shared(const Ids& first, const Ids& second) {
  Ids both;
  std::ranges::set_intersection(first, second, std::inserter(both, both.end()));
  return both;
}

class Splitting : public Files {
 protected:
  /// Writes rows whose first feature is their subject, from `first` on. Each subject's row comes `copies` times.
  void writeRows(const std::string& name, int subjects, int copies = 1, int first = 0) const {
    std::string rows = "a,b,y\n";
    for (int i = 0; i < subjects * copies; ++i) {
      const int subject = first + (i % subjects);
      rows += str(subject, ".5,", subject * 7 % 11, ".25,", subject % 2 == 0 ? "no" : "yes", '\n');
    }
    folder.write(name, rows);
  }

  /// Makes later readings those for a model that was trained on `splits`, and has been saved since.
  void trainOn(const Splits& splits, OpenOptions::Use use) {
    options.fitted = fromNode<Preprocessing>(parseJson(toJson(toNode(splits.preprocessing))));
    options.use = use;
  }

  static constexpr const char* kSplit = "{train: {path: t.csv, label: y}, test: {split: 0.25}}";
};

TEST_F(Splitting, CopiesStayOnOneSide) {
  writeRows("t.csv", 60, 8);
  for (options.batching.seed = 0; options.batching.seed < 4; ++options.batching.seed) {
    const Splits splits = open("{train: {path: t.csv, label: y}, validation: {split: 0.2}, test: {split: 0.2}}");
    EXPECT_THAT(shared(idsOf(splits.train), idsOf(splits.test)), IsEmpty());
    EXPECT_THAT(shared(idsOf(splits.train), idsOf(splits.validation)), IsEmpty());
    EXPECT_THAT(shared(idsOf(splits.test), idsOf(splits.validation)), IsEmpty());
    EXPECT_EQ(splits.test.examples, 96);
  }
}

TEST_F(Splitting, CopiesInADataSetStayOnOneSide) {
  Values ids(200);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = 0.5 + static_cast<double>(i % 40);
  const DataSet set{tensor(ids, {200, 1}), nd::zeros({200, 1})};
  const auto [train, test] = set.splitStratified(0.75, 1);
  const Values trained = train.features.toVector();
  for (const double id : test.features.toVector()) EXPECT_EQ(std::ranges::count(trained, id), 0);
}

TEST_F(Splitting, RowsThatAgreeByChanceAreNoCopies) {
  std::mt19937 random(1);
  std::string rows = "a,b,y\n";
  for (int i = 0; i < 400; ++i) rows += str(random() % 2, ',', random() % 2, ',', random() % 2, '\n');
  folder.write("t.csv", rows);
  const Splits splits = open(kSplit);
  EXPECT_EQ(splits.test.examples, 100);
  EXPECT_EQ(splits.test.trainedOn, 0);
}

TEST_F(Splitting, AGroupStaysOnOneSideAndTheLatestTimesAreHeldOut) {
  std::string rows = "a,b,patient,day,y\n";
  for (int i = 0; i < 100; ++i) {
    const int day = i * 37 % 100;
    rows += str(i % 20, ',', day, ".5,p", i % 20, ',', day, ',', i % 3 == 0 ? "no" : "yes", '\n');
  }
  folder.write("t.csv", rows);
  const Splits grouped = open("{train: {path: t.csv, label: y, group: patient, ignore: [day]}, test: {split: 0.2}}");
  EXPECT_THAT(shared(idsOf(grouped.train), idsOf(grouped.test)), IsEmpty());
  EXPECT_EQ(grouped.test.examples, 20);

  const Splits timed = open("{train: {path: t.csv, label: y, time: day, features: [b]}, test: {split: 0.2}}");
  EXPECT_EQ(*idsOf(timed.train).rbegin(), 79.5);
  EXPECT_EQ(*idsOf(timed.test).begin(), 80.5);
}

TEST_F(Splitting, StreamingGivesTheSameSplit) {
  writeRows("t.csv", 150, 2);
  EXPECT_EQ(idsOf(open("{train: {path: t.csv, label: y, stream: true}, test: {split: 0.25}}").test),
            idsOf(open(kSplit).test));

  nd::writeNpy(folder / "x.npy", nd::arange(0, 100).reshape({100, 1}));
  nd::writeNpy(folder / "y.npy", nd::greater(nd::arange(0, 100), 70));
  EXPECT_EQ(idsOf(open("{train: {features: x.npy, stream: true}, test: {split: 0.25}}").test),
            idsOf(open("{train: {features: x.npy}, test: {split: 0.25}}").test));
}

TEST_F(Splitting, NoLaterSeedOrShareHoldsOutATrainedExample) {
  writeRows("t.csv", 200);
  const Splits first = open(kSplit);
  options.batching.seed = 5;
  for (const auto use : {OpenOptions::Use::Evaluate, OpenOptions::Use::Train}) {
    trainOn(first, use);
    EXPECT_EQ(idsOf(open(kSplit).test), idsOf(first.test));
    EXPECT_THAT(shared(idsOf(open("{train: {path: t.csv, label: y}, test: {split: 0.6}}").test), idsOf(first.train)),
                IsEmpty());
  }
}

TEST_F(Splitting, TheRecordOutlastsFurtherTrainingOnOtherFiles) {
  writeRows("t.csv", 100);
  const Splits first = open(kSplit);
  trainOn(first, OpenOptions::Use::Train);
  writeRows("t.csv", 100, 1, 100);
  const Splits second = open(kSplit);
  trainOn(second, OpenOptions::Use::Train);
  writeRows("t.csv", 260);
  const Ids heldOut = idsOf(open(kSplit).test);
  EXPECT_GT(heldOut.size(), 30U);
  EXPECT_THAT(shared(heldOut, idsOf(first.train)), IsEmpty());
  EXPECT_THAT(shared(heldOut, idsOf(second.train)), IsEmpty());
}

TEST_F(Splitting, NothingIsHeldOutOfDataThatWereAllTrainedOn) {
  writeRows("t.csv", 100);
  trainOn(open("{train: {path: t.csv, label: y}}"), OpenOptions::Use::Train);
  EXPECT_THAT(refusal(kSplit), HasSubstr("trained on 100 of these 100 examples"));
}

TEST_F(Splitting, AFileThatIsEvaluatedCountsItsTrainedExamples) {
  writeRows("t.csv", 200);
  const Splits splits = open(kSplit);
  EXPECT_EQ(reopen(splits, folder / "t.csv").trainedOn, 150);
  EXPECT_THAT(warnings, HasSubstr("not a held-out score"));
  writeRows("new.csv", 200, 1, 200);
  EXPECT_EQ(reopen(splits, folder / "new.csv").trainedOn, 0);
}

TEST_F(Splitting, ExamplesOfATestFileAreLeftOutOfTraining) {
  writeRows("t.csv", 100);
  writeRows("test.csv", 30, 1, 90);
  const Splits splits = open("{train: {path: t.csv, label: y}, test: test.csv}");
  EXPECT_EQ(splits.train.examples, 90);
  EXPECT_EQ(splits.test.examples, 30);
  EXPECT_THAT(warnings, HasSubstr("10 in all"));
}

TEST_F(Splitting, EachSourceTakesItsOwnPartOfAnArchive) {
  const std::string file = kFixtures / "parts.npz";
  const Splits splits = open(str("{train: ", file, ", test: ", file, '}'));
  EXPECT_THAT(idsOf(splits.train), ElementsAre(0, 2, 4, 6));
  EXPECT_THAT(idsOf(splits.test), ElementsAre(8, 10));
  EXPECT_THAT(idsOf(reopen(splits, file)), ElementsAre(8, 10));
}

TEST_F(Splitting, FurtherTrainingObeysTheLabelOrRefuses) {
  folder.write("t.csv", "a,b,y,z\n1,5,0,1\n2,6,1,0\n3,7,1,0\n");
  trainOn(open("{train: {path: t.csv, label: y, ignore: [z]}}"), OpenOptions::Use::Train);
  EXPECT_THAT(labelsOf(open("{train: {path: t.csv, label: z}}").train), ElementsAre(0, 1, 1, 0, 1, 0));
  EXPECT_THAT(refusal("{train: {path: t.csv, label: w}}"), HasSubstr("unknown column"));
  EXPECT_THAT(refusal("{train: {path: t.csv, label: y, ignore: [b]}}"), HasSubstr("`ignore` does not agree"));
  EXPECT_THAT(refusal("{train: {path: t.csv, label: a}}"), HasSubstr("as a feature"));
}

TEST_F(Splitting, ThePositiveClassCanBeStated) {
  writeRows("t.csv", 10);
  const auto positive = [&](const char* keys) {
    return open(str("{train: {path: t.csv, label: y}", keys, '}')).preprocessing.signature().outputs[0].positive;
  };
  EXPECT_EQ(positive(""), "yes");
  EXPECT_EQ(positive(", positive: 'no'"), "no");
  EXPECT_THAT(errorOf([&] { positive(", positive: maybe"); }), HasSubstr("no, yes"));
}

using Streams = Splitting;

TEST_F(Streams, ShuffleAcrossTheWholeFile) {
  writeRows("t.csv", 4000);
  nd::writeNpy(folder / "x.npy", nd::arange(0, 4000).reshape({4000, 1}));
  nd::writeNpy(folder / "y.npy", nd::greater(nd::arange(0, 4000), 2000));
  options.batching = {.batchSize = 200, .shuffle = true};
  for (const char* source : {"path: t.csv, label: y", "features: x.npy"}) {
    const Values ids = idsInOrder(open(str("{train: {", source, ", stream: true, shuffle_buffer: 100}}")).train);
    EXPECT_EQ(Ids(ids.begin(), ids.end()).size(), 4000U);
    // Of 200 draws, the number in the second half of the file has a standard deviation of 7.
    EXPECT_NEAR(std::count_if(ids.begin(), ids.begin() + 200, [](double id) { return id > 2000; }), 100, 30) << source;
  }
}

TEST_F(Streams, AFileThatIsReplacedStopsTheReading) {
  writeRows("t.csv", 100);
  const Splits splits = open("{train: {path: t.csv, label: y, stream: true}}");
  writeRows("other.csv", 100, 1, 100);
  rename(folder / "other.csv", folder / "t.csv");
  EXPECT_THAT(errorOf<Error>([&] { all(splits.train); }), HasSubstr("t.csv"));
}

using ArrayFiles = Files;

TEST_F(ArrayFiles, TheChannelAxisIsNeverGuessed) {
  nd::writeNpy(folder / "x.npy", nd::arange(0, 384).reshape({2, 8, 8, 3}));
  nd::writeNpy(folder / "y.npy", nd::arange(0, 2));
  EXPECT_THAT(refusal("{train: x.npy}"), HasSubstr("`channels_last: true`"));
  const auto shape = [&](const char* last) {
    return open(str("{train: {features: x.npy, channels_last: ", last, "}}")).preprocessing.inputs()[0].shape;
  };
  EXPECT_THAT(shape("true"), ElementsAre(3, 8, 8));
  EXPECT_THAT(shape("false"), ElementsAre(8, 8, 3));
}

TEST_F(ArrayFiles, Hdf5MayHaveAUserBlockSoftLinksLzfAndAWriter) {
  copy(kFixtures / "ordinary.h5", folder / "set.mat");
  const int writer = ::open((folder / "set.mat").c_str(), O_RDONLY);
  ASSERT_EQ(::flock(writer, LOCK_EX), 0);
  const Values features = featuresOf(open("{train: {path: set.mat, features: x, labels: alias/classes}}").train);
  ASSERT_EQ(features.size(), 256U);
  for (size_t i = 0; i < features.size(); ++i) EXPECT_EQ(features[i], i % 4);
  for (const char* name : {"loop", "elsewhere"}) {
    EXPECT_THAT(refusal(str("{train: {path: set.mat, features: ", name, ", labels: alias/classes}}")), HasSubstr(name));
  }
  ::close(writer);
}

}  // namespace
}  // namespace dl4cpp::data::test
