#include "data/files.h"

namespace dl4cpp::data::test {
namespace {

class Tables : public Files {
 protected:
  Splits table(std::string_view content, const std::string& keys = "label: y", const std::string& others = "") {
    folder.write("t.csv", content);
    return open(str("{train: {path: t.csv, ", keys, "}, ", others, "}"));
  }
};

std::string utf16(std::u16string_view text, bool bigEndian) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const int shift : {bigEndian ? 8 : 0, bigEndian ? 0 : 8}) bytes += static_cast<char>(unit >> shift);
  }
  return bytes;
}

TEST_F(Tables, MessyFilesReadLikeTheCleanOne) {
  const std::string clean = "a,b,y\n1.5,-2,café\n1200,0.25,tea\n";
  const std::u16string wide = u"\ufeffa\tb\ty\r\n1.5\t-2\tcafé\r\n1200\t0.25\ttea\r\n";
  writeGzip("clean.gz", clean);
  for (const std::string& content : Names{
           clean,
           readFile(folder / "clean.gz"),
           utf16(wide, false),
           utf16(wide, true),
           "\ufeffa,b,y\r\n1.5,-2,café\r\n1200,0.25,tea",
           "a,b,y\r1.5,-2,café\r1200,0.25,tea\r",
           "a;b;y\n1,5;-2;café\n1.200,0;0,25;tea\n",
           "sep=|\na|b|y\n1.5|-2|café\n1200|.25|tea\n",
           "\"a\",\"b\",\"y\"\n\"1.5\",\"-2\",\"café\"\n\"1,200.00\",25%,\"tea\"\n",
           " a , b ,Y\n\n 1.5 ,\t(2), café \n,,\n+1.2e3, 0.25,tea\u00a0\n\n",
           "Drinks, by \"size\n\nExported today,,\na,b,y\n1.5,\u22122,café\n$1200,0.25,tea\n# the end\n",
           "a,b,y,\n1.5,-2,café,\na,b,y,\n1200,0.25,tea,\n",
           "a   b     y\n1.5 -2    café\n1200 0.25 tea\n",
           ",a,b,y\n0,1.5,-2,café\n1,1200,0.25,tea\n",
       }) {
    SCOPED_TRACE(content);
    const Splits splits = table(content);
    EXPECT_THAT(featuresOf(splits.train), ElementsAre(1.5, -2, 1200, 0.25));
    EXPECT_THAT(labelsOf(splits.train), ElementsAre(1, 0, 0, 1));
    EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("café", "tea"));
  }
}

TEST_F(Tables, QuotedCellsHoldAnythingAndLinesStayTrue) {
  const Splits splits = table("Title\na,y\n1,\"say \"\"hi\"\",\nthen go\"\n\n2,b\n");
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("b", "say \"hi\",\nthen go"));
  EXPECT_EQ(all(splits.train).metadata[1].line, 6);
  EXPECT_THAT(readLines(folder / "t.csv", {6, 1}), ElementsAre("2,b", "Title"));
}

TEST_F(Tables, RowsMayLieAcrossTheBlocksOfALongFile) {
  std::string content = "a,y\r\n";
  Values expected;
  for (int i = 0; i < 20'000; ++i) {
    content += str(expected.emplace_back(i), i % 3 == 0 ? ",\"é\r\n€\"\r\n" : ",€\r\n");
  }
  options.batching.batchSize = 4096;
  for (const char* keys : {"label: y", "label: y, stream: true"}) {
    const Splits splits = table(content, keys);
    EXPECT_EQ(featuresOf(splits.train), expected);
    EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("é\n€", "€"));
  }
}

