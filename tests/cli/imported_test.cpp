#include <cmath>

#include "cli/program.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/interop/keras.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nd/ops.h"
#include "interop/dl4j/fixture.h"

// fixtures/make_imported.py has the formula of each Keras model here.
namespace dl4cpp::test {
namespace {

using std::filesystem::path;
using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using Names = std::vector<std::string>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

class Imported : public testing::Test {
 protected:
  path model(const std::string& name) const {
    return folder.write(name + ".keras", ZipReader("tests/cli/fixtures/imported.zip").read(name + ".keras"));
  }

  path table(std::string_view rows) const { return folder.write("t.csv", rows); }

  /// Writes a folder for each class, with an image of one shade in it.
  path images(const std::string& root, const std::vector<std::pair<std::string, int>>& shades) const {
    for (const auto& [name, shade] : shades) {
      folder.write(str(root, '/', name, "/0.png"), data::encodePng(nd::full({1, 2, 2}, shade)));
    }
    return folder / root;
  }

  path config(const std::string& from, const std::string& data) const {
    return folder.write("c.yaml", str("model: {from: ", from, "}\ndata: {", data,
                                      "}\ntrain: {epochs: 1, updater: {type: sgd, learning_rate: 1e-9}}"));
  }

  /// Returns one column of what `predict` writes.
  static Names predicted(const Arguments& arguments, const std::string& column = "prediction") {
    const Names lines = split(succeed(Arguments{"predict"} + arguments).out);
    const Names header = split(lines.at(0), ',');
    const size_t index = std::ranges::find(header, column) - header.begin();
    Names cells;
    for (size_t i = 1; i < lines.size(); ++i) cells.push_back(split(lines[i], ',').at(index));
    return cells;
  }

  static double firstOf(const Arguments& arguments, const std::string& column) {
    return std::stod(predicted(arguments, column).at(0));
  }

  double accuracy(const Arguments& arguments, const char* command = "evaluate") {
    last = folder / str("out", ++outputs_);
    notes = succeed(Arguments{command} + arguments + Arguments{"--out", last}).err;
    return readJson(last / "evaluation.json").at("accuracy").asDouble();
  }

  /// Both `evaluate` and `train` must get every example of the config's test set right.
  void expectObeyed(const std::string& name, const std::string& data, const std::string& keys = "") {
    const path file = config(model(name).string() + keys, data);
    EXPECT_EQ(accuracy({model(name), file}), 1) << data;
    EXPECT_EQ(accuracy({file}, "train"), 1) << data;
  }

  std::string refusedTraining(const std::string& name, const std::string& data) const {
    return refusal({"train", config(model(name), data), "--out", folder / "refused"});
  }

  Scratch folder;
  path last;
  std::string notes;

