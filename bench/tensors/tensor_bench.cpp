// Times tensor ops on 16M floats, each with the allocation of its result. Prints a line for each: the same expression
// in NumPy, a tab, and the median time in milliseconds. After each it waits for a line of input, or its end, so that
// compare.py can give NumPy its turn.
#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <string>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"

namespace nd = dl4cpp::nd;

namespace {

constexpr int64_t kSide = 4096;
constexpr int kRepeats = 5;

void measure(const char* numpy, const std::function<nd::Tensor()>& op) {
  std::vector<double> times;
  op();
  for (int i = 0; i < kRepeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    op();
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  std::cout << numpy << '\t' << times[kRepeats / 2] << '\n' << std::flush;
  std::cin.ignore();
}

}  // namespace

int main(int argc, char** argv) {
  using enum nd::DataType;
  if (argc > 1) nd::setThreadCount(std::stoi(argv[1]));
  nd::Random random(1);
  const nd::Tensor a = random.uniform({kSide, kSide}, 0.5, 1.5);
  const nd::Tensor b = random.uniform({kSide, kSide}, 0.5, 1.5);
  const nd::Tensor mask = nd::greater(a, b);
  const nd::Tensor halves = a.castTo(Float16);
  const nd::Tensor doubles = a.castTo(Float64);
  const nd::Tensor bytes = a.castTo(UInt8);

  measure("a + b", [&] { return a + b; });
  measure("a * 2", [&] { return a * 2; });
  measure("a / b", [&] { return a / b; });
  measure("a + b[0]", [&] { return a + b[0]; });
  measure("a + b[:, :1]", [&] { return a + b.slice(1, 0, 1); });
  measure("a + b.T", [&] { return a + b.transpose(); });
  measure("a[:, ::2] + b[:, ::2]", [&] { return a.slice(1, 0, nd::kEnd, 2) + b.slice(1, 0, nd::kEnd, 2); });
  measure("multiply(b, 1, out=b)", [&] { return b *= 1; });
  measure("a > b", [&] { return nd::greater(a, b); });
  measure("where(mask, a, b)", [&] { return nd::where(mask, a, b); });
  measure("maximum(a, 0)", [&] { return nd::relu(a); });
  measure("sqrt(a)", [&] { return nd::sqrt(a); });
  measure("exp(a)", [&] { return nd::exp(a); });
  measure("log(a)", [&] { return nd::log(a); });
  measure("tanh(a)", [&] { return nd::tanh(a); });
  measure("sin(a)", [&] { return nd::sin(a); });
  measure("a ** b", [&] { return nd::pow(a, b); });
  measure("doubles + doubles", [&] { return doubles + doubles; });

  measure("a.sum()", [&] { return nd::sum(a); });
  measure("a.sum(0)", [&] { return nd::sum(a, {0}); });
  measure("a.sum(1)", [&] { return nd::sum(a, {1}); });
  measure("a.T.sum(1)", [&] { return nd::sum(a.transpose(), {1}); });
  measure("a.max()", [&] { return nd::max(a); });
  measure("a.max(0)", [&] { return nd::max(a, {0}); });
  measure("a.min(1)", [&] { return nd::min(a, {1}); });
  measure("a.mean()", [&] { return nd::mean(a); });
  measure("a.std(ddof=1)", [&] { return nd::standardDeviation(a); });
  measure("linalg.norm(a, axis=1)", [&] { return nd::norm2(a, {1}); });
  measure("a.argmax()", [&] { return nd::argMax(a); });
  measure("a.argmax(0)", [&] { return nd::argMax(a, {0}); });
  measure("a.argmax(1)", [&] { return nd::argMax(a, {1}); });
  measure("a.cumsum(0)", [&] { return nd::cumsum(a, 0); });
  measure("a.cumsum(1)", [&] { return nd::cumsum(a, 1); });
  measure("doubles.sum()", [&] { return nd::sum(doubles); });
  measure("doubles.max()", [&] { return nd::max(doubles); });

  measure("a.astype(float16)", [&] { return a.castTo(Float16); });
  measure("a.astype(float64)", [&] { return a.castTo(Float64); });
  measure("a.astype(int32)", [&] { return a.castTo(Int32); });
  measure("a.astype(uint8)", [&] { return a.castTo(UInt8); });
  measure("halves.astype(float32)", [&] { return halves.castTo(Float32); });
  measure("doubles.astype(float32)", [&] { return doubles.castTo(Float32); });
  measure("bytes.astype(float32)", [&] { return bytes.castTo(Float32); });

  measure("a.copy()", [&] { return a.dup(); });
  measure("a.T.copy()", [&] { return a.transpose().dup(); });
  measure("a.reshape(64, 64, 64, 64).transpose(0, 2, 3, 1).copy()",
          [&] { return a.reshape({64, 64, 64, 64}).permute({0, 2, 3, 1}).dup(); });
  measure("concatenate([a, b], 1)", [&] { return nd::concat({a, b}, 1); });
}
