#include <set>

#include "data/files.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/nd/npy.h"

namespace dl4cpp::data::test {
namespace {

using namespace std::string_literals;

using Arrays = Files;
using ImageFiles = Files;
using Texts = Files;

std::string bigEndian(std::initializer_list<uint32_t> numbers) {
  std::string bytes;
  for (const uint32_t number : numbers) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift);
  }
  return bytes;
}

TEST_F(Arrays, IdxImagesGetAChannelAndFindTheirLabels) {
  writeGzip("train-images-idx3-ubyte.gz", bigEndian({0x0803, 2, 1, 2}) + "\x00\x33\x66\xff"s);
  folder.write("train-labels-idx1-ubyte.gz", bigEndian({0x0c01, 2, 300, 7}));
  const Splits splits = open("{train: {features: train-images-idx3-ubyte.gz}, normalize: image}");
  EXPECT_THAT(splits.preprocessing.inputs()[0].shape, ElementsAre(1, 1, 2));
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("7", "300"));
  EXPECT_THAT(featuresOf(splits.train), near({0, 0.2, 0.4, 1}));
  EXPECT_THAT(labelsOf(reopen(splits, folder / "train-images-idx3-ubyte.gz")), ElementsAre(0, 1, 1, 0));
}

TEST_F(Arrays, ArchivesFromNumPyAndH5pyReadAlike) {
  const std::string hdf5 =
      str("path: ", kFixtures / "arrays.h5", ", features: /train/x, labels: train/y, classes: [ant, bee, élan]");
  for (const std::string& source : {str("path: ", kFixtures / "arrays.npz"), hdf5, hdf5 + ", stream: true"}) {
    const Splits splits = open(str("train: {", source, "}"));
    EXPECT_EQ(featuresOf(splits.train), nd::arange(0, 12, 0.5).toVector());
    EXPECT_THAT(labelsOf(splits.train), ElementsAre(0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1));
    EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("ant", "bee", "élan"));
  }
  const Splits flags =
      open(str("train: {path: ", kFixtures / "arrays.h5", ", features: train/x, labels: train/flags}"));
  EXPECT_EQ(flags.preprocessing.outputs()[0].task, Task::MultiLabel);
  EXPECT_THAT(labelsOf(reopen(flags, kFixtures / "arrays.h5")), ElementsAre(1, 1, 0, 0, 1, 0, 1, 0, 0, 0, 1, 1));
}

TEST_F(Arrays, MasksHidePaddingAndChannelsMayComeLast) {
  nd::writeNpy(folder / "x.npy", tensor({1, 2, 3, 4, NAN, NAN}, {1, 3, 2}));
  nd::writeNpy(folder / "y.npy", tensor({1, 0, -1}, {1, 3}));
  nd::writeNpy(folder / "m.npy", tensor({1, 1, 0}, {1, 3}));
  options.model = {{{.shape = {2, 3}}}, {{.form = LabelForm::ClassNumber, .sequence = true}}};
  const MultiDataSet set =
      all(open("train: {features: x.npy, features_mask: m.npy, labels_mask: m.npy, channels_last: true}").train);
  EXPECT_THAT(set.features[0].toVector(), ElementsAre(1, 3, 0, 2, 4, 0));
  EXPECT_TRUE(set.labels[0].equalsWithEps(tensor({1, 0, 0}, {1, 1, 3})));
  EXPECT_THAT(set.labelsMask(0).toVector(), ElementsAre(1, 1, 0));

  EXPECT_THAT(refusal("train: {features: x.npy}"), HasSubstr("x.npy: example 0 holds nan"));
  nd::writeNpy(folder / "x.npy", nd::zeros({1, 3, 2}));
  EXPECT_THAT(refusal("train: {features: x.npy}"), HasSubstr("set channels_last: true"));
}

