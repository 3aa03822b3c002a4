#pragma once

#include <deque>
#include <span>

#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd {

class Trace;

/// This holds ops exactly as they were applied: composites whole, dtypes not yet promoted and sizes perhaps unknown. It
/// is plain data, and holds a user's whole `Graph` as well as a branch or a loop's body.
struct Subgraph {
  static constexpr int kAbsent = -1;

  enum class Role : uint8_t {
    Placeholder,
    Variable,
    Constant,
    Argument,  ///< A body takes a part of the loop's state, or a value from outside.
    Result,
  };

  struct Value {
    Role role = Role::Result;
    std::string name;  ///< It is empty for a constant that an op was given directly.
    Tensor array;      ///< This is a variable's storage, a constant, or a placeholder's default.
    DataType dtype = DataType::Float32;
    std::optional<Shape> shape;  ///< With `dtype`, this says what a placeholder takes.
    int node = kAbsent;          ///< This is the producer of a result.
  };

  /// Its outputs are consecutive values, which come after its inputs.
  struct Node {
    const Op* op = nullptr;
    std::vector<int> inputs;
    Attributes attributes;
    int firstOutput = 0;
    int outputCount = 0;
  };

  int addSource(Value value);
  /// Names the outputs `name`, `name:1` and so on.
  const Node& addNode(const Op& op, std::vector<int> inputs, Attributes attributes, const std::string& name);

  std::deque<Value> values;
  std::deque<Node> nodes;
  std::vector<int> arguments;
  std::vector<int> outputs;
};

/// Returns `placeholder`, `variable` and so on.
std::string toString(Subgraph::Role role);

/// Throws unless every size is -1 or more and the known ones can be counted.
void requirePlaceholderShape(const std::string& name, const Shape& shape);

/// Returns the op that takes y and then the values to differentiate it by.
const Op& gradientsOp();

/// Runs the part of a subgraph that some of its values need.
class SubgraphRunner {
 public:
  /// What only the `given` values depend on is left out.
  SubgraphRunner(const Subgraph& graph, std::vector<int> wanted, std::vector<int> given);

  /// Returns the placeholders, variables and constants that are needed and not given.
  const std::vector<int>& sources() const { return sources_; }

  /// Lets `run`'s caller take gradients with respect to these values.
  void differentiateBy(std::span<const int> values);

  /// Applies the ops: on arrays, or into `trace`. A node is skipped if an input that it must have turns out absent,
  /// and its outputs are absent in turn. Errors name the node.
  Tensors run(const Tensors& given, Trace* trace = nullptr) const;

 private:
  const Subgraph& graph_;
  std::vector<int> wanted_;
  std::vector<int> given_;
  std::vector<int> sources_;
  std::vector<int> nodes_;
  std::vector<int> readers_;  ///< This counts the readers of each value, so that it can be freed after the last.
  std::vector<bool> isGiven_;
  std::vector<bool> isDifferentiated_;
};

}  // namespace dl4cpp::nd
