#pragma once

#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd {

/// The ops that some results need, as plain data for an exporter. Every shape is known, and composites are expanded.
struct Recording {
  static constexpr int kAbsent = -1;

  struct Value {
    Spec spec;
    Tensor array;  ///< A constant has this, and so has state.
  };

  struct Node {
    const Op* op = nullptr;
    std::vector<int> inputs;
    std::vector<int> outputs;
    Attributes attributes;
    /// A scan has this step. Its inputs are the carry, the sequences and the invariants, and the attributes "carries"
    /// and "sequences" count the first two.
    std::shared_ptr<const Recording> body;
  };

  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<int> inputs;
  std::vector<int> outputs;
};

/// Returns the outputs of an op as other ops give them, or nothing to keep the op.
using Lowering = std::function<std::optional<Tensors>(Tracer&, const Op&, const Tensors& inputs, const Attributes&)>;

/// Traces `body` on such inputs, and lowers the ops until `lower` keeps them all. Nothing is computed, so this throws
/// if the body needs the value of an input.
Recording record(const Function::Body& body, const Specs& inputs, const Lowering& lower = {});

}  // namespace dl4cpp::nd
