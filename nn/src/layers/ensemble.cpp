#include "dl4cpp/nn/layers/output.h"
#include "loss/sum.h"

namespace dl4cpp::nn {
namespace {

const bool kHasEnsemble = Layer::registry().add<EnsembleOutput>(
    "ensemble_output", "Several small networks that learn side by side and answer together, and a loss.");

/// Gives a name such as `m0_W1`.
std::string nameOf(int64_t member, char parameter, size_t layer) { return str('m', member, '_', parameter, layer); }

}  // namespace

void EnsembleOutput::fields(Fields& f) {
  f("members", members_, "How many networks there are.").atLeast(1).atMost(1024);
  f("hidden", hidden_, "The sizes of each one's dense layers before its output.").atLeast(1).atMost(1 << 24);
  f("hidden_activation", hiddenActivation_, "Of those layers.");
  f("hidden_drop_rate", hiddenDropRate_, "The share of their outputs that is dropped in training.").atLeast(0).below(1);
  BaseOutputLayer::fields(f);
}

InputType EnsembleOutput::setUp(Setup& setup) {
  const auto [nIn, nOut] = sizes(setup, setup.inputAs(acceptedInputs()));
  requireUnits(setup, nOut);
  std::vector<int64_t> widths{nIn};
  widths.insert(widths.end(), hidden_.begin(), hidden_.end());
  widths.push_back(nOut);

  for (int64_t member = 0; member < members_; ++member) {
    for (size_t k = 0; k + 1 < widths.size(); ++k) {
      Parameter& weights =
          setup.weight(nameOf(member, 'W', k), {widths[k], widths[k + 1]}, Fans::of(widths[k], widths[k + 1]));
      // A member starts by answering 0, so that no random function has to be unlearnt.
      if (k == hidden_.size()) weights.init = WeightInit::Zero;
      if (hasBias_) setup.bias(nameOf(member, 'b', k), {widths[k + 1]});
    }
  }
  return InputType::feedForward(nOut);
}

nd::Tensor EnsembleOutput::preOutputOf(Pass& pass, int64_t member) const {
  const auto linear = [&](const nd::Tensor& x, size_t k) {
    return nd::linear(x, pass.parameter(nameOf(member, 'W', k)), pass.parameter(nameOf(member, 'b', k)));
  };
  nd::Tensor x = pass.input();
  for (size_t k = 0; k < hidden_.size(); ++k) {
    x = pass.activate(hiddenActivation_, linear(x, k));
    if (pass.training() && hiddenDropRate_ > 0) x = Dropout{.dropRate = hiddenDropRate_}(x, pass.random());
  }
  return linear(x, hidden_.size());
}

nd::Tensor EnsembleOutput::forward(Pass& pass) const {
  const double share = 1 / static_cast<double>(members_);
  nd::Tensor sum;
  for (int64_t member = 0; member < members_; ++member) {
    const nd::Tensor z = preOutputOf(pass, member);
    if (pass.training()) addLoss(pass, z, share);
    sum = addOptional(sum, z);
  }
  const nd::Tensor mean = sum * share;
  if (!pass.training()) addLoss(pass, mean);
  return outputOf(pass, mean);
}

}  // namespace dl4cpp::nn