TEST_F(Tables, FaultsAreNamedWithTheirPlace) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a,y\n1,u\n2,v\n3x,u\n", R"(t.csv:4:1: column "a": "3x" is not a finite number)"},
      {"a,y\n1,u\n2,v\ninf,u\n", R"(t.csv:4:1: column "a": "inf" is not a finite number)"},
      {"a,y\n1,u\n,v\n", R"(t.csv:3:1: column "a": the value is missing)"},
      {"a,b,y\n1,2,u\n3,v\n4,5,v\n", "t.csv:3:3: the row has 2 cells"},
      {"a,y\n1,u\n2,v,w\n3,v\n", "t.csv:3:3: the row has 3 cells"},
      {"a,y\n1,u\n2,\"v\n3,v\n", "t.csv:3:2: the quote that opens this cell is never closed"},
      {"a\ty\n1,234\tu\n2\tv\n", R"(t.csv:2:1: column "a": "1,234" is ambiguous)"},
      {"a;y\n1,5;u\n2.5;v\n", R"(t.csv:3:1: column "a": "2.5" has another decimal mark)"},
      {"a,a,y\n1,2,u\n3,4,v\n", "t.csv:1:2: column \"a\": column 1 has this name too"},
      {"a,b\n1,2\n3,4\n", "t.csv:1: unknown column \"y\""},
      {"a,y\n1,u\n2,u\n", "every example has the class \"u\""},
      {"a,y\n", "a header but no rows"},
      {"", "no rows"},
      {std::string("a,y\n1,\0\n", 8), "t.csv:2: there is a zero byte"},
      {std::string((16 << 20) + 1, 'x'), "t.csv:1: the row is longer than 16 MB"},
      {std::string(1 << 18, ','), "t.csv:1: the row has more than 262144 cells"},
  };
  for (const auto& fault : cases) EXPECT_THAT(errorOf([&] { table(fault.first); }), HasSubstr(fault.second));
  const Place place = placeOf([&] { table("y,a\nu,1\nv,2\nu,x\n"); });
  EXPECT_EQ(std::tuple(place.file, place.line, place.column, place.name), std::tuple(folder / "t.csv", 4, 2, "a"));
}

