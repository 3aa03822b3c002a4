#include <cmath>
#include <thread>

#include "data/files.h"
#include "dl4cpp/data/image.h"

namespace dl4cpp::data::test {
namespace {

class InMemory : public Files {
 protected:
  Preprocessing fit(std::string_view table, const std::string& keys) {
    folder.write("t.csv", table);
    return open(str("{train: {path: t.csv, ", keys, "}, normalize: standardize}")).preprocessing;
  }

  /// Expects the same tensors from both, with labels and without.
  static void expectAlike(const Preprocessing& model, const Examples& memory, const std::filesystem::path& file) {
    const auto equal = [](const nd::Tensor& x, const nd::Tensor& y) {
      return x.defined() ? x.equals(y) : !y.defined();
    };
    for (const bool labels : {true, false}) {
      const MultiDataSet own = all(model.open(memory, {.labels = labels}));
      const MultiDataSet expected = all(model.open(file, {.labels = labels}));
      for (const auto part :
           {&MultiDataSet::features, &MultiDataSet::labels, &MultiDataSet::featuresMasks, &MultiDataSet::labelsMasks}) {
        EXPECT_TRUE(std::ranges::equal(own.*part, expected.*part, equal));
      }
    }
  }
};

TEST_F(InMemory, RowsGiveWhatAFileGives) {
  const Preprocessing model = fit("island,zip,body_mass,y\nDream,1000000,3800.5,u\nBiscoe,7,,v\nDream,7,4000,\n",
                                  "label: y, categorical: zip, missing: median");
  const Rows rows{{{"island", "Dream"}, {"zip", 1e6}, {"body_mass", 3750}, {"y", "v"}},
                  {{"y", "u"}, {"other", 1}, {"Body Mass", " 4,100.25 "}, {"zip", 7}, {"island", "biscoe"}},
                  {{"island", std::nullopt}, {"zip", "7.0"}, {"body_mass", NAN}, {"y", "u"}},
                  {{"island", "NA"}, {"zip", 8}, {"body_mass", std::optional(0.1)}, {"y", ""}}};
  expectAlike(
      model, rows,
      folder.write("new.csv", "island,zip,body_mass,y\nDream,1000000,3750,v\nbiscoe,7,4100.25,u\n,7,,u\nNA,8,0.1,\n"));
  EXPECT_EQ(toString(all(model.open(rows)).metadata[2]), "<rows>:3");
}

TEST_F(InMemory, RowsMakeSequencesAndWindows) {
  const std::string table = "id,x,y\na,1,1.5\nb,2,2.5\na,3,3.5\nb,5,4.5\na,4,0.5\n";
  const Rows rows{{{"id", "a"}, {"x", 1}, {"y", 1.5}},
                  {{"id", "b"}, {"x", 2}, {"y", 2.5}},
                  {{"id", "a"}, {"x", 3}, {"y", 3.5}},
                  {{"id", "b"}, {"x", 5}, {"y", 4.5}},
                  {{"id", "a"}, {"x", 4}, {"y", 0.5}}};
  for (const char* keys : {"label: y, sequence: id", "label: y, sequence: id, window: 1"}) {
    const Preprocessing model = fit(table, keys);
    expectAlike(model, rows, folder / "t.csv");
    const Metadata origins = all(model.open(rows)).metadata;
    EXPECT_EQ(origins[origins.size() - 1].sequence, "b");
  }

  folder.write("runs/down/1.csv", "x\n3\n2\n");
  folder.write("runs/up/1.csv", "x\n4\n5\n");
  expectAlike(open("train: runs").preprocessing, Rows{{{"x", 4}, {"label", "up"}}, {{"x", 5}, {"label", "up"}}},
              folder / "runs/up/1.csv");
}

TEST_F(InMemory, AModelWithoutColumnNamesTakesCellsInOrder) {
  const Preprocessing model({{.shape = {2}}}, {{.task = Task::Classification, .size = 3}});
  expectAlike(model, Rows{{{"p", 1}, {"q", 2}, {"class", 2}}}, folder.write("t.csv", "1,2,2\n"));
  EXPECT_THAT(featuresOf(model.open(Rows{{{"1", 5}, {"0", 6}}}, {.labels = false})), ElementsAre(6, 5));
  EXPECT_EQ(placeOf([&] { model.open(Rows{{{"p", 1}, {"q", 2}}, {{"p", 1}}}, {.labels = false}); }).line, 2);
}

TEST_F(InMemory, ErrorsNameTheRowAndTheColumn) {
  const Preprocessing model = fit("mass,y\n1,u\n2,v\n", "label: y");
  const std::vector<std::tuple<Row, std::string, std::string>> cases = {
      {{{"mass", "heavy"}, {"y", "u"}}, "mass", R"(<rows>:2: column "mass": "heavy" is not a finite number)"},
      {{{"mass", INFINITY}, {"y", "u"}}, "mass", "is not a finite number"},
      {{{"mass", std::nullopt}, {"y", "u"}}, "mass", "the value is missing"},
      {{{"weight", 1}, {"y", "u"}}, "mass", "no cell named \"mass\""},
      {{{"mass", 1}, {"y", "w"}}, "y", "is not one of the 2 classes"}};
  for (const auto& [row, column, message] : cases) {
    const Rows rows{{{"mass", 1}, {"y", "u"}}, row};
    EXPECT_THAT(errorOf([&] { model.open(rows); }), HasSubstr(message));
    const Place place = placeOf([&] { model.open(rows); });
    EXPECT_EQ(std::tuple(place.file.string(), place.line, place.name), std::tuple("<rows>", 2, column));
  }
  EXPECT_THAT(errorOf([&] { model.open(Rows()); }), HasSubstr("there are no rows"));
}

TEST_F(InMemory, PixelsAndEncodedImagesGiveWhatFilesGive) {
  const std::filesystem::path png = folder.write("pets/cat/a.png", readFile(kFixtures / "images/rgba.png"));
  const std::filesystem::path jpeg = folder.write("pets/dog/b.jpg", readFile(kFixtures / "images/turned6.jpg"));
  const Preprocessing model = open("{train: {path: pets, height: 7, width: 9}, normalize: image}").preprocessing;
  const Image dog{.encoded = readFile(jpeg), .label = "dog"};
  for (const Image& cat :
       {Image{.encoded = readFile(png), .label = "cat"}, Image{.pixels = loadImage(png), .label = "cat"},
        Image{loadImage(png).moveAxis(0, 2).castTo(nd::DataType::Float32), Layout::ChannelsLast, "", "cat"}}) {
    expectAlike(model, Images{cat, dog}, folder / "pets");
  }

  const auto refused = [&](const Image& image) { return errorOf([&] { model.open(Images{dog, image}); }); };
  EXPECT_THAT(refused({.encoded = "GIF89a", .label = "cat"}), HasSubstr("<images>:2: this is not a JPEG, PNG"));
  EXPECT_THAT(refused({.pixels = nd::full({2, 2}, 0.5), .label = "cat"}), HasSubstr("<images>:2: a pixel holds 0.5"));
  EXPECT_THAT(refused({.pixels = nd::zeros({8, 8, 3}), .label = "cat"}), HasSubstr("`layout` says where"));
  EXPECT_THAT(refused({.label = "cat"}), HasSubstr("either `pixels` or `encoded`"));
  EXPECT_THAT(refused({.encoded = dog.encoded}), HasSubstr("<images>:2: the image has no label"));
}

TEST_F(InMemory, TextGivesWhatAFileGives) {
  folder.write("t.txt", "abé\nba");
  const Preprocessing model = open("train: {format: text, path: t.txt, length: 3}").preprocessing;
  expectAlike(model, Text{"béa\r\n?a"}, folder.write("new.txt", "béa\r\n?a"));
  EXPECT_THAT(errorOf([&] { model.open(Text{"a\n\xff"}); }), HasSubstr("<text>:2: this line is not valid"));
}

TEST_F(InMemory, ThreadsShareOnePreprocessing) {
  const Preprocessing model({{.shape = {1}}}, {{.size = 1}}, Normalizer({Scaling{{1}, {2}}}, {Scaling{{0}, {0.5}}}));
  std::vector<Values> found(4);
  {
    std::vector<std::jthread> threads;
    for (Values& own : found) {
      threads.emplace_back([&] {
        for (int i = 0; i < 50; ++i) {
          const MultiDataSet batch = model.open(Rows{{{"x", i}}}, {.labels = false}).batches->next();
          own.push_back(model.answers(batch, batch.features)[0].amount);
        }
      });
    }
  }
  for (const Values& own : found) EXPECT_EQ(own, nd::arange(-4, 196, 4).toVector());
}

}  // namespace
}  // namespace dl4cpp::data::test
