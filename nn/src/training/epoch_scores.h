#pragma once

#include "dl4cpp/core/fields.h"
#include "dl4cpp/nn/listeners.h"

namespace dl4cpp::nn {

/// The scores that a schedule may go by.
struct EpochScores {
  void fields(Fields& f) {
    f("ended", ended, "The score of each epoch that has ended.");
    f("sum", sum, "The scores of this epoch's batches, each times its examples.");
    f("examples", examples, "How many those are.").atLeast(0);
  }

  void add(const Step& step) {
    const int64_t weight = std::max<int64_t>(step.examples, 1);  // A step of a user's own may have no input.
    sum += step.batchScore * static_cast<double>(weight);
    examples += weight;
  }

  void endEpoch() {
    if (examples > 0) ended.push_back(std::exchange(sum, 0) / static_cast<double>(std::exchange(examples, 0)));
  }

  std::vector<double> ended;
  double sum = 0;
  int64_t examples = 0;
};

}  // namespace dl4cpp::nn
