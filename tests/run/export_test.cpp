#include <gmock/gmock.h>

#include "dl4cpp/data/image.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/run/run.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/unpacked.h"

namespace dl4cpp::run {
namespace {

using nd::test::areClose;
using Texts = std::vector<std::string>;

class Export : public testing::Test {
 protected:
  /// Trains on a table with gaps, skewed amounts and two columns of categories, and opens the exported file.
  std::pair<Model, Model> exported(const std::string& model, const std::string& source,
                                   const std::string& training = "") {
    std::string csv = "mass,views,island,sex,day,kind,price\n";
    for (int i = 0; i < 90; ++i) {
      csv += str(i % 7 == 0 ? "" : str(3000 + i * 13 % 50), ',', 1 << i % 11, ',',
                 Texts{"Dream", "Biscoe", "Torgersen"}[i % 3], ',', i % 4 == 0 ? "f" : "m", ",2024-01-", 10 + i % 19,
                 ',', i % 3 == 0 ? "rare" : "usual", ',', 1 + i % 11 * i, '\n');
    }
    const Model trained =
        train(Config::parse(str("model: ", model,
                                "\ndata: {normalize: robust, validation: {split: 0.3}, train: {format: csv, path: ",
                                scratch.write("table.csv", csv), ", missing: median, missing_indicator: true, ", source,
                                "}}\ntrain: {epochs: 3, ", training, '}')))
            .model;
    trained.save(scratch / "model.onnx");
    return {trained, Model::open(scratch / "model.onnx")};
  }

  const data::Rows rows{{{"mass", 3010}, {"views", 40}, {"island", "Biscoe"}, {"sex", "f"}},
                        {{"mass", {}}, {"views", 1e6}, {"island", "Mars"}, {"sex", "m"}}};
  const nd::NamedTensors columns{{"mass", nd::array<double>({3010, NAN})},
                                 {"views", nd::array<double>({40, 1e6})},
                                 {"island", nd::array(Texts{"Biscoe", "Mars"})},
                                 {"sex", nd::array(Texts{"f", "m"})}};
  test::Scratch scratch;
};

TEST_F(Export, ColumnsGoInAndCalibratedClassesComeOut) {
  const auto [trained, file] = exported(
      "{layers: [{type: embedding_sequence, inputs: [codes], n_out: 2}, {name: flat, type: flatten}, "
      "{type: merge, inputs: [flat, rest]}, {type: output, loss: mcxent}]}",
      "label: kind, log: [views], inputs: {codes: [sex, island], rest: [mass, views, island]}",
      "calibrate: true, threshold: f1");
  const nd::NamedTensors answers = file.run(columns);
  for (int64_t i = 0; i < 2; ++i) {
    EXPECT_EQ(answers.at("prediction").at<std::string>({i}), trained.predict(rows)[i].label);
    EXPECT_TRUE(areClose(answers.at("probabilities")[i], nd::array(trained.predict(rows)[i].probabilities), 1e-5));
    // dl4cpp itself runs the file by the signature in its metadata.
    EXPECT_TRUE(areClose(nd::array(file.predict(rows)[i].probabilities),
                         nd::array(trained.predict(rows)[i].probabilities), 1e-5));
  }
}

TEST_F(Export, AmountsComeOutInTheirOwnUnits) {
  const auto [trained, file] =
      exported("{layers: [{type: output, loss: {type: quantile, quantiles: [0.1, 0.5, 0.9]}}]}",
               "label: price, log: [views, price], features: [mass, views, island, sex]");
  const nd::NamedTensors answers = file.run(columns);
  for (int64_t i = 0; i < 2; ++i) {
    const data::Predictions expected = trained.predict(rows);
    EXPECT_TRUE(areClose(answers.at("prediction")[i], nd::scalar(expected[i].amount), 1e-5));
    EXPECT_TRUE(areClose(answers.at("interval")[i],
                         nd::array<double>({expected[i].quantiles[0][0], expected[i].quantiles[2][0]}), 1e-5));
  }
}

TEST_F(Export, WhatOnnxCannotExpressIsNamed) {
  EXPECT_THAT(test::errorOf<UsageError>([&] {
                exported("{layers: [{type: output, loss: mse}]}", "label: price, dates: [day], features: [mass, day]");
              }),
              testing::HasSubstr("ONNX cannot express the date column \"day\""));
  EXPECT_FALSE(exists(scratch / "model.onnx"));
}

TEST_F(Export, AnImageGoesInAsItsPixels) {
  const Model model = Model::open(test::pretrainedModels() / "vit");
  model.save(scratch / "model.onnx");
  const nd::Tensor pixels = nd::Random(1).integers({1, 16, 16, 3}, 0, 256, nd::DataType::UInt8);
  const data::Predictions expected = model.predict(data::Image{pixels[0], data::Layout::ChannelsLast});
  EXPECT_TRUE(areClose(Model::open(scratch / "model.onnx").run({{"image", pixels}}).at("probabilities")[0],
                       nd::array(expected[0].probabilities), 1e-5));
}

}  // namespace
}  // namespace dl4cpp::run
