#pragma once

#include <array>
#include <exception>
#include <functional>

#include "graph/subgraph.h"

namespace dl4cpp::nd {

/// This is what is known of a value before any run. Shape rules take only known sizes, so each op is tried twice, with
/// two different stand-ins for the unknown ones. A size on which the two trials disagree is unknown.
struct InferredValue {
  struct Trial {
    Spec spec;
    Tensor array;  ///< This is the value itself, if it is small and follows from constants and shapes.
  };

  /// The unknown sizes of `spec` are -1.
  static InferredValue of(const Spec& spec);
  static InferredValue ofConstant(const Tensor& array);
  static InferredValue unknown(std::string whyUnknown);

  bool isKnown() const { return whyUnknown.empty(); }

  Spec spec;
  std::array<Trial, 2> trials;
  std::string whyUnknown;    ///< This says why not even the rank is known.
  std::exception_ptr error;  ///< It is set if the op that makes the value is sure to fail.
};

/// Infers the values of a subgraph, which may still grow. Results are made on demand, and references to them stay
/// valid.
class Inference {
 public:
  /// `argument` infers the body's argument at a position.
  explicit Inference(const Subgraph& graph, std::function<InferredValue(size_t)> argument = {})
      : graph_(graph), argument_(std::move(argument)) {}

  const InferredValue& operator[](int value);

  /// Drops what was inferred of values that the subgraph no longer has.
  void shrink() { inferred_.resize(std::min(inferred_.size(), graph_.values.size())); }

 private:
  InferredValue ofSource(const Subgraph::Value& source);
  std::vector<InferredValue> ofOutputs(const Subgraph::Node& node);

  const Subgraph& graph_;
  std::function<InferredValue(size_t)> argument_;
  size_t argumentsSeen_ = 0;
  std::deque<InferredValue> inferred_;
};

/// Returns `a` with -1 for the sizes on which `b` differs. Throws if their dtypes or ranks differ.
Spec common(Spec a, const Spec& b);

}  // namespace dl4cpp::nd
