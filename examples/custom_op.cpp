// An op with a kernel and a gradient of its own becomes an activation. Run it from the repository's root.

#include <algorithm>
#include <cmath>
#include <iostream>

#include "digit_data.h"
#include "dl4cpp/nd/op.h"

using namespace dl4cpp;

/// squareplus(x) = (x + sqrt(x^2 + 4)) / 2, whose slope is y / (2 y - x).
const nd::Op kSquareplus({
    .name = "squareplus",
    .infer = nd::likeInput,
    .kernel =
        [](const nd::Tensors& in, const nd::Tensors& out, const nd::Attributes& /*attributes*/) {
          nd::forFloatingType(in[0].dtype(), [&]<class T>(T /*type*/) {
            std::ranges::transform(in[0].span<T>(), out[0].data<T>(),
                                   [](T x) { return (x + std::sqrt(x * x + 4)) / 2; });
          });
        },
    .gradient =
        [](const nd::Backward& b) { return nd::Tensors{b.gradient() * b.output() / (2 * b.output() - b.input())}; },
});

int main() {
  const nd::GradientCheck check = nd::checkGradients(kSquareplus, {nd::Random(1).normal({3, 4})});
  std::cout << toString(check) << '\n';

  const nn::Activation squareplus =
      nn::defineActivation("squareplus", [](const nd::Tensor& x) { return kSquareplus({x}); });
  nn::ComputationGraph net(nn::GraphBuilder()
                               .seed(1)
                               .updater(nn::Adam(0.01))
                               .list(nn::InputType::feedForward(64), {nn::Dense(64, squareplus), nn::Output(10)})
                               .build());
  const data::Splits digits = openDigits();
  net.fit(*digits.train.batches, /*epochs=*/30);

  const std::filesystem::path file = std::filesystem::temp_directory_path() / "squareplus.h5";
  net.save(file);
  const double accuracy = nn::ComputationGraph::load(file).evaluate(*digits.test.batches).accuracy();
  std::filesystem::remove(file);
  std::cout << "The saved model's accuracy is " << accuracy << ".\n";
  return check.passed() && accuracy > 0.93 ? 0 : 1;
}
