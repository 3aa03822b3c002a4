#include <cmath>

#include "nn/networks.h"

// Losses that are no sum of terms over an example's units, against their definitions in plain loops.
namespace dl4cpp::nn::testbed {
namespace {

template <class Layer>
ComputationGraph lossAlone(const InputType& input, const Layer& layer) {
  return ComputationGraph(builder(input).addLayer(layer).build());
}

/// Adds up the probability of every path that spells `labels` once repeats and blanks are left out.
double probabilityOfSpelling(const Tensor& p, const std::vector<int64_t>& labels) {
  const int64_t units = p.dim(0);
  double total = 0;
  for (int64_t path = 0; path < std::llround(std::pow(units, p.dim(1))); ++path) {
    std::vector<int64_t> spelt;
    double probability = 1;
    for (int64_t t = 0, rest = path, before = 0; t < p.dim(1); ++t, before = rest % units, rest /= units) {
      probability *= p.at({rest % units, t});
      if (rest % units != 0 && rest % units != before) spelt.push_back(rest % units);
    }
    if (spelt == labels) total += probability;
  }
  return total;
}

TEST(CtcLoss, SumsOverAllAlignments) {
  const Tensor z = noise({4, 3, 5});
  const Tensor labels = doubles({1, 2, 0, 0, 0, 2, 2, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0}, {4, 1, 5});
  const Tensor mask = nd::ones({4, 5}, DataType::Float64);
  mask[3].slice(0, 4).assign(0);
  const data::MultiDataSet set{{z}, {labels}, {mask}, {mask}};
  const Tensor losses = lossAlone(InputType::recurrent(3), RnnLossLayer(Loss::ctc())).scoreExamples(set);
  const Tensor p = nd::softmax(z, 1);
  EXPECT_NEAR(losses.at({0}), -std::log(probabilityOfSpelling(p[0], {1, 2})), 1e-12);
  EXPECT_NEAR(losses.at({1}), -std::log(probabilityOfSpelling(p[1], {2, 2, 1})), 1e-12);
  EXPECT_NEAR(losses.at({2}), -std::log(probabilityOfSpelling(p[2], {})), 1e-12);
  EXPECT_NEAR(losses.at({3}), -std::log(probabilityOfSpelling(p[3].slice(1, 0, 4), {1, 1})), 1e-12);
  expectTrueGradient(builder(InputType::recurrent(3)).addLayer(RnnOutput(Loss::ctc()).nOut(3)).build(), set);
}

TEST(CtcLoss, DecodesTheLikeliestPath) {
  const Tensor z = nd::oneHot(nd::array<int64_t>({1, 1, 0, 1, 2, 2}).expandDims(0), 3, 1, DataType::Float64);
  EXPECT_THAT(lossAlone(InputType::recurrent(3), RnnLossLayer(Loss::ctc())).expectedLabels({z})[0].toVector(),
              ::testing::ElementsAre(1, 1, 2, 0, 0, 0));
}

TEST(DiceLoss, IsOneMinusTheOverlapOfEachClass) {
  const InputType image = InputType::convolutional(3, 2, 2);
  const data::DataSet set{noise({2, 2, 3, 2}), classes({2, 2, 3, 2})};
  const Tensor losses = lossAlone(image, CnnLossLayer(Loss::dice(0.5))).scoreExamples(set);
  for (int64_t i = 0; i < 2; ++i) {
    double expected = 0;
    for (int64_t c = 0; c < 2; ++c) {
      const Tensor p = nd::softmax(set.features, 1)[i][c];
      const Tensor y = set.labels[i][c];
      expected += (1 - (2 * nd::sum(p * y).item() + 0.5) / (nd::sum(p + y).item() + 0.5)) / 2;
    }
    EXPECT_NEAR(losses.at({i}), expected, 1e-12);
  }
}

TEST(FocalLoss, WeighsPositivesUnderASigmoid) {
  const auto net =
      lossAlone(InputType::feedForward(2), LossLayer(Loss::focal(2, 0.25)).activation(Activation::Sigmoid));
  const double p = 1 / (1 + std::exp(-0.7));
  EXPECT_NEAR(net.score(data::DataSet{doubles({0.7, 0.7}, {1, 2}), doubles({1, 0}, {1, 2})}),
              -0.25 * (1 - p) * (1 - p) * std::log(p) - 0.75 * p * p * std::log(1 - p), 1e-12);
}

TEST(MetricLosses, CompareEachExampleWithItsBatch) {
  const std::vector<double> groups{7, 7, 3, 3, 3, 5};
  const data::DataSet set{noise({6, 4}), doubles(groups, {6, 1})};
  const InputType row = InputType::feedForward(4);
  const Tensor triplet = lossAlone(row, LossLayer(Loss::triplet(0.5))).scoreExamples(set);
  const Tensor infoNce = lossAlone(row, LossLayer(Loss::infoNce(0.2))).scoreExamples(set);
  const auto length = [](const Tensor& x) { return std::sqrt(nd::sum(x * x).item()); };
  for (int64_t i = 0; i < 5; ++i) {
    double farthest = 0, nearest = HUGE_VAL, all = 0, alike = 0, count = 0;
    for (int64_t j = 0; j < 6; ++j) {
      if (i == j) continue;
      const Tensor a = set.features[i], b = set.features[j];
      const double logit = nd::sum(a * b).item() / length(a) / length(b) / 0.2;
      all += std::exp(logit);
      if (groups[i] == groups[j]) {
        farthest = std::max(farthest, length(a - b));
        alike += logit;
        ++count;
      } else {
        nearest = std::min(nearest, length(a - b));
      }
    }
    EXPECT_NEAR(triplet.at({i}), std::max(0.0, farthest - nearest + 0.5), 1e-12);
    EXPECT_NEAR(infoNce.at({i}), std::log(all) - alike / count, 1e-12);
  }
  EXPECT_EQ(triplet.at({5}) + infoNce.at({5}), 0) << "The last example has no positive.";
  for (const Loss& loss : {Loss::triplet(), Loss::infoNce()}) {
    expectTrueGradient(builder().addLayer(Output(3, loss)).build(), data::toMultiDataSet(set));
  }
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
