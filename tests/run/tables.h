#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "dl4cpp/run/run.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::run {

/// Runs on a table whose label follows by a known rule from `a`, `b` and `c`, which are even from -1 to 1.
class Tables : public testing::Test {
 protected:
  double noise() { return static_cast<double>(random() % 20'001) / 10'000 - 1; }

  void write(int rows, const std::function<std::string(double, double, double)>& label) {
    std::string text = "a,b,c,y\n";
    for (int i = 0; i < rows; ++i) {
      const double a = noise();
      const double b = noise();
      const double c = noise();
      text += str(a, ',', b, ',', c, ',', label(a, b, c), '\n');
    }
    scratch.write("t.csv", text);
  }

  Config configOf(const char* loss, const std::vector<Override>& overrides = {}) const {
    return Config::parse(str("{model: {layers: [{type: dense, n_out: 16, activation: tanh}, {type: output, loss: ",
                             loss, "}]}, data: {train: {path: ", scratch / "t.csv",
                             ", label: y}, validation: 0.2, test: 0.4, normalize: standardize},",
                             "train: {updater: {learning_rate: 0.02}, batch_size: 50, epochs: 16}}"),
                         overrides);
  }

  test::Scratch scratch;
  std::mt19937 random{1};
};

}  // namespace dl4cpp::run
