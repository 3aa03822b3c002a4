#pragma once

#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/attributes.h"
#include "dl4cpp/nd/layout.h"

// Your own op is defined as the built-in ones are. docs/tensors.md and examples/custom_op.cpp show how.
namespace dl4cpp::nd {

class Tracer;

/// All that is known of a value before it is computed.
struct Spec {
  DataType dtype = DataType::Float32;
  Shape shape;

  bool operator==(const Spec&) const = default;
};
using Specs = std::vector<Spec>;

Spec specOf(const Tensor& tensor);

/// Returns a view of one zero, so that a plan holds no array of this size.
Tensor zerosOf(const Spec& spec);

/// `float32[2, 3]`
std::string toString(const Spec& spec);

/// What a gradient rule is given. Shapes are always known here.
struct Backward {
  const Tensors& inputs;
  const Tensors& outputs;
  const Tensors& gradients;  ///< Of each output. With several outputs, absent for those that the result ignores.
  const Attributes& attributes;
  const std::vector<bool>& wanted;  ///< Of each input. A rule may ignore this: what nobody reads is pruned.

  const Tensor& input(size_t index = 0) const { return inputs[index]; }
  const Tensor& output() const { return outputs[0]; }
  const Tensor& gradient() const { return gradients[0]; }
};

/// What is done to the dtypes of an op's inputs before any of its functions sees them.
enum class Promotion : uint8_t {
  None,
  Common,    ///< All become their promoted dtype.
  Floating,  ///< Likewise, and then integers become the default floating type.
};

/// Says whether an op's result is likely to be half zeros or more. It is a hint, which changes no result.
enum class Sparsity : uint8_t {
  Dense,
  Creates,    ///< It is, whatever the inputs are.
  Selects,    ///< It has about one value that is not zero for each value of the second input, which is broadcast.
  Preserves,  ///< It is if the first input is, or either input of a commutative op.
};

/// What the compiler's rewrites may assume about an op.
struct OpTraits {
  bool commutative = false;
  Sparsity sparsity = Sparsity::Dense;

  /// An op that has this takes x, weights and a bias, and is linear in the last two. This axis of its weights runs
  /// over its output's channels.
  std::optional<int64_t> weightsOutputAxis;

  /// Says whether the result is a sum with one term for each index along axis 0 of the inputs.
  bool (*sumsOverBatch)(const Attributes&) = nullptr;
};

struct Elementwise;

/// Everything about an op. It is one of five kinds, by the functions that it has:
///
///   composite  `expand`: written in other ops, which also give its gradient.
///   primitive  `infer` and `kernel` (or `elementwise`), and `gradient` if it has one.
///   view       `infer` and `view`, and `gradient`.
///   fused      `infer`, `expand` and usually `gradient`. It stays whole in a trace. A backend without a kernel for it
///              runs its expansion, which gives every output and is the reference for other backends' kernels.
///   dynamic    `evaluate`: its outputs' shapes depend on its inputs' values, so it is interpreted.
///
/// The functions see known shapes only. They throw InputError with the values involved; `apply` adds the op's name.
struct OpDefinition {
  std::string_view name;

  int inputs = 1;          ///< How many it takes; -1 for one or more.
  int optionalInputs = 0;  ///< How many of those, at the end, may be absent.
  int outputs = 1;         ///< -1 where the attribute "outputs" says. Those that a composite leaves off are absent.
  int savedOutputs = 0;    ///< This many outputs of a fused op, at the end, are there only for its gradient to read.
  Promotion promotion = Promotion::None;
  bool widensHalves = false;  ///< Half inputs become float32, and float32 outputs go back to half.

  Tensors (*expand)(const Tensors& inputs, const Attributes&) = nullptr;
  Specs (*infer)(const Tensors& inputs, const Attributes&) = nullptr;

  /// The reference kernel. Inputs and outputs are contiguous and row-major unless `strided`.
  void (*kernel)(const Tensors& inputs, const Tensors& outputs, const Attributes&) = nullptr;
  bool strided = false;

  /// Set for ops that work element by element, and so fuse.
  const Elementwise* elementwise = nullptr;

  /// The output as a view of the input; without one, the input is made contiguous and this is asked again.
  std::optional<Layout> (*view)(const Layout& input, const Attributes&) = nullptr;

  /// Takes arrays and lists, in any layout. Outputs may be lists or absent.
  Tensors (*evaluate)(const Tensors& inputs, const Attributes&) = nullptr;

  /// A dynamic op that has this records other ops in its place when it is traced, so that it has gradients.
  Tensors (*inlined)(Tensors inputs, const Attributes&, Tracer&) = nullptr;

  /// The gradient of each input, written in ops; absent, or left off the end, where it is zero. The engine sums over
  /// the axes along which an input was broadcast. A fused op is differentiated through its expansion if it has no
  /// rule, or if a gradient arrives at a saved output, as in a second derivative. Any other op needs a rule.
  Tensors (*gradient)(const Backward&) = nullptr;

  OpTraits traits;

  bool isFused() const { return expand && infer; }
};

/// A registered op, which saved graphs refer to by its name. Define each as a constant at namespace scope, since it
/// must outlive every function and graph that uses it.
class Op : public OpDefinition {
 public:
  explicit Op(const OpDefinition& definition);
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;
  ~Op();

  /// Applies the op and gives its first output.
  Tensor operator()(Tensors operands, const Attributes& attributes = {}) const;

  int64_t outputCount(const Attributes& attributes) const {
    return outputs < 0 ? attributes.integer("outputs") : outputs;
  }
};

/// Computes the outputs if the inputs are arrays, and records a node if any is symbolic.
Tensors apply(const Op& op, Tensors inputs, const Attributes& attributes = {});

/// Throws if there is none of that name.
const Op& findOp(std::string_view name);
std::vector<const Op*> registeredOps();
/// Has `findOp` call `define` before it looks for a name that starts with `prefix`. Returns true.
bool defineOpsOnDemand(std::string_view prefix, void (*define)());

/// Calls `action(T{})` with T as float or double, so that one kernel serves float32 and float64.
template <class Action>
void forFloatingType(DataType dtype, const Action& action) {
  if (dtype == DataType::Float32) return action(float{});
  if (dtype == DataType::Float64) return action(double{});
  throw InputError(str("does not take ", dtype));
}

/// The `infer` of an op whose output is like its first input.
Specs likeInput(const Tensors& inputs, const Attributes& attributes);

/// The `gradient` of an op that is flat wherever it is smooth.
Tensors zeroGradient(const Backward& backward);

/// Throws an InputError made of `parts` unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw InputError(str(parts...));
}

/// Throws unless `tensor` is absent or has `shape`. The message calls it `name`, and gives the first axis that differs.
void requireShape(std::string_view name, const Tensor& tensor, const Shape& shape);

}  // namespace dl4cpp::nd