TEST_F(Tables, TheFirstClassPastTheLimitIsNamed) {
  std::string content = "a,y\n";
  for (int i = 0; i < 262'150; ++i) content += "1,c" + std::to_string(i) + '\n';
  EXPECT_THAT(errorOf([&] { table(content); }), HasSubstr(R"(t.csv:262146:2: column "y": there are more than 262144)"));
}

TEST_F(Tables, BadGzipDataAreRefused) {
  writeGzip("bomb.gz", std::string(1 << 20, '\n'), 18);
  EXPECT_THAT(refusal("train: {format: csv, path: bomb.gz, label: y}"), HasSubstr("expand more than 400 times"));
  writeGzip("whole.gz", "a,y\n1,u\n2,v\n");
  folder.write("cut.gz", readFileStart(folder / "whole.gz", 20));
  EXPECT_THAT(refusal("train: {format: csv, path: cut.gz, label: y}"), HasSubstr("damaged or cut short"));
}

TEST_F(Tables, ColumnsGoByNumberWithoutAHeader) {
  EXPECT_THAT(featuresOf(table("7,1,2,u\n8,3,4,v\n", "label: -1, ignore: 0").train), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(featuresOf(table("A title\n1,2,u\n3,4,v\n", "label: 2").train), ElementsAre(1, 2, 3, 4));
  const Splits words = table("low,big,no\nlow,small,yes\nhigh,big,no\n", "label: 2");
  EXPECT_EQ(words.train.examples, 3);
  EXPECT_THAT(featuresOf(reopen(words, folder.write("one.csv", "high,small\n"), false)), ElementsAre(1, 0, 0, 1));
  EXPECT_EQ(table("price,size,ok\nlow,big,no\nhigh,big,yes\n", "label: 2").train.examples, 2);
}

TEST_F(Tables, MissingValuesFollowThePolicy) {
  const std::string content = "a,c,y\n1,p,u\nNA,N/A,v\n2,p,v\n9,,u\n5,p,\n";
  const std::vector<std::pair<std::string, Values>> cases = {{"drop", {1, 1, 2, 1}},
                                                             {"mean", {1, 1, 4, 0, 2, 1, 9, 0}},
                                                             {"median", {1, 1, 2, 0, 2, 1, 9, 0}},
                                                             {"zero", {1, 1, 0, 0, 2, 1, 9, 0}}};
  for (const auto& [policy, expected] : cases) {
    for (const char* stream : {"false", "true"}) {
      EXPECT_EQ(featuresOf(table(content, str("label: y, missing: ", policy, ", stream: ", stream)).train), expected);
    }
  }
  EXPECT_THAT(warnings, HasSubstr("the row is left out (3 rows of this file in all)"));
  const Splits dropping = table(content, "label: y, missing: drop");
  EXPECT_THAT(featuresOf(reopen(dropping, folder.write("new.csv", "a,c\n?,p\n"), false)), ElementsAre(1.5, 1));
}

TEST_F(Tables, OnlyTrainingRowsAreFittedAndColumnsMatchByName) {
  folder.write("test.csv", "y,extra,colour,a,still\nw,0,green,7,9\n");
  const Splits splits =
      table("a,still,colour,y\n1,4,red,u\n5,4,blue,v\n", "label: y", "test: test.csv, normalize: standardize");
  EXPECT_THAT(featuresOf(splits.train), near({-1, 0, 0, 1, 1, 0, 1, 0}));
  EXPECT_THAT(featuresOf(splits.test), near({2, 5, 0, 0}));
  EXPECT_THAT(labelsOf(splits.test), ElementsAre(0, 0, 1));
  EXPECT_THAT(warnings, HasSubstr(R"(test.csv:2:3: column "colour": "green" is not among the training categories)"));
  EXPECT_THAT(warnings, HasSubstr("no training example has the class \"w\""));

  EXPECT_THAT(featuresOf(reopen(splits, folder.write("new.csv", "Colour;still;A\nRED;4;4,0\n"), false)),
              near({0.5, 0, 0, 1}));
  EXPECT_THAT(errorOf([&] { reopen(splits, folder.write("new.csv", "a,still\n1,2\n"), false); }),
              HasSubstr("the column \"colour\" is missing"));
  EXPECT_THAT(errorOf([&] { reopen(splits, folder.write("new.csv", "a,still,colour,y\n1,2,red,z\n")); }),
              HasSubstr(R"(new.csv:2:4: column "y": "z" is not one of the 3 classes)"));
}

TEST_F(Tables, AStreamedHeldOutTableAddsItsClassesInOrder) {
  folder.write("validation.csv", "a,y\n1,x\n2,u\n3,w\n");
  folder.write("test.csv", "a,y\n1,z\n2,w\n");
  const Splits splits =
      table("a,y\n1,u\n2,v\n", "label: y, stream: true", "validation: validation.csv, test: test.csv");
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("u", "v", "x", "w", "z"));
  EXPECT_THAT(labelsOf(splits.validation), ElementsAre(0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0));
  EXPECT_THAT(labelsOf(splits.test), ElementsAre(0, 0, 0, 0, 1, 0, 0, 0, 1, 0));
}

TEST_F(Tables, AnAmbiguousNumberTakesTheTrainingFilesMark) {
  std::string late = "a\tb\ty\n";  // It shows its mark only below the rows that are sampled.
  for (int i = 0; i < 1000; ++i) late += "1\t2\tu\n";
  late += "3\t4,5\tv\n";
  folder.write("test.tsv", "a\tb\ty\n8.500\t3\tu\n");
  for (const auto& [content, keys] : std::vector<std::pair<std::string, std::string>>{
           {"a\tb\ty\n1.026\t2\tu\n3\t4\tv\n", "label: y, decimal: ','"},
           {"a\tb\ty\n1.026\t2,5\tu\n3\t4\tv\n", "label: y"},
           {late, "label: y"},
           {late, "label: y, stream: true"},
       }) {
    SCOPED_TRACE(keys);
    const Splits splits = table(content, keys, "test: test.tsv");
    const auto read = [&](const char* rows) { return featuresOf(reopen(splits, folder.write("new", rows), false)); };
    EXPECT_THAT(featuresOf(splits.test), ElementsAre(8500, 3));
    EXPECT_THAT(read("a\tb\n8.500\t3\n"), ElementsAre(8500, 3));
    EXPECT_THAT(read("a\tb\n8.500\t3,0\n"), ElementsAre(8500, 3));
    EXPECT_THAT(read("a,b\n8.500,3.5\n"), ElementsAre(8.5, 3.5));
    EXPECT_THAT(warnings, testing::Not(HasSubstr("ambiguous")));
    for (const char* doubtful : {"a\tb\tversion\n8.500\t3\t1.2\n", "a,b\n8.500,3\n"}) {
      EXPECT_THAT(read(doubtful), ElementsAre(8500, 3));
      EXPECT_THAT(std::exchange(warnings, ""), HasSubstr(R"(new:2:1: column "a": "8.500" is ambiguous, and is read)"));
    }
  }
  const Splits points = table("a;y\n1.5;u\n2;v\n", "label: y", "test: {path: test.tsv, decimal: ','}");
  EXPECT_THAT(featuresOf(points.test), ElementsAre(8500));
  EXPECT_THAT(featuresOf(reopen(points, folder.write("new", "a;y\n8,500;u\n"))), ElementsAre(8500));
}

TEST_F(Tables, LaterFilesAreTriedWithTheStatedDelimiter) {
  const Splits colons = table("a:b:y\n1:2:u\n3:4:v\n", "label: y, delimiter: ':'");
  for (const char* rows : {"a:b:y\n1:2:u\n3:4:v\n", "1:2\n3:4\n", "a,b,at\n1,2,9:30\n3,4,9:45\n"}) {
    EXPECT_THAT(featuresOf(reopen(colons, folder.write("new", rows), false)), ElementsAre(1, 2, 3, 4)) << rows;
  }
  options.model.outputs = {{.form = LabelForm::Values}};
  for (const char* oneColumn : {"y\n1,5\n2,5\n", "1,5\n2,5\n"}) {
    const Splits splits = table(oneColumn, "label: 0, window: 1, delimiter: ';'");
    EXPECT_THAT(featuresOf(reopen(splits, folder / "t.csv", false)), ElementsAre(1.5, 2.5)) << oneColumn;
  }
}

TEST_F(Tables, ASparseFirstRowIsATitleOnlyIfItCannotBeData) {
  for (const char* keys : {"label: -1, missing: zero", "label: -1, missing: zero, header: false"}) {
    const Splits splits = table("Oslo,,,yes\nRome,1,2,no\nOslo,3,4,yes\n", keys);
    EXPECT_THAT(featuresOf(splits.train), ElementsAre(1, 0, 0, 0, 0, 1, 1, 2, 1, 0, 3, 4));
    EXPECT_THAT(featuresOf(reopen(splits, folder.write("new", "# towns\nOslo,,\n,NA,\nRome,1,2\n"), false)),
                ElementsAre(1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2));
  }
  EXPECT_THAT(warnings, testing::Not(HasSubstr("title")));
  EXPECT_THAT(featuresOf(table("Sales,,\n1,2,u\n3,4,v\n", "label: 2").train), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(warnings, HasSubstr("t.csv:1: the line is taken for a title"));
}

TEST_F(Tables, AnEmptyRowAmongOthersIsAnsweredOrRefused) {
  const std::string content = "a,b,y\n1,2,u\n,,\n3,6,v\n";
  const std::filesystem::path file = folder.write("new.csv", "a,b\n5,6\n,\n\n7,8\n,\n,\n");
  const Part filled = reopen(table(content, "label: y, missing: mean"), file, false);
  EXPECT_THAT(featuresOf(filled), ElementsAre(5, 6, 2, 4, 7, 8));
  EXPECT_EQ(all(filled).metadata[1].line, 3);
  const Splits single = table(content, "label: y, features: a, missing: mean");
  EXPECT_THAT(featuresOf(reopen(single, folder.write("one.csv", "a\n5\n\"\"\n\n7\n\n"), false)),
              ElementsAre(5, 2, 2, 7));
  EXPECT_THAT(warnings, HasSubstr("filled in (2 values in all)"));
  EXPECT_THAT(errorOf([&] { reopen(table(content), file, false); }), HasSubstr("new.csv:3: the row is empty"));
  EXPECT_THAT(featuresOf(reopen(table(content), folder.write("end.csv", "a,b\n5,6\n,\n"), false)), ElementsAre(5, 6));
}

TEST_F(Tables, ALabelIsAFeatureOnlyInAWindowOrAnAutoencoder) {
  const std::string content = "a,y\n1,2.5\n3,4.5\n";
  for (const char* keys : {"label: y, features: [a, y]", "label: y, inputs: {left: [a], right: [-1]}"}) {
    EXPECT_THAT(errorOf([&] { table(content, keys); }), HasSubstr(R"(t.csv: column "y" is a label)"));
  }
  EXPECT_THAT(featuresOf(table(content, "label: y, features: [a, y], window: 1").train), ElementsAre(1, 2.5));

  EXPECT_THAT(errorOf([&] { table(content, "label: [a, y]"); }), HasSubstr("For an autoencoder"));
  const Splits both = table(content, "label: [y, a], features: [a, y]");
  EXPECT_THAT(featuresOf(both.train), ElementsAre(1, 2.5, 3, 4.5));
  EXPECT_THAT(labelsOf(both.train), ElementsAre(2.5, 1, 4.5, 3));
  EXPECT_THAT(featuresOf(reopen(both, folder.write("new.csv", "7,8\n"), false)), ElementsAre(7, 8));
}

TEST_F(Tables, DoubtfulCellsGetAWarning) {
  const Splits splits = table("town,y\nNew York,yes\nNew\u00a0York,Yes.\nTotal,no\n");
  EXPECT_THAT(featuresOf(splits.train), ElementsAre(1, 0, 1, 0, 0, 1));
  EXPECT_THAT(warnings, HasSubstr(R"(column "y": "yes" is taken for a spelling of "Yes.")"));
  EXPECT_THAT(warnings, HasSubstr("t.csv:4: the last row is read as an example"));
}

TEST_F(Tables, ASplitIsStratifiedAndLeftOutOfTheStatistics) {
  std::string content = "row,id,y\n";
  for (int i = 0; i < 41; ++i) content += str(i, ",n", i, i == 40 ? ",rare\n" : i < 30 ? ",u\n" : ",v\n");
  const Splits splits = table(content, "label: y", "test: 0.2, validation: 0.1, normalize: standardize");
  EXPECT_THAT(warnings, HasSubstr(R"(column "id": left out)"));
  EXPECT_THAT(warnings, HasSubstr(R"(column "row": it counts the rows)"));
  Values perClass(3);
  const Values labels = labelsOf(splits.test);
  for (size_t i = 0; i < labels.size(); ++i) perClass[i % 3] += labels[i];
  EXPECT_THAT(perClass, ElementsAre(0, 6, 2));
  EXPECT_EQ(splits.validation.examples, 4);
  Values moments(2);
  for (const double x : featuresOf(splits.train)) moments = {moments[0] + x / 29, moments[1] + x * x / 29};
  EXPECT_THAT(moments, near({0, 1}));
}

TEST_F(Tables, LabelsTakeTheFormOfTheLoss) {
  struct Case {
    std::string rows;
    std::string keys;
    ModelHints::Output hint;
    Names names;
    Values labels;
  };
  for (const Case& c : std::vector<Case>{
           {"1,10,0\n2,9.0,0", "label: y", {.form = LabelForm::OneHot}, {"9", "10"}, {0, 1, 1, 0}},
           {"1,2,0\n2,0,0", "label: y", {.form = LabelForm::OneHot, .size = 3}, {"0", "1", "2"}, {0, 0, 1, 1, 0, 0}},
           {"1,1,0\n2,0,0", "label: y, classes: [cat, dog]", {.form = LabelForm::ClassNumber}, {"cat", "dog"}, {1, 0}},
           {"1,yes,0\n2,no,0", "label: y", {.form = LabelForm::Binary}, {"no", "yes"}, {1, 0}},
           {"1,1,1\n2,0,1", "label: [y, z]", {.form = LabelForm::Binary}, {"y", "z"}, {1, 1, 0, 1}},
           {"1,b/a,0\n2,,0\n3,b,0",
            "label: y, label_separator: /",
            {.form = LabelForm::Binary},
            {"a", "b"},
            {1, 1, 0, 0, 0, 1}},
           {"1,3,0\n2,8,0", "label: y", {.form = LabelForm::Values}, {"y"}, {3, 8}},
       }) {
    SCOPED_TRACE(c.rows);
    options.model.outputs = {c.hint};
    const Splits splits = table("a,y,z\n" + c.rows, c.keys);
    EXPECT_EQ(splits.preprocessing.outputs()[0].names, c.names);
    EXPECT_EQ(labelsOf(splits.train), c.labels);
    EXPECT_EQ(labelsOf(reopen(splits, folder / "t.csv")), c.labels);
  }
}

TEST_F(Tables, LabelsThatDoNotSuitTheLossAreRefused) {
  const auto refused = [&](const std::string& rows, const std::string& keys, const ModelHints::Output& hint) {
    options.model.outputs = {hint};
    return errorOf([&] { table("a,y,z\n" + rows, keys); });
  };
  EXPECT_THAT(refused("1,0.5,0\n2,1,0", "label: y", {.form = LabelForm::OneHot}),
              HasSubstr("the label 0.5 is an amount"));
  EXPECT_THAT(refused("1,3,7\n2,1,0", "label: [y, z]", {.form = LabelForm::OneHot}), HasSubstr("run from 0 to 7"));
  EXPECT_THAT(refused("1,1,1\n2,1,0", "label: [y, z]", {.form = LabelForm::OneHot}), HasSubstr("several classes"));
  EXPECT_THAT(refused("1,2.5,0\n2,1,0", "label: y", {.form = LabelForm::Binary}), HasSubstr("takes 0 to 1"));
  EXPECT_THAT(refused("1,u,0\n2,v,0", "label: y", {.form = LabelForm::OneHot, .size = 5}),
              HasSubstr("has n_out: 5. Set it to 2"));
  EXPECT_THAT(refused("1,3,0\n2,5,0", "label: y", {.form = LabelForm::ClassNumber, .size = 5}),
              HasSubstr("\"5\" is not one from 0 to 4"));
}

TEST_F(Tables, SeveralInputsAndOutputsComeInTheModelsOrder) {
  options.model = {{{"right"}, {"left"}}, {{"amount", LabelForm::Values}, {"kind", LabelForm::OneHot}}};
  const Splits splits =
      table("a,b,k,y\n1,10,u,100\n3,30,v,300\n", "inputs: {left: [a], right: [b]}, outputs: {kind: k, amount: y}",
            "normalize: [none, min_max]");
  const MultiDataSet set = all(splits.train);
  EXPECT_THAT(set.features.at(0).toVector(), ElementsAre(10, 30));
  EXPECT_THAT(set.features.at(1).toVector(), ElementsAre(0, 1));
  EXPECT_THAT(set.labels.at(0).toVector(), ElementsAre(0, 1));
  EXPECT_THAT(splits.preprocessing.revertLabels(set.labels[0]).toVector(), near({100, 300}));
  EXPECT_THAT(set.labels.at(1).toVector(), ElementsAre(1, 0, 0, 1));
}

TEST_F(Tables, SequencesArePaddedAndMasked) {
  folder.write("runs/down/1.csv", "x\n3\n2\n1\n");
  folder.write("runs/up/1.csv", "x\n4\n5\n");
  for (const Splits& splits : {open("train: runs"), table("id,x,y\nb,3,down\na,4,up\nb,2,down\nb,1,down\na,5,up\n",
                                                          "label: y, sequence: id")}) {
    const MultiDataSet set = all(splits.train);
    EXPECT_THAT(splits.preprocessing.inputs()[0].shape, ElementsAre(1, -1));
    EXPECT_THAT(set.features[0].toVector(), ElementsAre(3, 2, 1, 4, 5, 0));
    EXPECT_THAT(set.featuresMask(0).toVector(), ElementsAre(1, 1, 1, 1, 1, 0));
    EXPECT_THAT(set.labels[0].toVector(), ElementsAre(1, 0, 0, 1));
  }
  const MultiDataSet steps = all(table("id,x,y\na,1,u\na,2,\na,3,v\nb,4,v\n", "label: y, sequence: id").train);
  EXPECT_THAT(steps.labelsMask(0).toVector(), ElementsAre(1, 0, 1, 1, 0, 0));
  EXPECT_EQ(steps.labels[0].at({0, 1, 2}), 1);
  EXPECT_EQ(MultiDataSet::merge({steps, steps.getRange(1, 2)}).metadata[2].sequence, "b");
}

TEST_F(Tables, WindowsForecastAndHoldOutTheEnd) {
  options.model.outputs = {{.form = LabelForm::Values}};
  const Splits splits = table("y\n1\n2\n3\n4\n5\n6\n7\n8\n", "label: y, window: {length: 2, horizon: 2}", "test: 0.2");
  EXPECT_THAT(featuresOf(splits.train), ElementsAre(1, 2, 2, 3, 3, 4));
  EXPECT_THAT(labelsOf(splits.train), ElementsAre(3, 4, 4, 5, 5, 6));
  EXPECT_THAT(labelsOf(splits.test), ElementsAre(7, 8));
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("y+1", "y+2"));
  EXPECT_THAT(featuresOf(reopen(splits, folder.write("new.csv", "y\n7\n8\n9\n"), false)), ElementsAre(7, 8, 8, 9));
  EXPECT_THAT(featuresOf(table("y\n1\n2\nNA\n4\n5\n", "label: y, window: 1, missing: drop").train), ElementsAre(1, 4));
}

TEST_F(Tables, TheUnitsOfAForecastAreStepsNotClasses) {
  const auto forecast = [&](const ModelHints::Output& hint) {
    options.model.outputs = {hint};
    return table("y\n1\n2\n3\n4\n", "label: y, window: {length: 1, horizon: 2}");
  };
  for (const LabelForm form : {LabelForm::Values, LabelForm::RawValues, LabelForm::Any}) {
    EXPECT_THAT(labelsOf(forecast({.form = form, .size = 2}).train), ElementsAre(2, 3, 3, 4));
  }
  EXPECT_THAT(errorOf([&] { forecast({.form = LabelForm::OneHot}); }), HasSubstr("only amounts have a horizon"));
  EXPECT_THAT(errorOf([&] { forecast({.form = LabelForm::Values, .sequence = true}); }), HasSubstr("global_pool,"));
}

TEST_F(Tables, EachSeriesHasItsOwnGaps) {
  options.model.outputs = {{.form = LabelForm::Values}};
  const std::string keys = "label: y, sequence: id, window: 1, missing: drop";
  for (const char* rows :
       {"a,1\na,2\na,\na,4\na,5\nb,11\nb,12\nb,13\nb,14\n", "a,1\nb,11\na,2\nb,12\na,\nb,13\na,4\nb,14\na,5\n"}) {
    EXPECT_THAT(featuresOf(table(str("id,y\n", rows), keys).train), ElementsAre(1, 4, 11, 12, 13));
  }
}

TEST_F(Tables, ASeriesTooShortForAWindowIsNamed) {
  options.model.outputs = {{.form = LabelForm::Values}};
  const Splits splits = table("id,y\na,1\na,2\na,3\nb,4\nc,5\nc,6\n", "label: y, sequence: id, window: 2");
  EXPECT_THAT(warnings, HasSubstr("left out (2 of 3 series in all)"));
  EXPECT_THAT(featuresOf(reopen(splits, folder / "t.csv", false)), ElementsAre(1, 2, 2, 3, 5, 6));
  EXPECT_THAT(warnings, HasSubstr(R"(t.csv:5:1: column "id": no window of 2 consecutive rows fits)"));
}

TEST_F(Tables, AModelFromElsewhereReadsColumnsByPosition) {
  const Preprocessing model({{.shape = {2}}}, {{.task = Task::Classification, .size = 3}});
  const Part part = model.open(folder.write("t.csv", "p,q,class\n1,2,2\n"), {});
  EXPECT_THAT(featuresOf(part), ElementsAre(1, 2));
  EXPECT_THAT(labelsOf(part), ElementsAre(0, 0, 1));
  EXPECT_THAT(featuresOf(model.open(folder.write("t.csv", "3,4\n"), {.labels = false})), ElementsAre(3, 4));
}

}  // namespace
}  // namespace dl4cpp::data::test
