// A layer of your own. It needs no backward pass, and once registered it can be saved, loaded and named in YAML.

#include <iostream>

#include "dl4cpp/cli/cli.h"
#include "dl4cpp/nn/computation_graph.h"
#include "dl4cpp/nn/layers/output.h"

using namespace dl4cpp;

/// sin(frequency (x W + b)), which fits waves that the usual activations find hard.
class Sine : public nn::LayerOf<Sine, nn::FeedForwardLayer> {
 public:
  Sine& frequency(double value) { return set(frequency_, value); }

  void fields(Fields& f) override {
    FeedForwardLayer::fields(f);
    f("frequency", frequency_, "Scales the angle.").above(0);
  }

  nn::InputType setUp(nn::Setup& setup) override {
    const auto [in, out] = sizes(setup, setup.inputAs({nn::InputType::Kind::FeedForward}));
    setup.weight("W", {in, out}, nn::Fans::of(in, out));
    setup.bias("b", {out});
    return nn::InputType::feedForward(out);
  }

  nd::Tensor forward(nn::Pass& pass) const override {
    return nd::sin(frequency_ * (nd::matmul(pass.input(), pass.parameter("W")) + pass.parameter("b")));
  }

 private:
  double frequency_ = 1;
};

int main(int argc, char** argv) {
  nn::Layer::registry().add<Sine>("sine", "A dense layer with a sine wave as its activation.");

  // With arguments, this is the dl4cpp command with one more layer: {type: sine, n_out: 32, frequency: 20}
  if (argc > 1) return cli::main({argv + 1, argv + argc}, std::cout, std::cerr);

  nn::ComputationGraph net(nn::GraphBuilder()
                               .seed(1)
                               .updater(nn::Adam(0.01))
                               .addInput("x", nn::InputType::feedForward(1))
                               .addLayer(Sine().nOut(32).frequency(20))
                               .addLayer(nn::Output(nn::Loss::MSE).nOut(1))
                               .build());
  const nd::Tensor x = nd::linspace(-1, 1, 200).reshape({-1, 1});
  const data::DataSet wave{.features = x, .labels = nd::sin(9 * x) + 0.5 * nd::cos(4 * x)};

  std::cout << net.summary() << "Squared error before: " << net.score(wave) << '\n';
  for (int step = 0; step < 300; ++step) net.fit(wave);
  std::cout << "Squared error after:  " << net.score(wave) << '\n';
  return net.score(wave) < 0.01 ? 0 : 1;
}
