#include "dl4cpp/nd/op.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "dl4cpp/core/internal/placing.h"
#include "engine/eager.h"
#include "engine/recorder.h"
#include "engine/resolve.h"
#include "tensor/dispatch.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

struct OpRegistry {
  std::mutex mutex;
  std::map<std::string_view, const Op*> ops;
  std::map<std::string_view, void (*)()> onDemand;  ///< This is complete once the library has loaded.
};

OpRegistry& registry() {
  static OpRegistry all;
  return all;
}

/// Bool, integer, floating, string: a literal never narrows to a lower kind.
int kindOf(DataType dtype) { return dtype == DataType::Bool ? 0 : isInteger(dtype) ? 1 : isFloating(dtype) ? 2 : 3; }

bool isLiteral(const Tensor& tensor) { return tensor.defined() && tensor.impl().literal; }

void checkInputs(const Op& op, const Tensors& inputs) {
  const int64_t count = std::ssize(inputs);
  require(op.inputs < 0 ? count > 0 : count == op.inputs, "cannot take ", count, " inputs");
  for (int64_t i = 0; i < count - op.optionalInputs; ++i) require(inputs[i].defined(), "input ", i, " is absent");
}

void promoteInputs(const Op& op, Tensors& inputs) {
  DataType dtype = commonType(inputs);
  if (op.promotion == Promotion::Floating && !isFloating(dtype)) {
    require(dtype != DataType::String, "does not take strings");
    dtype = defaultFloatingType();
  }
  for (Tensor& input : inputs) {
    if (!input.defined()) continue;
    // Rounded to half, a literal such as 1e-8 would vanish before the arithmetic, which is in float32 anyway.
    const bool staysWide = op.elementwise && isHalf(dtype) && isLiteral(input);
    if (isLiteral(input) && isInteger(dtype) && isInteger(input.dtype())) {
      require(input.castTo(dtype).item() == input.item(), "the number ", input.item(), " does not fit in ", dtype);
    }
    input = input.castTo(staysWide ? DataType::Float32 : dtype);
  }
}

/// Casts half inputs to float32 and gives the half type, if that was the only floating type among them.
std::optional<DataType> widenHalves(Tensors& inputs) {
  std::optional<DataType> floating;
  for (Tensor& input : inputs) {
    if (!input.defined() || !isFloating(input.dtype())) continue;
    floating = promote(floating.value_or(input.dtype()), input.dtype());
    input = input.castTo(computeType(input.dtype()));
  }
  return floating && isHalf(*floating) ? floating : std::nullopt;
}

}  // namespace

Spec specOf(const Tensor& tensor) { return {tensor.dtype(), tensor.shape()}; }
Tensor zerosOf(const Spec& spec) { return zeros({}, spec.dtype).broadcastTo(spec.shape); }
std::string toString(const Spec& spec) { return str(spec.dtype, spec.shape); }

Op::Op(const OpDefinition& definition) : OpDefinition(definition) {
  require(expand || evaluate || (infer && (kernel || elementwise || view)), "the op ", quote(name),
          " needs an `expand`, or an `infer` and a `kernel`");
  const std::scoped_lock lock(registry().mutex);
  if (!registry().ops.emplace(name, this).second) throw Error(str("two ops are named ", quote(name)));
}

Op::~Op() {
  const std::scoped_lock lock(registry().mutex);
  registry().ops.erase(name);
}

Tensor Op::operator()(Tensors operands, const Attributes& attributes) const {
  return nd::apply(*this, std::move(operands), attributes).front();
}

const Op& findOp(std::string_view name) {
  for (const auto& [prefix, define] : registry().onDemand) {
    if (name.starts_with(prefix)) define();
  }
  const std::scoped_lock lock(registry().mutex);
  if (const auto found = registry().ops.find(name); found != registry().ops.end()) return *found->second;
  std::vector<std::string> known;
  for (const auto& entry : registry().ops) known.emplace_back(entry.first);
  throw UnsupportedError(unknownName("op", name, known));
}

std::vector<const Op*> registeredOps() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<const Op*> ops;
  for (const auto& [name, op] : registry().ops) ops.push_back(op);
  return ops;
}

bool defineOpsOnDemand(std::string_view prefix, void (*define)()) {
  return registry().onDemand.emplace(prefix, define).second;
}

Specs likeInput(const Tensors& inputs, const Attributes& /*attributes*/) { return {specOf(inputs[0])}; }
Tensors zeroGradient(const Backward& /*backward*/) { return {}; }

DataType commonType(const Tensors& operands) {
  std::optional<DataType> tensors;
  std::optional<DataType> literals;
  for (const Tensor& operand : operands) {
    if (!operand.defined()) continue;
    std::optional<DataType>& group = isLiteral(operand) ? literals : tensors;
    group = promote(group.value_or(operand.dtype()), operand.dtype());
  }
  if (!literals) return tensors.value_or(defaultDataType());
  if (tensors && kindOf(*tensors) >= kindOf(*literals)) return *tensors;
  return isFloating(*literals) ? defaultFloatingType() : *literals;
}

Tensors naming(const Op& op, const std::function<Tensors()>& action) {
  thread_local int depth = 0;
  struct Nested {
    Nested() { ++depth; }
    ~Nested() { --depth; }
  } const nested;
  return depth > 1 ? action() : withContext([&] { return op.name; }, action);
}

Tensors resolve(const Op& op, Tensors inputs, const Attributes& attributes,
                const std::function<Tensors(Tensors)>& whole) {
  return naming(op, [&] {
    checkInputs(op, inputs);
    if (op.promotion != Promotion::None) promoteInputs(op, inputs);
    const std::optional<DataType> half = op.widensHalves ? widenHalves(inputs) : std::nullopt;

    const bool isComposite = op.expand && !op.isFused();
    Tensors outputs = isComposite ? op.expand(inputs, attributes) : whole(std::move(inputs));
    if (std::ssize(outputs) < op.outputCount(attributes)) outputs.resize(op.outputCount(attributes));

    for (Tensor& output : outputs) {
      if (half && output.defined() && output.dtype() == DataType::Float32) output = output.castTo(*half);
    }
    return outputs;
  });
}

Tensors apply(const Op& op, Tensors inputs, const Attributes& attributes) {
  std::shared_ptr<Recorder> recorder;
  for (const Tensor& input : inputs) {
    if (input.isSymbolic() && (!recorder || input.impl().recorder->depth() > recorder->depth())) {
      recorder = input.impl().recorder;
    }
  }
  if (recorder) return recorder->record(op, std::move(inputs), attributes);
  return resolve(op, std::move(inputs), attributes,
                 [&](Tensors resolved) { return compute(op, std::move(resolved), attributes); });
}

}  // namespace dl4cpp::nd
