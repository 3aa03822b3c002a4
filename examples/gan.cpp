// A Wasserstein GAN with a gradient penalty learns to draw digits. Run it from the repository's root.

#include <iostream>

#include "digit_data.h"

using namespace dl4cpp;

constexpr int64_t kNoise = 16;

nn::ComputationGraph perceptron(int64_t inputs, const nn::Dense& last) {
  const nn::Dense hidden(128, nn::Activation(nn::Activation::LeakyRelu, 0.2));
  return nn::ComputationGraph(nn::GraphBuilder()
                                  .seed(inputs)
                                  .updater(nn::Adam(0.002, /*beta1=*/0.5, /*beta2=*/0.9))
                                  .list(nn::InputType::feedForward(inputs), {hidden, hidden, last})
                                  .build());
}

/// Gives the mean distance from each of `a` to the nearest of `b`.
double nearest(const nd::Tensor& a, const nd::Tensor& b) {
  return nd::mean(nd::sqrt(nd::min(nd::sum(nd::square(a.expandDims(1) - b), {2}), {1}))).item();
}

int main() {
  const data::Splits digits = openDigits();
  nn::ComputationGraph generator = perceptron(kNoise, nn::Dense(64, nn::Activation::Sigmoid));
  nn::ComputationGraph critic = perceptron(64, nn::Dense(1, nn::Activation::Identity));

  nn::TrainingStep step([&](nn::Training& training, const nd::Tensors& in) {
    const nd::Tensor& real = in[0];
    const auto judged = [&](const nd::Tensor& x) { return training.forward(critic, x); };
    const nd::Tensor fake = training.forward(generator, training.random().normal({real.dim(0), kNoise}));
    const nd::Tensor between = fake + training.random().uniform({real.dim(0), 1}) * (real - fake);
    const nd::Tensor slope = nd::gradients(nd::sum(judged(between)), {between})[0];
    const nd::Tensor penalty = nd::square(nd::sqrt(nd::sum(nd::square(slope), {1})) - 1);
    training.minimize(critic, nd::mean(judged(fake) - judged(real)) + nd::mean(penalty));
    training.minimize(generator, -nd::mean(judged(fake)));
    return nd::Tensors();
  });

  // The drawings must look like digits, and every digit must have a drawing that looks like it.
  const nd::Tensor real = testExamples(digits).features;
  const auto distance = [&] {
    const nd::Tensor drawn = generator(nd::Random(1).normal({real.dim(0), kNoise}));
    return std::max(nearest(drawn, real), nearest(real, drawn));
  };
  const double before = distance();
  for (int epoch = 0; epoch < 150; ++epoch) {
    for (const data::MultiDataSet& batch : *digits.train.batches) step(batch.features);
  }
  std::cout << "The distance between drawings and digits fell from " << before << " to " << distance() << ".\n";
  return distance() < 0.6 * before ? 0 : 1;
}
