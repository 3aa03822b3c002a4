#include <cmath>
#include <numbers>

#include "data/files.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/data/inspect.h"
#include "dl4cpp/nd/ops.h"
#include "io/unicode.h"

// These test the kinds of column beyond plain numbers and one-hot categories.
namespace dl4cpp::data::test {
namespace {

using Columns = Files;

TEST_F(Columns, DatesGiveTheirPartsAndATrendThatStopsAtTheLastDate) {
  folder.write("t.csv", "start,end,y\n2024-02-29 06:00,2024-02-29 06:30,1.5\n2024-03-03 18:00,2024-03-03 20:00,2.5\n");
  const Splits splits =
      open("train: {path: t.csv, label: y, dates: [start, end], date_parts: [day_of_month, day_of_week, elapsed]}");
  // They are a Thursday and a Sunday.
  EXPECT_EQ(featuresOf(splits.train), (Values{29, 0, 0, 0, 1, 0, 0, 0, 0, 29, 0, 0, 0, 1, 0, 0, 0, 1800,  //
                                              3,  0, 0, 0, 0, 0, 0, 1, 0, 3,  0, 0, 0, 0, 0, 0, 1, 7200}));
  const Splits hours =
      open("train: {path: t.csv, label: y, features: [start], dates: [start], date_parts: [time_of_day]}");
  EXPECT_THAT(featuresOf(hours.train), near({6, 1, 0, 0, -1, 18, -1, 0, 0, -1}));

  const Splits trend = open(
      "{train: {path: t.csv, label: y, features: [start], dates: [start], date_parts: [trend]}, normalize: min_max}");
  EXPECT_THAT(featuresOf(reopen(trend, folder.write("new.csv", "start\n2024-03-02\n2030-01-01\n"), false)),
              near({0.5, 1}));
  EXPECT_THAT(errorOf([&] { reopen(trend, folder.write("bad.csv", "start\n2024-03-02\nsoon\n"), false); }),
              HasSubstr("bad.csv:3:1: column \"start\": \"soon\" is not a date"));
}

TEST_F(Columns, AGapIsMarkedOnlyWhereTrainingHadOne) {
  folder.write("t.csv", "a,b,y\n1,5,0.5\n,6,1.5\n3,7,2.5\n");
  EXPECT_EQ(featuresOf(open("train: {path: t.csv, label: y, missing: mean, missing_indicator: true}").train),
            (Values{1, 0, 5, 2, 1, 6, 3, 0, 7}));
}

TEST_F(Columns, CategoriesForAnEmbeddingAreIndices) {
  folder.write("t.csv", "a,b,y\nx,p,0.5\ny,q,1.5\nx,r,2.5\n");
  options.model.indexInputs = {""};
  const Splits splits = open("{train: {path: t.csv, label: y}, normalize: standardize}");
  EXPECT_EQ(featuresOf(splits.train), (Values{1, 4, 2, 5, 1, 6}));
  EXPECT_EQ(splits.preprocessing.inputs()[0].indices, 7);
  EXPECT_EQ(featuresOf(reopen(splits, folder.write("new.csv", "a,b\nnew,new\n"), false)), (Values{0, 3}));
}

TEST_F(Columns, LogarithmsAreUndoneInAnswersThatStayAboveZero) {
  folder.write("t.csv", "a,y\n10,1\n1000,100\n");
  options.model.outputs = {{.form = LabelForm::Values}};
  const Splits splits = open("train: {path: t.csv, label: y, log: [a, y], non_negative: true}");
  const MultiDataSet batch = all(splits.train);
  // The units are a tenth of the geometric means.
  EXPECT_THAT(batch.features[0].toVector(), near({std::asinh(1), std::asinh(100)}));
  EXPECT_NEAR(splits.preprocessing.answers(batch, batch.labels)[1].amount, 100, 1e-3);
  EXPECT_NEAR(splits.preprocessing.revertLabels(batch.labels[0]).toVector()[1], 100, 1e-3);
  EXPECT_EQ(splits.preprocessing.answers(batch, {-batch.labels[0]})[1].amount, 0);
}

TEST_F(Columns, WeightsAreAMaskWithAMeanOfOne) {
  folder.write("t.csv", "a,w,y\n1,2,0.5\n2,6,1.5\n");
  const Splits splits = open("train: {path: t.csv, label: y, weight: w}");
  EXPECT_EQ(featuresOf(splits.train), (Values{1, 2}));
  EXPECT_EQ(all(splits.train).labelsMask(0).toVector(), (Values{0.5, 1.5}));
  EXPECT_EQ(all(reopen(splits, folder.write("new.csv", "a,y\n1,2\n"))).labelsMask(0).toVector(), Values{1});
  folder.write("t.csv", "a,w,y\n1,2,0.5\n2,-6,1.5\n");
  EXPECT_THAT(refusal("train: {path: t.csv, label: y, weight: w}"),
              HasSubstr("t.csv:3:2: column \"w\": a weight cannot"));
}

TEST(Words, AreFoundInAnyScript) {
  EXPECT_EQ(wordsOf("Don't  STOP, 2day!"), U" don ' t stop , 2day ! ");
  EXPECT_EQ(wordsOf("Straße ＡＢ Привет"), U" strasse ab привет ");
  EXPECT_EQ(wordsOf("猫が好きOK"), U" 猫 が 好 き ok ");
  EXPECT_EQ(wordsOf("हिन्दी"), U" हिन्दी ");
  EXPECT_EQ(wordsOf(" \n"), U" ");
}

TEST_F(Columns, ATextIsABagWeightedByTfIdf) {
  folder.write("t.csv", "t,y\nred red fox,a\nRed hen,b\n,a\n");
  const Splits splits =
      open("train: {path: t.csv, label: y, text: [t], tokenizer: {word_ngrams: 1, char_ngrams: 0, min_count: 1}}");
  const nd::Tensor bags = all(splits.train).features[0];
  const double red = (1 + std::numbers::ln2) * (1 + std::log(4.0 / 3));
  const double fox = 1 + std::numbers::ln2;
  const double norm = std::hypot(red, fox);
  EXPECT_THAT(nd::sort(bags[0][1]).toVector(), near({0, 0, fox / norm, red / norm}));
  EXPECT_EQ(nd::sum(bags[2]).item(), 0);
  EXPECT_EQ(splits.preprocessing.inputs()[0].indices, 5);

  // The saved model knows the same tokens, and holds none of the words.
  EXPECT_TRUE(all(reopen(splits, folder / "t.csv")).features[0].equals(bags));
  EXPECT_THAT(toJson(toNode(splits.preprocessing)), testing::Not(HasSubstr("fox")));
}

TEST_F(Columns, ATextMayBeASequenceOfWords) {
  folder.write("t.csv", "t,y\nb a b,p\nb,q\n");
  const MultiDataSet batch = all(open("train: {path: t.csv, label: y, text: [t], tokenizer: {sequence: true}}").train);
  EXPECT_EQ(batch.features[0].toVector(), (Values{2, 1, 2, 0, 2, 0, 0, 0}));
  EXPECT_EQ(batch.featuresMask(0).toVector(), (Values{1, 1, 1, 0, 1, 0, 0, 0}));
}

TEST_F(Columns, AStreamedPredictionGivesTheSameTexts) {
  std::string rows = "t,y\n";
  for (int i = 0; i < 1500; ++i) rows += str("w", i % 7, std::string(i / 300, '!'), ',', i % 2, '\n');
  CsvSource source(folder.write("t.csv", rows));
  const Splits splits = open("train: {path: t.csv, label: y, text: [t]}");
  const auto sums = [&] {
    return nd::sum(all(splits.preprocessing.open(source, {.labels = false, .batchSize = 100})).features[0], {2});
  };
  const nd::Tensor held = sums();
  source.stream = true;
  EXPECT_LT(nd::normMax(sums() - held).item(), 1e-3);
}

TEST_F(Columns, ImagesAreReadFromBesideTheTable) {
  folder.write("set/a.png", encodePng(nd::full({1, 2, 2}, 7.0)));
  folder.write("set/t.csv", "picture,n,y\na.png,1,p\n,2,q\n");
  const std::string config =
      "train: {path: set/t.csv, label: y, images: [picture], missing: zero, inputs: {p: [picture], n: [n]}}";
  EXPECT_EQ(featuresOf(open(config).train), (Values{7, 7, 7, 7, 0, 0, 0, 0}));
  folder.write("set/t.csv", "picture,n,y\na.png,1,p\nb.png,2,q\n");
  EXPECT_THAT(refusal(config), HasSubstr("t.csv:3:1: column \"picture\": there is no image"));
  EXPECT_THAT(refusal("train: {path: set/t.csv, label: y, images: [picture]}"), HasSubstr("an input of their own"));
}

TEST_F(Columns, WhatIsKnownInAdvanceSpansTheHorizon) {
  folder.write("t.csv", "day,sale,y\n2024-01-29,0,1.5\n2024-01-30,1,2.5\n2024-01-31,0,3.5\n2024-02-01,1,\n");
  const std::string start = "train: {path: t.csv, label: y, window: 2, dates: [day], date_parts: [day_of_month], ";
  const Splits sales = open(start + "known: [sale], inputs: {y: [y], k: [sale]}}");
  EXPECT_EQ(all(sales.train).features[1].toVector(), (Values{0, 1, 0}));
  const auto future = [&](const Splits& splits) {
    return all(splits.preprocessing.open(folder / "t.csv", {.labels = false, .future = true}));
  };
  EXPECT_EQ(future(sales).features[1].toVector(), (Values{1, 0, 1}));

  folder.write("t.csv", "day,sale,y\n2024-01-29,0,1.5\n2024-01-30,1,2.5\n2024-01-31,0,3.5\n");
  EXPECT_THAT(errorOf([&] { future(sales); }), HasSubstr("t.csv:4"));
  const Splits days = open(start + "known: [day], inputs: {y: [y], k: [day]}}");
  const MultiDataSet last = future(days);
  EXPECT_EQ(last.features[1].toVector(), (Values{30, 31, 1}));
  EXPECT_THAT(days.preprocessing.answers(last, {nd::zeros({1, 1})})[0].times, ElementsAre("2024-02-01"));
}

TEST_F(Columns, InspectionFindsTheSeriesAndTheirSeason) {
  std::string rows = "step,shop,y\n";
  for (int i = 0; i < 300; ++i) {
    const int step = i / 2;
    rows += str(step, i % 2 == 0 ? ",north," : ",south,", std::exp(step / 50.0) * (3 + step % 5 + i * 37 % 11 / 20.0),
                '\n');
  }
  CsvSource source(folder.write("t.csv", rows), {"y"});
  source.window = Window{.length = 1};
  const SeriesFindings found = inspect(source).table.value().series.value();
  EXPECT_EQ(found.sequence, 1);
  EXPECT_EQ(found.length, 150);
  EXPECT_EQ(found.season, 5);
  EXPECT_TRUE(found.multiplicative);
}

}  // namespace
}  // namespace dl4cpp::data::test
