// Teaches all ten digits to a Keras model that knows only 0 to 4. Run it from the repository's root.

#include <iostream>

#include "dl4cpp/interop/keras.h"
#include "dl4cpp/nn/transfer_learning.h"

using namespace dl4cpp;

int main() {
  const data::DataConfig source{
      .train = std::make_shared<data::CsvSource>("configs/data/digits.csv", std::vector<std::string>{"digit"})};
  const data::MultiDataSet digits = data::open(source, {.batching = {.batchSize = 2000}}).train.batches->next();
  data::ListIterator train(digits.getRange(0, 1400), {.batchSize = 32, .shuffle = true});
  data::ListIterator test(digits.getRange(1400, digits.numExamples()), 128);

  // It brings its layers' names, its loss and its optimizer from Keras.
  const nn::ComputationGraph original = interop::importKeras("examples/models/low_digits.keras");

  nn::ComputationGraph head =
      nn::TransferLearning(original).setFeatureExtractor("features").nOutReplace("digit", 10).build();
  std::cout << head.summary();
  head.fit(train, /*epochs=*/8);
  std::cout << "Accuracy with a new last layer: " << head.evaluate(test).accuracy() << '\n';

  // The old filters have much to learn, so the rate starts high. It falls to 0, which lets them settle.
  constexpr int64_t kEpochs = 20;
  const nn::Schedule rate = nn::Schedule::cosine(0.02, kEpochs, /*warmUp=*/0, /*min=*/0, nn::Per::Epoch);
  nn::ComputationGraph whole =
      nn::TransferLearning(head).unfreeze("edges").unfreeze("strokes").updater(nn::Adam(rate)).dropRate(0.1).build();
  whole.fit(train, kEpochs);
  const double accuracy = whole.evaluate(test).accuracy();
  std::cout << "After training all layers: " << accuracy << '\n';
  return accuracy > 0.9 ? 0 : 1;
}