 private:
  int outputs_ = 0;
};

TEST_F(Imported, LogitsAndMarginsBecomeProbabilities) {
  const path rows = table("0.2,1\n-0.3,0\n3,1\n");
  for (const char* name : {"logit", "hinge"}) {
    EXPECT_THAT(predicted({model(name), rows}), ElementsAre("1", "0", "1"));
    EXPECT_NEAR(firstOf({model(name), rows}, "probability_1"), sigmoid(0.2), 1e-6);
    EXPECT_EQ(accuracy({model(name), rows}), 1);
  }
  EXPECT_EQ(accuracy({model("hinge"), table("0.2,1\n-0.3,-1\n3,1\n")}), 1);
  expectObeyed("hinge", "train: {path: t.csv, label: 1}, test: t.csv");
  for (const char* name : {"logits", "focal"}) {
    EXPECT_NEAR(firstOf({model(name), table("1.5\n")}, "probability_2"),
                std::exp(1.5) / (std::exp(-1.5) + 1 + std::exp(1.5)), 1e-6);
  }
  EXPECT_EQ(interop::importKeras(model("logit")).preprocessing().value().signature().outputs.at(0).logits, true);
}

TEST_F(Imported, ColumnsGoToInputsByName) {
  EXPECT_THAT(predicted({model("named"), table("id,weight,age\n1,70,30\n")}), ElementsAre("30070"));
  EXPECT_THAT(predicted({model("named"), table("Age,Weight\n30,70\n")}), ElementsAre("30070"));
  EXPECT_THAT(refusal({"predict", model("named"), table("70,30\n")}), HasSubstr("`columns`"));
  table("weight,age,y\n70,30,30070\n80,20,20080\n");
  succeed({"train", config(model("named"), "train: {path: t.csv, label: y}"), "--out", folder / "run"});
  EXPECT_NEAR(firstOf({folder / "run", folder / "t.csv"}, "prediction"), 30'070, 0.01);
}

TEST_F(Imported, AnExtraColumnIsNeverGuessedAt) {
  const path larger = model("larger");
  for (const char* rows : {"a,b\n1,0\n0,1\n", ",a,b\n0,1,0\n1,0,1\n", "wins,a,b\n1,1,0\n0,0,1\n", "2.5,0,1\n0,3,0\n"}) {
    EXPECT_THAT(predicted({larger, table(rows)}), ElementsAre("1", "0")) << rows;
  }
  for (const char* rows : {"id,a,b\n101,5,0\n102,0,1\n", "y,a,b\n1,5,0\n0,0,7\n", "1,1,0\n0,0,1\n0,0,1\n"}) {
    EXPECT_THAT(refusal({"predict", larger, table(rows)}), AllOf(HasSubstr("`columns`"), HasSubstr("--features")));
  }
  EXPECT_THAT(refusal({"predict", model("sum"), table("1.5,2,3,4\n")}), HasSubstr("`columns`"));
  EXPECT_THAT(refusal({"evaluate", larger, table("a,b\n1,0\n")}), HasSubstr("--label"));

  const path rows = table("y,b,a\n1,0,5\n0,7,0\n");
  EXPECT_EQ(accuracy({larger, rows, "--label", "y"}), 0);
  EXPECT_EQ(accuracy({larger, rows, "--features", "a,b"}), 1);
  succeed({"convert", larger, folder / "m.h5", "--features", "a,b", "--label", "y", "--classes", "no,yes"});
  EXPECT_THAT(predicted({folder / "m.h5", rows}), ElementsAre("yes", "no"));
  EXPECT_EQ(accuracy({config(folder / "m.h5", "train: t.csv, test: t.csv")}, "train"), 1);
  expectObeyed("larger", "train: {path: t.csv, label: y, features: [a, b]}, test: t.csv");
}

TEST_F(Imported, KeptOutputsAndCategoriesGetNoGuessedOrder) {
  const path rows = table("x,y\n2.5,high\n-2,low\n");
  EXPECT_THAT(refusal({"evaluate", model("logit"), rows}), HasSubstr("--classes"));
  EXPECT_THAT(refusedTraining("logit", "train: {path: t.csv, label: y}"), HasSubstr("`classes`"));
  expectObeyed("logit", "train: {path: t.csv, label: y, classes: [low, high]}, test: t.csv");
  EXPECT_THAT(predicted({model("logit"), folder / "c.yaml"}), ElementsAre("high", "low"));
  succeed({"train", config(model("logit").string() + ", new_outputs: true", "train: {path: t.csv, label: y}"), "--out",
           folder / "new"});
  EXPECT_THAT(succeed({"summary", folder / "new"}).out, AllOf(HasSubstr("high, low"), HasSubstr("logits        true")));

  table("side,y\nright,1\nleft,0\nright,1\n");
  const char* data = "train: {path: t.csv, label: y}, test: t.csv";
  EXPECT_THAT(refusedTraining("larger", data), HasSubstr("categories"));
  expectObeyed("larger", data, ", signature: {inputs: {columns: [{name: side, categories: [right, left]}]}}");
}

TEST_F(Imported, FoldersAreSortedAsText) {
  std::vector<std::pair<std::string, int>> numbered;
  std::vector<std::pair<std::string, int>> named;
  for (const char* name : {"0", "1", "10", "11", "2", "3", "4", "5", "6", "7", "8", "9"}) {
    named.emplace_back(str("class", name), 20 * numbered.size());
    numbered.emplace_back(name, 20 * numbered.size());
  }
  EXPECT_EQ(accuracy({model("shades"), images("numbered", numbered)}), 1);
  EXPECT_EQ(accuracy({model("shades"), images("named", named)}), 1);
  EXPECT_THAT(notes, HasSubstr("class1, class10"));
  EXPECT_EQ(accuracy({model("shades"), images("some", {numbered[2], numbered[4]})}), 1);
  EXPECT_THAT(refusal({"evaluate", model("shades"), images("few", {named[2], named[4]})}), HasSubstr("--classes"));
  expectObeyed("shades", "train: named, test: named");

  images("light", {{"bright", 200}, {"dim", 50}});
  EXPECT_EQ(accuracy({model("softmax_bce"), folder / "light"}), 0);
  expectObeyed("softmax_bce", "train: {path: light, classes: [dim, bright]}, test: light");
}

TEST_F(Imported, PixelScalingIsKnownOrStated) {
  const path light = images("light", {{"0", 51}, {"1", 204}});
  for (const char* name : {"unscaled", "doubling", "standardizing"}) {
    EXPECT_THAT(refusal({"predict", model(name), light}), AllOf(HasSubstr("`scaling`"), HasSubstr("--normalize")));
  }
  EXPECT_THAT(refusal({"predict", model("unscaled"), table("51,51,51,51\n")}), HasSubstr("`scaling`"));
  EXPECT_THAT(refusedTraining("unscaled", "train: light"), HasSubstr("`normalize`"));
  const double dark = sigmoid(20 * (0.2 - 0.5));
  EXPECT_NEAR(firstOf({model("standardizing_bytes"), light}, "probability_1"), dark, 1e-6);
  succeed({"convert", model("unscaled"), folder / "m.h5", "--normalize", "image"});
  EXPECT_NEAR(firstOf({folder / "m.h5", light}, "probability_1"), dark, 1e-6);

  expectObeyed("unscaled", "train: light, test: light, normalize: image");
  EXPECT_EQ(accuracy({config(model("unscaled"), "train: light, test: light, normalize: none")}, "train"), 0.5);
  // The model's own scaling is the only one.
  expectObeyed("softmax_bce", "train: light, test: light, normalize: image");
  EXPECT_THAT(refusal({"predict", model("softmax_bce"), light, "--normalize", "image"}), HasSubstr("itself"));
}

TEST_F(Imported, ArraysAreTakenAsTheyAreUnlessTheyAreRawPixels) {
  nd::writeNpy(folder / "ready.npy", nd::full({1, 2, 2, 1}, 0.2));
  nd::writeNpy(folder / "raw.npy", nd::full({1, 2, 2, 1}, 51, nd::DataType::UInt8));
  const double dark = sigmoid(20 * (0.2 - 0.5));
  EXPECT_NEAR(firstOf({model("unscaled"), folder / "ready.npy"}, "probability_1"), dark, 1e-6);
  EXPECT_THAT(refusal({"predict", model("unscaled"), folder / "raw.npy"}), HasSubstr("`scaling`"));
  EXPECT_NEAR(firstOf({model("unscaled"), folder / "raw.npy", "--normalize", "image"}, "probability_1"), dark, 1e-6);
}

TEST_F(Imported, KerasResizesWithoutAntialiasing) {
  // Of 8 by 8 pixels, Keras reads only those in rows and columns 1, 2, 5 and 6, so it never sees the white border.
  const nd::Tensor image = nd::full({1, 8, 8}, 255);
  image.slice(1, 1, 7).slice(2, 1, 7).assign(51);
  const path file = folder.write("set/0/framed.png", data::encodePng(image));
  const double dark = sigmoid(20 * (0.2 - 0.5));
  EXPECT_NEAR(firstOf({model("softmax_bce"), file}, "probability_1"), dark, 1e-6);
  images("set", {{"1", 204}});
  expectObeyed("softmax_bce", "train: set, test: set");
  EXPECT_NEAR(firstOf({last, file}, "probability_1"), dark, 1e-6);
}

TEST_F(Imported, Dl4jTakesBlueFirst) {
  const Dl4jFixture fixture("normalizer_image");
  const nd::Tensor bgr = nd::arange(10, 250, 20).reshape({3, 2, 2});
  const path file = folder.write("a.png", data::encodePng(nd::reverse(bgr, {0})));
  nd::writeNpy(folder / "bgr.npy", bgr.expandDims(0));
  const auto probability = [&](const Arguments& data) {
    return firstOf(Arguments{fixture.model()} + data, "prediction_0");
  };
  const double expected = probability({folder / "bgr.npy"});
  EXPECT_NEAR(probability({file}), expected, 1e-6);
  const path rgb = folder.write("rgb.yaml", "inputs: {image: {order: rgb}}");
  EXPECT_THAT(probability({file, "--signature", rgb}), testing::Not(DoubleNear(expected, 1e-3)));
}

}  // namespace
}  // namespace dl4cpp::test
