#include "engine/eager.h"

#include <algorithm>
#include <utility>

#include "backend/backend.h"
#include "engine/observe.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

std::vector<Argument> argumentsOf(const Tensors& tensors) {
  std::vector<Argument> arguments;
  arguments.reserve(tensors.size());
  for (const Tensor& tensor : tensors) arguments.push_back(argumentOf(tensor));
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

void run(const Backend& backend, const Call& call, const Tensors& inputs, const Tensors& outputs) {
  if (std::ranges::all_of(outputs, [](const Tensor& output) { return output.size() == 0; })) return;
  const Kernel kernel = backend.prepare(call);
  std::vector<std::byte*> addresses;
  for (const Tensors* tensors : {&inputs, &outputs}) {
    for (const Tensor& tensor : *tensors) {
      addresses.push_back(tensor.defined() ? static_cast<std::byte*>(tensor.rawData()) : nullptr);
    }
  }
  Storage packed;
  if (const std::optional<Packing>& packing = kernel.packing) {
    packed = backend.allocate(packing->bytes, Backend::Owner::Tensor);
    std::byte* const plain = std::exchange(addresses[packing->input], packed.data);
    packing->run({&plain, &addresses[packing->input]});
  }
  const int64_t scratchBytes = kernel.scratch.total();
  const Storage scratch = scratchBytes > 0 ? backend.allocate(scratchBytes, Backend::Owner::Tensor) : Storage();
  const Buffers buffers{addresses.data(), addresses.data() + inputs.size(), scratch.data,
                        scratch.data + kernel.scratch.shared, kernel.scratch.eachTask};
  const auto work = [&] {
    kernel.run(buffers);
    backend.synchronize();
  };
  isObserved() ? observe(call.op->name, kernel.name, inputs, outputs, work) : work();
}

Tensor allocateFor(const Argument& argument, Device device) {
  return emptyInOrder(argument.shape(), argument.dtype, axisOrder(argument.layout), device);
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

Tensors compute(const Op& op, Tensors inputs, const Attributes& attributes) {
  if (op.evaluate) return computeDynamic(op, inputs, attributes);
  const Specs specs = op.infer(inputs, attributes);
  if (op.view) return {computeView(op, inputs[0], attributes)};

  const Device device = deviceOf(inputs);
  const Backend& backend = backendFor(device);
  Call call{.op = &op, .attributes = attributes, .inputs = argumentsOf(inputs)};
  for (const Spec& spec : specs) call.outputs.push_back(argumentOf(spec));
  if (op.isFused() && !backend.supports(call)) return op.expand(inputs, attributes);
  if (op.elementwise) call.program = programOf(op, inputs, specs[0].dtype);
  backend.chooseLayouts(call);

  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined() || call.inputs[i].layout == layoutOf(inputs[i])) continue;
    const Tensor copy = allocateFor(call.inputs[i], device);
    copyElements(inputs[i], copy);
    inputs[i] = copy;
  }
  Tensors outputs;
  for (const Argument& output : call.outputs) outputs.push_back(allocateFor(output, device));
  run(backend, call, inputs, outputs);
  return outputs;
}

void computeInto(const Op& op, const Tensors& inputs, const Tensor& target) {
  const Tensors outputs{target};
  const Call call{&op, {}, programOf(op, inputs, target.dtype()), argumentsOf(inputs), argumentsOf(outputs)};
  run(backendFor(deviceOf(outputs)), call, inputs, outputs);
}

void copyElements(const Tensor& source, const Tensor& target) {
  if (target.size() == 0) return;
  const Backend& backend = backendFor(target.impl().storage.device);
  backend.copy(source, target);
  backend.synchronize();
}

}  // namespace dl4cpp::nd
