// Grad-CAM shows where a classifier looks. Each picture has a digit in one half. Run it from the repository's root.

#include <iostream>

#include "digit_data.h"

using namespace dl4cpp;

/// Gives pictures [2 B, 1, 8, 16]: first with the digits on the left, and then on the right.
data::DataSet placed(const nd::Tensor& pixels, const nd::Tensor& labels) {
  const nd::Tensor digit = pixels.reshape({-1, 1, 8, 8});
  const nd::Tensor blank = nd::zerosLike(digit);
  return {nd::concat({nd::concat({digit, blank}, 3), nd::concat({blank, digit}, 3)}), nd::concat({labels, labels})};
}

int main() {
  const data::Splits digits = openDigits();
  const nn::Conv2D convolution =
      nn::Conv2D().nOut(32).kernelSize(3).convolutionMode(nn::ConvolutionMode::Same).activation(nn::Activation::Relu);
  nn::ComputationGraph net(nn::GraphBuilder()
                               .seed(1)
                               .updater(nn::Adam(0.01))
                               .list(nn::InputType::convolutional(8, 16, 1), {convolution, convolution})
                               .addLayer("maps", convolution)
                               .addLayer(nn::GlobalPooling(nn::PoolingType::Avg))
                               .addLayer("logits", nn::Dense(10, nn::Activation::Identity))
                               .addLayer(nn::LossLayer(nn::Loss::MCXENT))
                               .build());
  for (int epoch = 0; epoch < 15; ++epoch) {
    for (const data::MultiDataSet& batch : *digits.train.batches) net.fit(placed(batch.features[0], batch.labels[0]));
  }

  // Each map is weighted by the mean gradient of the right class's logit over it.
  const data::DataSet rows = testExamples(digits);
  const data::DataSet test = placed(rows.features, rows.labels);
  const nd::Tensor maps = net.feedForward({test.features}).at("maps");
  const nd::Tensor gradients = net.activationGradients({test.features}, {{"logits", test.labels}}).at("maps");
  const nd::Tensor heat = nd::relu(nd::sum(nd::mean(gradients, {2, 3}, true) * maps, {1}));

  const nd::Tensor onLeft = heat.slice(0, 0, rows.features.dim(0));
  const double share = (nd::sum(onLeft.slice(2, 0, 8)) / nd::sum(onLeft)).item();
  const double accuracy = nd::mean(nd::equal(nd::argMax(net(test.features), {1}), nd::argMax(test.labels, {1}))).item();
  std::cout << "The accuracy is " << accuracy << ", and " << share << " of the heat lies in the digit's half.\n";
  return accuracy > 0.85 && share > 0.8 ? 0 : 1;
}
