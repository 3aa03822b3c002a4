#pragma once

#include <algorithm>
#include <functional>

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nd/op.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"

// A node of another framework's graph becomes a composite op, which keeps the node's attributes. Its mapper expands it
// into nd's ops once shapes are known. Saved graphs hold these ops, so their meaning is the framework's for good,
// while an expansion is free to change.
namespace dl4cpp::interop::mapping {

// A mapper is written in tensor ops and little else.
using namespace nd;

/// This limits the nesting of loops, branches and calls together. A saved graph can hold no more.
inline constexpr int kMaxBodyDepth = 16;
inline constexpr int64_t kMaxNodes = 500'000;

/// This holds a node's inputs and attributes, as its mapper sees them.
class OpContext {
 public:
  OpContext(const Tensors& inputs, const Attributes& attributes) : inputs(inputs), attributes(attributes) {}

  const Tensor& operator[](size_t index) const;
  /// Tells whether an optional input is there.
  bool has(size_t index) const { return index < inputs.size() && inputs[index].defined(); }
  /// Returns an optional input, which may be absent.
  Tensor optional(size_t index) const { return has(index) ? inputs[index] : Tensor(); }
  /// Returns the inputs from `first` on, without the last `dropped`.
  Tensors from(size_t first, size_t dropped = 0) const;

  // These return the value of an input. Unless it follows from constants and shapes, the run is interpreted.
  Shape integersAt(size_t index) const;
  int64_t integerAt(size_t index) const;
  double realAt(size_t index) const;

  // These return an attribute, or else `fallback`.
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }
  int64_t integer(std::string_view name, int64_t fallback) const;
  double real(std::string_view name, double fallback) const;
  Shape integers(std::string_view name, Shape fallback = {}) const;
  DataType dtype(std::string_view name, DataType fallback) const;
  /// Returns a text attribute, which must be one of `choices`. The first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices) const;

  const Tensors& inputs;
  const Attributes& attributes;
};

using In = const OpContext&;

template <auto kFunction>
inline constexpr auto kUse = [](In c) { return kFunction(c); };
template <auto kFunction>
inline constexpr auto kUnary = [](In c) { return kFunction(c[0]); };
template <auto kFunction>
inline constexpr auto kBinary = [](In c) { return kFunction(c[0], c[1]); };

/// Returns axes `first` up to `end` of a shape.
Shape sizesOf(const Tensor& x, int64_t first, int64_t end = kEnd);
Shape joined(Shape first, const Shape& second);
/// Returns `x`, which must have that rank.
Tensor withRank(const Tensor& x, int64_t rank, std::string_view what = "the input");
/// Returns zeros, or empty strings, that take no memory.
Tensor blank(const Shape& shape, DataType dtype);
/// Returns `count`, or throws if that many things of `bytes` each would not fit in memory. A broadcast value can claim
/// any number of them.
int64_t checkedForMemory(int64_t count, int64_t bytes, std::string_view things);
/// Does the same for things that each become many ops of their own.
int64_t unrolled(int64_t count, std::string_view things);
/// Returns 0, 1, ... as int64.
Tensor positions(int64_t count);
/// Returns the lowest or highest finite value of a dtype, as a scalar.
Tensor limitOf(DataType dtype, bool highest);

/// Throws if a mapper's result is too large to be computed.
void requireComputable(const Tensor& output);
/// Returns the value of a condition, which must be a single bool.
bool isTrue(const Tensor& condition);

/// Returns the variable that an importer gives each random op as a last input. Ops on constants alone are computed
/// once, whereas those that read a variable run every time.
Tensor seedOf(Graph& graph);
/// Returns the draws of such an op, which are new at every run.
Random randomOf(In c);

}  // namespace dl4cpp::interop::mapping