TEST_F(Arrays, SizesThatTheFileCannotHoldAreRefused) {
  folder.write("y", bigEndian({0x0801, 2}) + "\0\1"s);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {bigEndian({0x0803, 0xffffffff, 0xffffffff, 0xffffffff}), "too short for the shape"},
      {bigEndian({0x0802, 2, 2}), "ends before its last example"},
      {bigEndian({0x0802, 3, 1}) + "abc", "y: it has 2 examples, but"},
      {bigEndian({0x0802, 2, 0}), "holds no examples"},
      {bigEndian({0x0802, 2}), "ends within its header"},
      {"a,b\n", "not an IDX file"},
  };
  for (const auto& [bytes, message] : cases) {
    folder.write("x", bytes);
    EXPECT_THAT(refusal("train: {format: idx, features: x, labels: y}"), HasSubstr(message));
  }
  const auto ofHdf5 = [&](const char* key) {
    return refusal(str("train: {path: ", kFixtures / "arrays.h5", ", labels: train/y, features: ", key, "}"));
  };
  EXPECT_THAT(ofHdf5("unwritten"), HasSubstr("the file holds only 0 bytes"));
  EXPECT_THAT(ofHdf5("note"), HasSubstr("expected an array of numbers"));
  EXPECT_THAT(ofHdf5("train/xx"), HasSubstr("Did you mean \"train/x\"?"));
}

TEST_F(ImageFiles, DecodeAndResizeAsPillowDoes) {
  const std::map<std::string, ImageOptions> changes = {{"grey", {.channels = 1}},
                                                       {"shrunk", {5, 7}},
                                                       {"enlarged", {17, 31}},
                                                       {"cropped", {6, 6, 0, Resize::Crop}},
                                                       {"padded", {10, 10, 0, Resize::Pad}}};
  const auto expected = nd::readNpz(kFixtures / "pillow.npz");
  ASSERT_EQ(expected.size(), 22);
  for (const auto& [name, pixels] : expected) {
    const nd::Tensor image = changes.contains(name) ? loadImage(kFixtures / "images/rgb.png", changes.at(name))
                                                    : loadImage(kFixtures / "images" / name, {.channels = 3});
    EXPECT_TRUE(image.equalsWithEps(pixels, 1)) << name;  // Pillow rounds between its two passes.
  }
  const nd::Tensor half = loadImage(kFixtures / "images/rgba.png", {.dtype = nd::DataType::Float16});
  EXPECT_EQ(half.dtype(), nd::DataType::Float16);
  EXPECT_TRUE(loadImage(folder.write("again.png", encodePng(half))).equalsWithEps(half, 0));
}

