// A Siamese network learns whether two pictures show the same digit. Run it from the repository's root.

#include <iostream>

#include "digit_data.h"

using namespace dl4cpp;

/// Pairs every picture with every other. The label is 1 where both show the same digit.
data::MultiDataSet pairsOf(const nd::Tensor& pixels, const nd::Tensor& digits) {
  const int64_t n = pixels.dim(0);
  return {{nd::tile(pixels, {n, 1}), nd::tile(pixels, {1, n}).reshape({n * n, 64})},
          {nd::matmul(digits, digits.transpose()).reshape({n * n, 1})}};
}

int main() {
  const data::Splits digits = openDigits();
  const nn::InputType picture = nn::InputType::feedForward(64);
  const nn::GraphConfig tower =
      nn::GraphBuilder()
          .list(picture, {nn::Dense(64, nn::Activation::Relu), nn::Dense(16, nn::Activation::Identity)})
          .build();
  nn::ComputationGraph net(nn::GraphBuilder()
                               .seed(1)
                               .updater(nn::Adam(0.003))
                               .addInput("a", picture)
                               .addInput("b", picture)
                               .addLayer("tower", nn::Subnetwork(tower), "a")
                               .addLayer("twin", nn::Shared("tower"), "b")
                               .addLayer("distance", nn::L2(), "tower", "twin")
                               .addLayer("same", nn::LossLayer(nn::Loss::contrastive()))
                               .build());
  std::cout << net.summary();
  for (int epoch = 0; epoch < 30; ++epoch) {
    for (const data::MultiDataSet& batch : *digits.train.batches) net.fit(pairsOf(batch.features[0], batch.labels[0]));
  }

  const data::DataSet test = testExamples(digits);
  const data::MultiDataSet pairs = pairsOf(test.features, test.labels);
  const nd::Tensor near = net.output(pairs.features)[0] < 0.7;
  const auto shareNear = [&](const nd::Tensor& which) { return (nd::sum(which * near) / nd::sum(which)).item(); };
  const double same = shareNear(pairs.labels[0]);
  const double different = shareNear(1 - pairs.labels[0]);
  std::cout << "It matches " << same << " of the equal pairs, and " << different << " of the others.\n";
  return same > 0.9 && different < 0.03 ? 0 : 1;
}
