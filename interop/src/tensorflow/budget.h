#pragma once

#include "tensorflow/graph_def.h"

namespace dl4cpp::interop::tensorflow {

/// This says what some nodes take once they are imported.
struct Cost {
  int64_t nodes = 0;
  int64_t nodeBytes = 0;  ///< This is an estimate, for names, attributes, inputs and outputs.
  int64_t constantBytes = 0;
};

Cost costOf(const NodeDef& node);

/// This is a sum of costs that stays within the limits. Calls, repeated values and counts of outputs all let a few
/// bytes of a file stand for any amount of memory.
class Budget {
 public:
  Budget();

  /// Throws an InputError past a limit.
  void spend(const Cost& cost);
  const Cost& spent() const { return spent_; }

 private:
  Cost most_;
  Cost spent_;
};

}  // namespace dl4cpp::interop::tensorflow
