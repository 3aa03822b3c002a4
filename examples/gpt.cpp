// A small GPT, whose output layer is its embedding, learns to spell as Newton did. Run it from the repository's root.

#include <iostream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/nn/nn.h"

using namespace dl4cpp;

constexpr int64_t kLetters = 128;
constexpr int64_t kLength = 48;
constexpr int64_t kSteps = 400;

int main() {
  std::vector<int32_t> letters;
  for (const char letter : readFile("configs/data/opticks.txt")) letters.push_back(letter & (kLetters - 1));
  const nd::Tensor text = nd::array(letters);
  const int64_t split = text.size() * 9 / 10;
  nd::Random random(1);
  const auto passages = [&](int64_t count, int64_t from, int64_t to) -> data::DataSet {
    const nd::Tensor places =
        random.integers({count, 1, 1}, from, to - kLength) + nd::arange(0, kLength, 1, nd::DataType::Int64);
    return {nd::gather(text, places), nd::gather(text, places + 1)};
  };

  nn::ComputationGraph net(nn::GraphBuilder()
                               .seed(1)
                               .updater(nn::Adam(nn::Schedule::cosine(0.01, kSteps, 20)))
                               .addInput("letters", nn::InputType::recurrent(1))
                               .addLayer("embedding", nn::EmbeddingSequence().nIn(kLetters).nOut(64))
                               .addLayer(nn::Repeat(2, nn::Transformer().nHeads(4).causal(true).rotary()))
                               .addLayer(nn::LayerNorm())
                               .addLayer(nn::RnnOutput(nn::Loss::SparseMCXENT).nOut(kLetters))
                               .tie("W", {.layer = "embedding", .transposed = true})
                               .build());
  std::cout << net.summary();
  for (int64_t step = 0; step < kSteps; ++step) net.fit(passages(16, 0, split));

  // The attention layers keep their keys and values, so each call takes only the new letter.
  nd::Tensor letter = nd::full({1, 1, 1}, 'T');
  for (int64_t i = 0; i < kLength; ++i) {
    std::cout << static_cast<char>(letter.item());
    letter = nd::argMax(net.rnnTimeStep({letter})[0], {1}, true);
  }
  const double loss = net.score(passages(200, split, text.size())) / kLength;
  std::cout << "\nThe loss on unseen text is " << loss << " a letter.\n";
  return loss < 2.2 ? 0 : 1;  // The letters' frequencies alone give 3.
}
