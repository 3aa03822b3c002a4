#include "data/files.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/data/inspect.h"
#include "dl4cpp/nd/npy.h"

namespace dl4cpp::data::test {
namespace {

using namespace std::string_literals;

std::string bigEndian(uint32_t number, int bytes = 4) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

/// Returns a PNG file of one row of 16-bit grey samples.
std::string deepPng(const std::vector<uint32_t>& samples) {
  const auto chunk = [](const std::string& content) {
    const auto sum = crc32(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
    return bigEndian(content.size() - 4) + content + bigEndian(sum);
  };
  std::string row(1, '\0');
  for (const uint32_t sample : samples) row += bigEndian(sample, 2);
  uLongf size = compressBound(row.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(row.data()), row.size());
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR" + bigEndian(samples.size()) + bigEndian(1) + "\x10\0\0\0\0"s) +
         chunk("IDAT" + packed.substr(0, size)) + chunk("IEND");
}

class ImageFolders : public Files {
 protected:
  void add(const Names& files) {
    for (const std::string& file : files) folder.write(file, encodePng(nd::full({1, 2, 2}, ++shade_)));
  }

  Names classesOf(const std::string& yaml) { return open(yaml).preprocessing.outputs()[0].names; }

 private:
  int shade_ = 0;
};

TEST(ImageLoaders, GiveThePixelsOfKerasAndOpenCv) {
  const auto expected = nd::readNpz(kFixtures / "loaders.npz");
  ASSERT_EQ(expected.size(), 36);
  for (const auto& [key, pixels] : expected) {
    const size_t space = key.find(' ');
    const auto signature = fromNode<Signature>(
        parseYaml(str("inputs: {layout: channels_first, scaling: none, image: {", key.substr(space), "}}")));
    const Part read = Preprocessing(signature).open(kFixtures / "images" / key.substr(0, space), {.labels = false});
    // OpenCV interpolates in fixed point.
    const double tolerance = signature.inputs[0].image.loader == ImageLoader::OpenCv ? 1 : 1e-3;
    EXPECT_THAT(featuresOf(read), testing::Pointwise(testing::DoubleNear(tolerance), pixels.toVector())) << key;
  }
}

TEST_F(ImageFolders, SixteenBitsAreKeptAndSpanTheBitsInUse) {
  folder.write("counts/a/0.png", deepPng({0, 1, 100}));
  folder.write("counts/b/0.png", deepPng({4095, 2, 3}));
  const Splits splits = open("{train: counts, normalize: image}");
  const Values expected{0, 1 / 4095.0, 100 / 4095.0, 1, 2 / 4095.0, 3 / 4095.0};
  EXPECT_THAT(featuresOf(splits.train), near(expected));
  EXPECT_THAT(featuresOf(reopen(splits, folder / "counts")), near(expected));
  const Image inMemory{.pixels = tensor({4095, 2, 3}, {1, 3}).castTo(nd::DataType::UInt16)};
  EXPECT_THAT(featuresOf(splits.preprocessing.open(inMemory, {.labels = false})), near({1, 2 / 4095.0, 3 / 4095.0}));

  // A model that was saved without a white level has learnt from 8 bits.
  Signature old = splits.preprocessing.signature();
  old.inputs[0].image.whiteLevel.reset();
  EXPECT_THAT(featuresOf(Preprocessing(old).open(folder / "counts")), near({0, 0, 0, 16 / 255.0, 0, 0}));
}

TEST_F(ImageFolders, LoadImageFollowsTheDefaultDtype) {
  const auto file = folder.write("deep.png", deepPng({1, 514, 65'535}));
  EXPECT_EQ(loadImage(file).dtype(), nd::DataType::Float32);
  EXPECT_THAT(loadImage(file, {.dtype = nd::DataType::UInt8}).toVector(), ElementsAre(0, 2, 255));
  EXPECT_THAT(loadImage(file, {.whiteLevel = 255}).toVector(), ElementsAre(1, 514, 65'535));
  const nd::DataTypeScope scope(nd::DataType::Float64, nd::DataType::Float64);
  EXPECT_EQ(loadImage(file).dtype(), nd::DataType::Float64);
  EXPECT_THAT(loadImage(file).toVector(), near({1 / 257.0, 2, 255}));
}

TEST_F(ImageFolders, AlphaIsKeptWhereThePictureIsInIt) {
  for (const auto& [ink, channels] : {std::pair(255.0, 4), {240.0, 4}, {0.0, 1}}) {
    folder.write("set/a/0.png", encodePng(tensor({ink, ink, 255, 0}, {2, 1, 2})));
    folder.write("set/b/0.png", encodePng(tensor({ink, ink, 0, 255}, {2, 1, 2})));
    const Splits splits = open("train: set");
    EXPECT_THAT(splits.preprocessing.inputs()[0].shape, ElementsAre(channels, 1, 2));
    EXPECT_EQ(inspect(folder / "set").images.value().shape[0], channels);
    EXPECT_EQ(featuresOf(splits.train).back(), channels == 4 ? 255 : 0);
  }
}

TEST_F(ImageFolders, FilesThatEndEarlyAreReadAndTheScanLimitIsNamed) {
  const std::string png = readFile(kFixtures / "images/rgb.png");
  EXPECT_TRUE(loadImage(folder.write("no_end.png", png.substr(0, png.size() - 12)))
                  .equals(loadImage(kFixtures / "images/rgb.png")));

  // The first block of 8 by 8 pixels lies before the cut.
  const std::string grey = readFile(kFixtures / "images/grey.jpg");
  const auto block = [](const std::filesystem::path& file) { return loadImage(file).slice(1, 0, 8).slice(2, 0, 8); };
  EXPECT_TRUE(block(folder.write("early.jpg", grey.substr(0, grey.size() - 20) + "\xff\xd9"))
                  .equals(block(kFixtures / "images/grey.jpg")));

  std::string scans = readFile(kFixtures / "images/progressive.jpg");
  const size_t first = scans.find("\xff\xda");
  scans.insert(first, join(Names(501, scans.substr(first, scans.find("\xff\xc4", first) - first)), ""));
  EXPECT_THAT(errorOf([&] { loadImage(folder.write("scans.jpg", scans)); }), HasSubstr("more than 500 scans"));
}

TEST_F(ImageFolders, TheSizeComesFromHeadersAlone) {
  const std::string turned = readFile(kFixtures / "images/turned6.jpg");
  folder.write("set/a/0.jpg", turned.substr(0, turned.size() - 40));
  EXPECT_THAT(inspect(folder / "set").images.value().shape, ElementsAre(3, 20, 12));
}

TEST_F(ImageFolders, AFolderThatOnlyWrapsTheClassesIsLookedInto) {
  add({"zip/pets/pets/cat/0.png", "zip/pets/pets/dog/old/0.png", "zip/__MACOSX/pets/0.png", "zip/preview.png"});
  const Splits splits = open("train: zip");
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("cat", "dog"));
  EXPECT_THAT(labelsOf(reopen(splits, folder / "zip")), ElementsAre(1, 0, 0, 1));
  add({"later/dog/cat/0.png"});
  EXPECT_THAT(labelsOf(reopen(splits, folder / "later")), ElementsAre(0, 1));
}

TEST_F(ImageFolders, PartsOfADataSetAreNotClasses) {
  for (const auto& [train, validation, test] :
       {std::array{"train", "val", "test"}, {"TrainingSet", "Validation", "test_set"}, {"seg_train", "dev", "test1"}}) {
    const std::string root = str("by_", test, '/');
    for (const char* part : {train, validation, test}) add({root + part + "/a/0.png", root + part + "/b/0.png"});
    EXPECT_THAT(refusal("train: " + root), HasSubstr("parts of a data set"));
    const ImageFindings found = inspect(folder / root).images.value();
    EXPECT_THAT(found.classes, ElementsAre("a", "b"));
    EXPECT_EQ(found.train.filename(), train);
    EXPECT_EQ(found.validation.filename(), validation);
    EXPECT_EQ(found.test.filename(), test);
  }
  add({"contest/train/a/0.png", "contest/train/b/0.png", "contest/test/unknown/0.png"});
  EXPECT_TRUE(inspect(folder / "contest").images.value().test.empty());
  EXPECT_THAT(classesOf("train: {path: contest, classes: [test, train]}"), ElementsAre("test", "train"));
  add({"flat/train/0.png", "flat/test/0.png", "vehicles/train/steam/0.png", "vehicles/bus/0.png",
       "vehicles/car/0.png"});
  EXPECT_THAT(refusal("train: flat"), HasSubstr("parts of a data set"));
  EXPECT_THAT(classesOf("train: vehicles"), ElementsAre("bus", "car", "train"));
}

TEST_F(ImageFolders, AClassIsTheSameHoweverItsFolderIsSpelled) {
  add({"latin/caf\xe9/0.png", "latin/tea/0.png", "mac/cafe\xcc\x81/0.png", "mac/café/0.png", "mac/tea/0.png"});
  const Splits splits = open("train: latin");
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("café", "tea"));
  EXPECT_THAT(labelsOf(reopen(splits, folder / "latin")), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(labelsOf(reopen(splits, folder / "mac")), ElementsAre(1, 0, 1, 0, 0, 1));
  EXPECT_THAT(classesOf("train: mac"), ElementsAre("café", "tea"));
}

}  // namespace
}  // namespace dl4cpp::data::test
