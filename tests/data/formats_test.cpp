#include "data/files.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/nd/ops.h"
#include "table/formats/converted.h"

// pandas and Pillow wrote the fixtures.
namespace dl4cpp::data::test {
namespace {

const std::filesystem::path kFormats = kFixtures / "formats";

class Formats : public Files {
 protected:
  static std::string configFor(const std::string& name, const std::string& keys = "") {
    return str("train: {path: ", kFormats / name, ", label: sold, dates: [day], numeric: [size], missing: mean", keys,
               '}');
  }
};

TEST_F(Formats, EachGivesWhatTheSameTableGivesAsCsv) {
  const Splits csv = open(configFor("sales.csv"));
  for (const char* name : {"sales.parquet", "sales.jsonl", "sales.xlsx"}) {
    const Splits other = open(configFor(name));
    EXPECT_EQ(featuresOf(other.train), featuresOf(csv.train)) << name;
    EXPECT_EQ(labelsOf(other.train), labelsOf(csv.train)) << name;
    EXPECT_EQ(featuresOf(reopen(csv, kFormats / name, false)), featuresOf(csv.train)) << name;
  }
}

TEST_F(Formats, ABadCellIsNamedByItsRow) {
  const std::string cause = ":2: column \"size\": \"lots\" is not a finite number";
  EXPECT_THAT(refusal(configFor("faulty.parquet")), HasSubstr("faulty.parquet:4" + cause));
  EXPECT_THAT(refusal(configFor("sales.xlsx", ", sheet: Faulty")), HasSubstr("sales.xlsx:6" + cause));
  EXPECT_THAT(refusal(configFor("sales.xlsx", ", sheet: Other")), HasSubstr("only Sales, Faulty"));
  folder.write("t.jsonl", "{\"y\": 1, \"size\": 2}\n\n{\"y\": 0, \"size\": \"lots\"}\n");
  EXPECT_THAT(refusal("train: {path: t.jsonl, label: y, numeric: [size]}"), HasSubstr("t.jsonl:3" + cause));
  folder.write("t.jsonl", "{\"y\": 1, \"size\": 2}\n{\"y\": 0, \"size\n");
  EXPECT_THAT(refusal("train: {path: t.jsonl, label: y}"), HasSubstr("t.jsonl:2"));
}

TEST_F(Formats, AWorkbooksCellsAreWhatASpreadsheetShows) {
  EXPECT_EQ(readFile(convertTable(kFormats / "kinds.xlsx", {})->csv.path()),
            ",,,,,,,\n,day,clock,code,flag,sum,text,money\n,2024-02-29,09:30:00,01067,TRUE,0.3,a b & c,2.5\n");
  EXPECT_THAT(refusal(configFor("kinds.xlsx", ", sheet: Sheet1")), HasSubstr("kinds.xlsx:1:1: this formula"));
}

TEST_F(Formats, AugmentationDoesNotBlowUpAConstantChannel) {
  for (const int value : {0, 200}) {
    folder.write(str("pets/", value, "/a.png"), encodePng(tensor({1.0 * value, 100, 255}, {3, 1, 1})));
  }
  // Red has a deviation of 100, and jitter moves no channel by more than 255.
  EXPECT_THAT(featuresOf(open("{train: pets, normalize: standardize, augment: {color_jitter: 0.5}}").train),
              testing::Each(testing::DoubleNear(0, 2.55)));
}

TEST_F(Formats, AFileThatIsCutShortIsRefused) {
  for (const char* name : {"sales.parquet", "sales.xlsx", "colour.bmp", "colour.tiff", "colour.webp"}) {
    const std::string bytes = readFile(kFormats / name);
    const auto file = folder.write(name, bytes.substr(0, bytes.size() * 2 / 3));
    const auto read = [&] {
      isImageFile(file) ? static_cast<void>(loadImage(file))
                        : static_cast<void>(open(str("train: {path: ", name, ", label: 0}")));
    };
    EXPECT_THAT(errorOf(read), HasSubstr(name));
  }
}

TEST_F(Formats, JsonLinesMayNestAndLeaveKeysOut) {
  folder.write("t.jsonl", R"({"box": {"w": 1}, "tags": ["a", "b"]})"
                          "\n"
                          R"({"tags": ["b"], "box": {"h": 4, "w": 3}})");
  const Splits splits =
      open("train: {path: t.jsonl, label: tags, task: multi_label, features: [box.w, box.h], missing: zero}");
  EXPECT_EQ(featuresOf(splits.train), (Values{1, 0, 3, 4}));
  EXPECT_EQ(labelsOf(splits.train), (Values{1, 1, 0, 1}));
}

TEST_F(Formats, SeveralFilesAreOneSource) {
  folder.write("part-2.csv", "a,y\n1,0.5\n");
  folder.write("part-10.csv", "y,a\n1.5,2\n");
  folder.write("last.jsonl", R"({"a": 3, "y": 2.5})");
  for (const char* stream : {"false", "true"}) {
    const MultiDataSet rows =
        all(open(str("train: {path: [part-*.csv, last.jsonl], label: y, stream: ", stream, '}')).train);
    EXPECT_EQ(rows.features[0].toVector(), (Values{1, 2, 3}));
    EXPECT_EQ(toString(rows.metadata[1]), str(folder / "part-10.csv", ":2"));
  }
}

TEST(ImageFormats, EachGivesThePixelsOfThePng) {
  for (const char* name : {"colour.bmp", "colour.tiff", "colour.webp", "grey.bmp", "grey.tiff", "palette.bmp",
                           "palette.tiff", "alpha.tiff", "alpha.webp", "deep.tiff"}) {
    EXPECT_TRUE(loadImage(kFormats / name).equals(loadImage((kFormats / name).replace_extension(".png")))) << name;
  }
}

class Masks : public Files {
 protected:
  /// The mask is the image, with black and white for classes.
  void SetUp() override {
    for (int i = 0; i < 4; ++i) {
      const nd::Tensor image = nd::zeros({1, 12, 12});
      image.slice(1, i, 6 + i).slice(2, 0, 5).assign(255);
      folder.write(str("images/", i, ".png"), encodePng(image));
      folder.write(str("masks/", i, "_mask.png"), encodePng(image));
    }
  }
};

TEST_F(Masks, MoveWithTheirImagesAndStayClasses) {
  const MultiDataSet batch =
      all(open("{train: {path: images, masks: masks}, augment: {flip: true, rotation: 40, resized_crop: 0.5}}").train);
  const nd::Tensor white = batch.labels[0].slice(1, 1);
  EXPECT_EQ(nd::sum(white * (1 - white)).item(), 0);
  EXPECT_LT(nd::normMax(white * 255 - batch.features[0]).item(), 192);
  EXPECT_FALSE(batch.labels[0].equals(all(open("train: {path: images, masks: masks}").train).labels[0]));
}

TEST_F(Masks, MixupBlendsLabelsAsItDoesPixels) {
  const MultiDataSet batch = all(open("{train: {path: images, masks: masks}, augment: {mixup: 1}}").train);
  const nd::Tensor white = batch.labels[0].slice(1, 1);
  EXPECT_GT(nd::sum(white * (1 - white)).item(), 0);
  EXPECT_LT(nd::normMax(white * 255 - batch.features[0]).item(), 1e-3);
}

TEST_F(Masks, ErasingAndJitterChangeOnlyTheImagesAndRepeat) {
  const MultiDataSet plain = all(open("train: {path: images, masks: masks}").train);
  for (const char* augment : {"erasing: 1", "color_jitter: 0.5"}) {
    const std::string config = str("{train: {path: images, masks: masks}, augment: {", augment, "}}");
    const MultiDataSet batch = all(open(config).train);
    EXPECT_FALSE(batch.features[0].equals(plain.features[0]));
    EXPECT_TRUE(batch.labels[0].equals(plain.labels[0]));
    EXPECT_TRUE(same(batch, all(open(config).train)));
  }
}

TEST_F(Masks, AnAnswerHasTheSizeAndTheColoursOfTheTrainingMasks) {
  const Splits splits = open("train: {path: images, masks: masks, height: 24, width: 36}");
  const MultiDataSet batch = all(splits.train);
  const Prediction answer = splits.preprocessing.answers(batch, batch.labels)[2];
  const auto file =
      folder.write("answer.png", encodeMask(answer.mask, splits.preprocessing.signature(), answer.origin.file));
  EXPECT_TRUE(loadImage(file).equals(loadImage(folder / "masks/2_mask.png")));
  std::filesystem::remove(folder / "masks/1_mask.png");
  EXPECT_THAT(refusal("train: {path: images, masks: masks}"), HasSubstr("1.png: the image has no mask"));
}

}  // namespace
}  // namespace dl4cpp::data::test
