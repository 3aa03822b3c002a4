#include <algorithm>
#include <utility>

#include "engine/backend.h"
#include "engine/observe.h"
#include "tensor/dispatch.h"
#include "tensor/impl.h"
#include "tensor/memory.h"

namespace dl4cpp::nd {
namespace {

std::vector<Argument> argumentsOf(const Tensors& tensors) {
  std::vector<Argument> arguments(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].defined()) arguments[i] = {true, tensors[i].dtype(), layoutOf(tensors[i])};
  }
  return arguments;
}

Program programOf(const Op& op, const Tensors& inputs, DataType output) {
  std::vector<DataType> dtypes;
  Program::Instruction instruction{&op};
  for (const Tensor& input : inputs) {
    instruction.operands.push_back(static_cast<int>(dtypes.size()));
    dtypes.push_back(input.dtype());
  }
  return {computeTypeFor(dtypes, output), {instruction}, {{.source = static_cast<int>(inputs.size())}}};
}

void run(const Call& call, const Tensors& inputs, const Tensors& outputs) {
  if (std::ranges::all_of(outputs, [](const Tensor& output) { return output.size() == 0; })) return;
  const Kernel kernel = backend::prepare(call);
  std::vector<std::byte*> addresses;
  for (const Tensors* tensors : {&inputs, &outputs}) {
    for (const Tensor& tensor : *tensors) {
      addresses.push_back(tensor.defined() ? static_cast<std::byte*>(tensor.rawData()) : nullptr);
    }
  }
  std::shared_ptr<std::byte> packed;
  if (const std::optional<Packing>& packing = kernel.packing) {
    packed = allocate(packing->bytes);
    std::byte* const plain = std::exchange(addresses[packing->input], packed.get());
    packing->run({&plain, &addresses[packing->input], nullptr});
  }
  const auto scratch = kernel.scratch.total() > 0 ? allocate(kernel.scratch.total()) : nullptr;
  const Buffers buffers{addresses.data(), addresses.data() + inputs.size(), scratch.get(),
                        scratch.get() + kernel.scratch.shared, kernel.scratch.eachTask};
  if (!isObserved()) return kernel.run(buffers);
  observe(call.op->name, kernel.name, inputs, outputs, [&] { kernel.run(buffers); });
}

Tensor allocateFor(const Argument& argument) {
  return emptyInOrder(argument.shape(), argument.dtype, axisOrder(argument.layout));
}

Tensor computeView(const Op& op, const Tensor& input, const Attributes& attributes) {
  if (auto layout = op.view(layoutOf(input), attributes)) return viewOf(input, std::move(*layout));
  return computeView(op, input.dup(), attributes);
}

Tensors computeDynamic(const Op& op, const Tensors& inputs, const Attributes& attributes) {
  Tensors outputs;
  observe(op.name, "interpreted", inputs, outputs, [&] { outputs = op.evaluate(inputs, attributes); });
  return outputs;
}

}  // namespace

void Argument::makeDense(const Axes& order) {
  if (present && !isDense(layout, order)) layout = denseLayout(layout.shape, order);
}

DataType computeTypeFor(const std::vector<DataType>& inputs, DataType output) {
  const auto numeric = std::ranges::find_if(inputs, [](DataType dtype) { return dtype != DataType::Bool; });
  return computeType(numeric == inputs.end() ? output : *numeric);
}

Tensors compute(const Op& op, Tensors inputs, const Attributes& attributes) {
  if (op.evaluate) return computeDynamic(op, inputs, attributes);
  const Specs specs = op.infer(inputs, attributes);
  if (op.view) return {computeView(op, inputs[0], attributes)};

  Call call{.op = &op, .attributes = attributes, .inputs = argumentsOf(inputs)};
  for (const Spec& spec : specs) {
    elementCount(spec.shape);
    call.outputs.push_back({true, spec.dtype, denseLayout(spec.shape)});
  }
  if (op.elementwise) call.program = programOf(op, inputs, specs[0].dtype);
  backend::arrange(call);

  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined() || call.inputs[i].layout == layoutOf(inputs[i])) continue;
    const Tensor copy = allocateFor(call.inputs[i]);
    copyElements(inputs[i], copy);
    inputs[i] = copy;
  }
  Tensors outputs;
  for (const Argument& output : call.outputs) outputs.push_back(allocateFor(output));
  run(call, inputs, outputs);
  return outputs;
}

void computeInto(const Op& op, const Tensors& inputs, const Tensor& target) {
  const Tensors outputs{target};
  run({&op, {}, programOf(op, inputs, target.dtype()), argumentsOf(inputs), argumentsOf(outputs)}, inputs, outputs);
}

void copyElements(const Tensor& source, const Tensor& target) {
  if (target.size() == 0) return;
  const std::array addresses{static_cast<std::byte*>(source.rawData()), static_cast<std::byte*>(target.rawData())};
  const Call call{.op = &castOp(), .inputs = argumentsOf({source}), .outputs = argumentsOf({target})};
  backend::prepare(call).run({addresses.data(), addresses.data() + 1, nullptr});
}

}  // namespace dl4cpp::nd
