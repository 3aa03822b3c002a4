// Builds a network, trains it on handwritten digits and evaluates it. Run it from the repository's root.

#include <iostream>

#include "dl4cpp/nn/nn.h"

using namespace dl4cpp;

int main() {
  const data::DataConfig source{
      .train = std::make_shared<data::CsvSource>("configs/data/digits.csv", std::vector<std::string>{"digit"}),
      .test = std::make_shared<data::SplitSource>(0.2),
      .normalize = {data::Normalize::MinMax}};
  const data::Splits digits = data::open(source, {.batching = {.batchSize = 32, .shuffle = true}});

  nn::ComputationGraph net(nn::GraphBuilder()
                               .seed(123)
                               .updater(nn::Adam(0.003))
                               .addInput("pixels", nn::InputType::feedForward(64))
                               .addLayer("hidden", nn::Dense().nOut(128).activation(nn::Activation::Relu), "pixels")
                               .addLayer("digit", nn::Output(nn::Loss::MCXENT).nOut(10), "hidden")
                               .build());
  std::cout << net.summary();

  net.addListener(std::make_shared<nn::ScoreIterationListener>(std::cout, /*every=*/200));
  net.fit(*digits.train.batches, /*epochs=*/20);

  const eval::Evaluation evaluation = net.evaluate(*digits.test.batches);
  std::cout << evaluation.stats();
  return evaluation.accuracy() > 0.95 ? 0 : 1;
}
