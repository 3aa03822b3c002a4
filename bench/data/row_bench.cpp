// Times the data's share of predicting one penguin from memory: named cells to a tensor, and an output to an answer.
// Prints the median microseconds of each. Run it from the root of the checkout.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "dl4cpp/data/preprocessing.h"

namespace {

template <class Action>
double medianMicroseconds(Action action) {
  constexpr int kCalls = 1000;
  std::vector<double> rounds(101);
  for (double& round : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < kCalls; ++call) action();
    round = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / kCalls;
  }
  std::ranges::sort(rounds);
  return rounds[rounds.size() / 2];
}

}  // namespace

int main() try {
  using namespace dl4cpp;
  const Node config = parseYaml(
      "{train: {path: configs/data/penguins.csv, label: species, ignore: year, missing: median}, "
      "normalize: standardize}");
  const data::Preprocessing model = data::open(fromNode<data::DataConfig>(config)).preprocessing;

  const auto encode = [&] {
    const data::Part part = model.open(data::Rows{{{"island", "Dream"},
                                                   {"bill_length_mm", 39.5},
                                                   {"bill_depth_mm", 17.8},
                                                   {"flipper_length_mm", 188},
                                                   {"body_mass_g", 3800},
                                                   {"sex", "female"}}},
                                       {.labels = false});
    return part.batches->next();
  };
  const data::MultiDataSet batch = encode();
  const nd::Tensors outputs{nd::array<float>({0.8F, 0.15F, 0.05F}, {1, 3})};
  std::cout << "row to tensor: " << medianMicroseconds(encode) << " us\n";
  std::cout << "output to answer: " << medianMicroseconds([&] { model.answers(batch, outputs); }) << " us\n";
} catch (const dl4cpp::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
