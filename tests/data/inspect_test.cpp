#include "dl4cpp/data/inspect.h"

#include "data/files.h"
#include "dl4cpp/data/image.h"

namespace dl4cpp::data::test {
namespace {

using Inspection = Files;
using Encodings = Files;

TEST_F(Inspection, ATableShowsItsDialectAndItsColumns) {
  std::string content = "Sales\n\nrow;id;day;price;kind\n";
  for (int i = 0; i < 1200; ++i) {
    content += str(i, ";n", i, ";2024-03-0", 1 + i % 7, ';',
                   i == 1100   ? "NA"
                   : i == 1101 ? ""
                               : str(i % 4, ",5"),
                   ';', i % 2 == 0 ? "none" : "some", '\n');
  }
  const std::filesystem::path file = folder.write("t.csv", content);
  const Findings findings = inspect(file);
  EXPECT_EQ(findings.format, "csv");
  const TableFindings& table = findings.table.value();
  EXPECT_EQ(toNode(table.dialect), parseYaml("{delimiter: ';', decimal: ',', header: true, skip_rows: 2}"));
  EXPECT_EQ(table.rows, 1200);
  const auto each = [&](auto member) {
    std::vector<std::remove_cvref_t<decltype(table.columns[0].*member)>> values;
    for (const ColumnFindings& column : table.columns) values.push_back(column.*member);
    return values;
  };
  using enum ColumnKind;
  EXPECT_THAT(each(&ColumnFindings::name), ElementsAre("row", "id", "day", "price", "kind"));
  EXPECT_THAT(each(&ColumnFindings::kind), ElementsAre(Number, Category, Category, Number, Category));
  EXPECT_THAT(each(&ColumnFindings::doubt),
              ElementsAre(Doubt::RowCounter, Doubt::Identifier, Doubt::Dates, Doubt::None, Doubt::None));
  EXPECT_THAT(each(&ColumnFindings::distinct), ElementsAre(1200, 1200, 7, 4, 2));
  EXPECT_THAT(each(&ColumnFindings::wholeNumbers), ElementsAre(true, false, false, false, false));
  EXPECT_THAT(each(&ColumnFindings::missing), ElementsAre(0, 0, 0, 2, 0));
  EXPECT_THAT(table.columns[3].missingMarkers, ElementsAre("", "NA"));

  // Training warns of the same, and reads the same when it is told the dialect.
  const Splits splits = open("train: {path: t.csv, label: kind, missing: mean}");
  EXPECT_THAT(warnings, testing::StartsWith(join(findings.warnings, "\n") + '\n'));
  auto told = std::make_shared<CsvSource>(file, Names{"kind"});
  told->missing = Missing::Mean;
  static_cast<CsvDialect&>(*told) = table.dialect;
  EXPECT_TRUE(same(all(data::open({.train = told}).train), all(splits.train)));

  told->ignore = {"row", "id"};
  told->categorical = {"day"};
  EXPECT_THAT(inspect(*told).warnings, testing::IsEmpty());
}

TEST_F(Inspection, AFolderOfImagesShowsItsClassesAndSize) {
  folder.write("pets/dog/a.JFIF", readFile(kFixtures / "images/grey.jpg"));
  for (const char* name : {"pets/cat/b.png", "pets/cat/c.png"}) folder.write(name, encodePng(nd::zeros({3, 2, 5})));
  folder.write("pets/cat/notes.doc", "notes");
  const Findings findings = inspect(folder / "pets");
  EXPECT_THAT(findings.images.value().shape, ElementsAre(3, 2, 5));
  EXPECT_THAT(findings.images->classes, ElementsAre("cat", "dog"));
  EXPECT_EQ(findings.images->count, 3);
  EXPECT_THAT(findings.warnings, ElementsAre(HasSubstr("notes.doc: left out")));
  EXPECT_FALSE(isImageFile("pets/._a.png"));
  EXPECT_EQ(inspect(kFixtures / "arrays.npz").format, "npz");
}

// The bytes are those of Python's codecs. In Shift-JIS, the second byte of ポ is `|` and that of 表 is `\`.
const std::string kShiftJis = "a|y\n1|\x83\x7c\n2|\x95\x5c\n";
const std::string kWindows1251 = "a,y\n1,\xe4\xe0\n2,\xed\xe5\xf2\n";

TEST_F(Encodings, AStatedOneDecides) {
  using namespace std::string_literals;
  const std::vector<std::tuple<std::string, std::string, Names>> cases = {
      {"shift_jis", kShiftJis, {"ポ", "表"}},
      {"windows-1251", kWindows1251, {"да", "нет"}},
      {"latin1", "a,y\n1,caf\xe9\n2,\x80\n", {"café", "€"}},
      {"utf8", "a,y\n1,é\n2,€\n", {"é", "€"}},
      {"utf16le",
       "a\0,\0y\0\n\0"
       "1\0,\0\xe9\0\n\0"
       "2\0,\0\xac\x20"s,
       {"é", "€"}},
      {"utf16be",
       "\0a\0,\0y\0\n\0"
       "1\0,\0\xe9\0\n\0"
       "2\0,\x20\xac"s,
       {"é", "€"}}};
  for (const auto& [encoding, bytes, classes] : cases) {
    folder.write("t.csv", bytes);
    const Splits splits = open(str("train: {path: t.csv, label: y, encoding: ", encoding, "}"));
    EXPECT_EQ(splits.preprocessing.outputs()[0].names, classes) << encoding;
  }
  EXPECT_THAT(refusal("train: {path: t.csv, label: y, encoding: klingon}"), HasSubstr("unknown encoding"));
}

TEST_F(Encodings, InvalidBytesNameTheLineAndTheKey) {
  std::string content = "a,y\r\n";
  for (int i = 0; i < 30'000; ++i) content += "1,é\r\n";
  for (const auto& [bytes, line] : {std::pair(kShiftJis, 2), {kWindows1251, 2}, {content + "2,\xe9\r\n", 30'002}}) {
    folder.write("t.csv", bytes);
    for (const char* config : {"train: {path: t.csv, label: y}", "train: {format: text, path: t.csv}"}) {
      const Place place = placeOf([&] { open(config); });
      EXPECT_EQ(std::tuple(place.file, place.line, place.name), std::tuple(folder / "t.csv", line, "encoding"));
    }
  }
}

TEST_F(Encodings, TheTrainingOneAppliesOnlyToFilesThatAreNotUtf8) {
  folder.write("t.csv", kWindows1251);
  const std::filesystem::path utf8 = folder.write("utf8.csv", "a,y\n1,да\n2,нет\n");
  const Splits splits =
      open("{train: {path: t.csv, label: y, encoding: windows-1251}, validation: t.csv, test: utf8.csv}");
  for (const Values& labels : {labelsOf(splits.validation), labelsOf(splits.test), labelsOf(reopen(splits, utf8))}) {
    EXPECT_THAT(labels, ElementsAre(1, 0, 0, 1));
  }
  const std::filesystem::path koi8 = folder.write("koi8.csv", "a,y\n1,\xc4\xc1\n");
  EXPECT_THAT(labelsOf(splits.preprocessing.open(koi8, {.warn = options.warn, .encoding = "koi8-r"})),
              ElementsAre(1, 0));
  EXPECT_EQ(warnings, "");

  EXPECT_THAT(labelsOf(reopen(splits, folder / "t.csv")), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(warnings, HasSubstr("t.csv: the file is not UTF-8, so it is read as windows-1251"));
  EXPECT_THAT(readLines(folder / "t.csv", {3}, "windows-1251"), ElementsAre("2,нет"));
}

TEST_F(Encodings, EveryUnicodeSpaceIsOne) {
  folder.write("t.csv", "a\u2003b,y\n\u20021\u2007200\u3000,\u200bu\n3\u2009000,v\u2028\n");
  const Splits splits = open("train: {path: t.csv, label: y, features: a_b}");
  EXPECT_THAT(featuresOf(splits.train), ElementsAre(1200, 3000));
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("u", "v"));
}

}  // namespace
}  // namespace dl4cpp::data::test
