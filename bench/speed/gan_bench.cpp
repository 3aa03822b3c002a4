// Prints the median milliseconds of a custom step that trains a GAN with a gradient penalty. gan.py runs it.
// Usage: gan_bench BATCH PIXELS WIDTH

#include <algorithm>
#include <chrono>
#include <iostream>

#include "dl4cpp/nn/nn.h"

using namespace dl4cpp;

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  constexpr int64_t kNoise = 64;
  const int64_t batch = std::stoll(argv[1]);
  const int64_t pixels = std::stoll(argv[2]);
  const nn::Dense hidden(std::stoll(argv[3]), nn::Activation(nn::Activation::LeakyRelu, 0.2));
  const auto perceptron = [&](int64_t inputs, const nn::Dense& last) {
    return nn::ComputationGraph(nn::GraphBuilder()
                                    .updater(nn::Adam(1e-4, 0.5, 0.9))
                                    .list(nn::InputType::feedForward(inputs), {hidden, hidden, last})
                                    .build());
  };
  nn::ComputationGraph generator = perceptron(kNoise, nn::Dense(pixels, nn::Activation::Sigmoid));
  nn::ComputationGraph critic = perceptron(pixels, nn::Dense(1, nn::Activation::Identity));
  nn::TrainingStep step([&](nn::Training& training, const nd::Tensors& in) {
    const auto judged = [&](const nd::Tensor& x) { return training.forward(critic, x); };
    const nd::Tensor fake = training.forward(generator, training.random().normal({batch, kNoise}));
    const nd::Tensor between = fake + training.random().uniform({batch, 1}) * (in[0] - fake);
    const nd::Tensor slope = nd::gradients(nd::sum(judged(between)), {between})[0];
    const nd::Tensor penalty = nd::square(nd::sqrt(nd::sum(nd::square(slope), {1})) - 1);
    training.minimize(critic, nd::mean(judged(fake) - judged(in[0])) + 10 * nd::mean(penalty));
    training.minimize(generator, -nd::mean(judged(fake)));
    return nd::Tensors();
  });

  const nd::Tensors real{nd::Random(1).uniform({batch, pixels})};
  std::vector<double> times;
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1500);
  while (std::chrono::steady_clock::now() < end) {
    const auto start = std::chrono::steady_clock::now();
    step(real);
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  std::cout << times[times.size() / 2] << '\n';
}
