#pragma once

#include "engine/trace.h"

// The op "scan" takes the initial carry, the sequences and the invariants, in that order. It gives the last carry and
// then the stacked results. Its attributes are "body", "steps" and "reverse".
namespace dl4cpp::nd {

struct ScanBody {
  std::shared_ptr<Trace> trace;
  std::vector<int> inputs;   ///< These match the op's inputs, with one step of each sequence.
  std::vector<int> outputs;  ///< These match the op's outputs, with one step of each result.
  size_t carries = 0;
  size_t sequences = 0;

  bool isSequence(size_t input) const { return input >= carries && input < carries + sequences; }
  bool isInvariant(size_t input) const { return input >= carries + sequences; }

  /// Returns the same ops in a trace of their own, which holds nothing else. `inputs` may be any values of this one.
  /// The two functions may give the copy other shapes.
  ScanBody copied(const std::function<Spec(int input)>& specOf = {},
                  const std::function<Attributes(const Trace::Node&)>& attributesOf = {}) const;
};

/// A scan that is being put together from the values of one trace.
struct ScanBuilder {
  /// A value of the body, and the tensor outside that it stands for.
  struct Input {
    int value;
    Tensor outer;
  };

  std::shared_ptr<Trace> trace;
  int64_t steps = 0;
  bool reverse = false;
  std::vector<Input> carries;
  std::vector<Input> sequences;
  std::vector<Input> invariants;
  std::vector<int> next;  ///< There is one for each of `carries`.
  std::vector<int> results;

  /// Starts from the inputs and the carry of a scan that exists.
  static ScanBuilder from(const Tensors& inputs, const Attributes& attributes);

  /// Returns the index of `value` among `results`, to which it is added if need be.
  size_t resultFor(int value);

  /// Adds as results what the gradient should not compute again: the carry, and whatever takes more than an
  /// elementwise pass.
  void saveForGradient();

  /// Applies the op, without the sequences and invariants that nothing reads.
  Tensors apply() const;
};

/// The gradient is a scan in the other direction.
Tensors scanGradient(const Backward& backward);

}  // namespace dl4cpp::nd
