#pragma once

#include <deque>
#include <map>

#include "dl4cpp/nd/function.h"
#include "engine/recorder.h"

namespace dl4cpp::nd {

/// The ops that some code applied, with every shape known. Composites are expanded as they arrive and ops on arrays
/// never arrive. Fused ops stay whole, so a trace is the same for every backend. Make one with `std::make_shared`.
class Trace final : public Recorder, public Tracer {
 public:
  static constexpr int kAbsent = -1;

  enum class Source : uint8_t { Input, State, Constant, Node };

  struct Value {
    Spec spec;
    Source source = Source::Node;
    int node = -1;  ///< For Source::Node, this is its producer.
    Tensor array;   ///< This is the state, constant or feed. A node's output has one once it has been evaluated.
  };

  struct Node {
    const Op* op = nullptr;
    std::vector<int> inputs;
    std::vector<int> outputs;
    Attributes attributes;
  };

  struct Update {
    int state;
    int value;
  };

  /// A trace of a `depth` above 0 is the body of a loop. A tensor from outside that it reads becomes an input.
  explicit Trace(int depth = 0) : depth_(depth) {}

  /// Adds an input. Without a `feed` the trace can only work out shapes, and `evaluate` throws an InputError.
  Tensor input(Spec spec, Tensor feed = {});

  /// Makes `tensor` a symbolic tensor of this trace, so that a gradient can be taken with respect to it.
  Tensor lift(const Tensor& tensor);

  Variable state(const Tensor& storage) override;
  void update(const Variable& state, const Variable& value) override;

  Tensors record(const Op& op, Tensors inputs, const Attributes& attributes) override;
  const Spec& spec(int value) override { return values_[value].spec; }
  Tensor evaluate(int value) override;
  Tensors gradients(const Tensor& y, const Tensors& xs) override;
  int depth() const override { return depth_; }

  /// Sends `seeds` back from the values `ends`, and returns what reaches each of `sources`, which may be absent.
  Tensors backpropagate(const std::vector<int>& ends, const Tensors& seeds, const std::vector<int>& sources);

  /// Lists, in order, the nodes that compute the values `to` from the values `from`.
  std::vector<const Node*> nodesBetween(const std::vector<int>& from, const std::vector<int>& to) const;

  /// Applies those nodes to the tensors that are `given` for `from`. `adjust` may change a node's attributes.
  Tensors replay(const std::vector<int>& from, const Tensors& given, const std::vector<int>& to,
                 const std::function<Attributes(const Node&)>& adjust = {}) const;

  /// Gives the number of `tensor`'s value. An array becomes a constant.
  int valueOf(const Tensor& tensor);
  Tensor tensorOf(int value);
  Tensors tensorsOf(const std::vector<int>& values);

  /// Whether what was recorded holds only for this call's feeds, or has values that an arena cannot hold.
  bool needsInterpreter() const { return needsInterpreter_; }

  const std::deque<Value>& values() const { return values_; }
  const std::deque<Node>& nodes() const { return nodes_; }
  const std::vector<Update>& updates() const { return updates_; }

  /// Gives the tensors from outside, by the numbers of the inputs that stand for them.
  const std::map<int, Tensor>& captures() const { return captures_; }

 private:
  int add(Value value);
  int capture(const Tensor& outer);
  Tensors addNode(const Op& op, const Tensors& inputs, const Attributes& attributes, const Specs& outputs);
  Tensors addDynamicNode(const Op& op, const Tensors& inputs, const Attributes& attributes);

  std::deque<Value> values_;
  std::deque<Node> nodes_;
  std::multimap<const std::byte*, int> states_;  ///< The key is the start of the state's storage.
  std::vector<Update> updates_;
  std::map<int, size_t> updateOf_;  ///< This gives a state's place in `updates_`.
  std::map<int, Tensor> captures_;
  int depth_;
  bool needsInterpreter_ = false;
};

}  // namespace dl4cpp::nd
