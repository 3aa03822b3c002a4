#pragma once

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/eval/suite.h"

namespace dl4cpp::eval {

/// What an evaluator takes of one output for one batch. Amounts are in the user's units.
struct Scored {
  /// A sequence without a labels mask takes the first features mask of its length.
  static Scored of(const data::Preprocessing& preprocessing, const data::BatchOutputs& evaluated, size_t output = 0);

  template <class Counter>
  void addTo(Counter& counter) const {
    counter.eval(labels, predictions, mask, metadata);
  }

  nd::Tensor labels;
  nd::Tensor predictions;
  nd::Tensor mask;
  data::Metadata metadata;
};

Decision decisionOf(const data::Preprocessing& preprocessing, size_t output = 0);
/// Returns a suite for an output that has counted nothing yet.
EvaluationSuite suiteFor(const data::Preprocessing& preprocessing, size_t output = 0);

}  // namespace dl4cpp::eval