TEST_F(ImageFiles, DamagedAndAbsurdFilesAreRefused) {
  const std::string png = readFile(kFixtures / "images/rgb.png");
  const std::string jpeg = readFile(kFixtures / "images/turned1.jpg");
  const auto pngOfSide = [&](uint32_t side) {
    const std::string header = "IHDR" + bigEndian({side, side}) + png.substr(24, 5);
    const auto sum = static_cast<uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(header.data()), header.size()));
    return png.substr(0, 12) + header + bigEndian({sum}) + png.substr(33);
  };
  const auto jpegOfSide = [&](uint32_t side) {
    return std::string(jpeg).replace(jpeg.find("\xff\xc0") + 5, 4, bigEndian({side << 16 | side}));
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {png.substr(0, png.size() / 2), "the PNG image is damaged"},
      {jpeg.substr(0, jpeg.size() - 40), "the JPEG image is damaged"},
      {pngOfSide(60'000), "the image of 60000x60000 has more than"},
      {jpegOfSide(60'000), "the image of 60000x60000 has more than"},
      {pngOfSide(11'000), "the PNG image is damaged: it is too short"},
      {jpegOfSide(11'000), "the JPEG image is damaged: Premature end of input"},
      {"GIF89a", "this is not a JPEG, PNG, BMP, TIFF or WebP image"},
  };
  for (const auto& fault : cases) {
    EXPECT_THAT(errorOf([&] { loadImage(folder.write("bad.png", fault.first)); }),
                HasSubstr("bad.png: " + fault.second));
  }
}

TEST_F(ImageFiles, FoldersNameTheClasses) {
  folder.write("pets/class10/deeper/b.PNG", encodePng(nd::full({3, 4, 4}, 51)));
  folder.write("pets/class9/a.png", encodePng(nd::full({1, 1, 2}, 255)));
  folder.write("pets/class9/._a.png", "a resource fork");
  folder.write("pets/class9/notes.doc", "notes");
  options.model.inputs = {{.shape = {1, 1, 2}}};
  const Splits splits = open("{train: pets, normalize: image}");
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("class9", "class10"));
  EXPECT_THAT(featuresOf(splits.train), near({1, 1, 0.2, 0.2}));
  EXPECT_THAT(warnings, HasSubstr("notes.doc: left out"));
  EXPECT_THAT(labelsOf(reopen(splits, folder / "pets/class9")), ElementsAre(1, 0));
  EXPECT_THAT(featuresOf(reopen(splits, folder / "pets/class10/deeper/b.PNG", false)), near({0.2, 0.2}));
}

TEST_F(ImageFiles, OneOddImageDoesNotDecideTheSize) {
  folder.write("set/a/0.png", encodePng(nd::full({1, 4, 200}, 9)));
  folder.write("set/a/1.png", encodePng(nd::full({3, 21, 30}, 9)));
  folder.write("set/b/2.png", encodePng(nd::full({1, 20, 32}, 9)));
  EXPECT_THAT(open("{train: set}").preprocessing.inputs()[0].shape, ElementsAre(3, 20, 32));
}

TEST_F(ImageFiles, AugmentationDrawsEveryFlipAndShiftForTrainingOnly) {
  nd::writeNpy(folder / "x.npy", tensor({1, 2, 3, 4}, {1, 1, 2, 2}).broadcastTo({400, 1, 2, 2}));
  nd::writeNpy(folder / "y.npy", nd::linspace(0, 1, 400));
  const auto seen = [&](const Part& part) {
    const Values values = featuresOf(part);
    std::set<Values> images;
    for (auto image = values.begin(); image != values.end(); image += 4) images.emplace(image, image + 4);
    return images;
  };
  const Splits flipped = open("{train: {features: x.npy}, test: 0.1, augment: {flip: true, flip_vertical: true}}");
  EXPECT_EQ(seen(flipped.train), (std::set<Values>{{1, 2, 3, 4}, {2, 1, 4, 3}, {3, 4, 1, 2}, {4, 3, 2, 1}}));
  EXPECT_EQ(seen(flipped.test), (std::set<Values>{{1, 2, 3, 4}}));
  const std::set<Values> shifts = {{0, 0, 0, 1}, {0, 0, 1, 2}, {0, 0, 2, 0}, {0, 1, 0, 3}, {1, 2, 3, 4},
                                   {2, 0, 4, 0}, {0, 3, 0, 0}, {3, 4, 0, 0}, {4, 0, 0, 0}};
  EXPECT_EQ(seen(open("{train: {features: x.npy}, augment: {crop: 1}}").train), shifts);
}

TEST_F(Texts, EachCharacterIsLabelledWithTheNext) {
  folder.write("t.txt", "abé\r\nba");
  const Splits numbered = open("train: {format: text, path: t.txt, length: 3, stride: 2, one_hot: false}");
  EXPECT_THAT(numbered.preprocessing.inputs()[0].vocabulary, ElementsAre("\n", "a", "b", "é"));
  EXPECT_THAT(featuresOf(numbered.train), ElementsAre(1, 2, 3, 3, 0, 2));

  const Splits splits = open("train: {format: text, path: t.txt, length: 5}");
  const MultiDataSet set = all(reopen(splits, folder.write("new.txt", "ab?")));
  EXPECT_EQ(set.features[0].at({0, 1, 0}), 1);
  EXPECT_EQ(set.labels[0].at({0, 2, 0}), 1);
  EXPECT_THAT(set.featuresMask(0).toVector(), ElementsAre(1, 1, 0, 0, 0));
  EXPECT_THAT(set.labelsMask(0).toVector(), ElementsAre(1, 0, 0, 0, 0));
  EXPECT_THAT(warnings, HasSubstr("\"?\" is not in the training text"));

  const Part relabelled = splits.preprocessing.withoutOutputs().open(folder / "new.txt");
  EXPECT_EQ(relabelled.batches->next().labels[0].toVector(), set.labels[0].toVector());
  EXPECT_THAT(errorOf([&] { Preprocessing().open(TextSource(folder / "new.txt")); }), HasSubstr("does not take text"));
}

}  // namespace
}  // namespace dl4cpp::data::test
