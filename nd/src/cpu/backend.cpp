#include "engine/backend.h"

#include <algorithm>
#include <map>

#include "cpu/copy.h"
#include "cpu/elementwise/program.h"
#include "cpu/fast_kernel.h"
#include "dl4cpp/nd/execution.h"

namespace dl4cpp::nd {
namespace {

using cpu::FastKernel;

std::map<std::string_view, const FastKernel*>& registry() {
  static std::map<std::string_view, const FastKernel*> kernels;
  return kernels;
}

const FastKernel* willingKernel(const Call& call) {
  const auto found = registry().find(call.op->name);
  if (found == registry().end() || executionConfig().referenceKernels) return nullptr;
  const auto isEmpty = [](const Argument& input) { return input.present && input.size() == 0; };
  if (call.inputs[0].dtype != DataType::Float32 || std::ranges::any_of(call.inputs, isEmpty)) return nullptr;
  return !found->second->accepts || found->second->accepts(call) ? found->second : nullptr;
}

/// Null where the reference kernel runs. An op without one is only ever applied where it has a fast kernel.
const FastKernel* fastKernel(const Call& call) {
  if (call.op->elementwise) return nullptr;
  if (call.op->kernel) return willingKernel(call);
  const auto found = registry().find(call.op->name);
  require(found != registry().end() && call.inputs[0].dtype == DataType::Float32, "has no kernel for these inputs");
  return found->second;
}

bool isCopy(const Call& call) { return call.op == &castOp() && call.program.instructions.size() <= 1; }
bool isProgram(const Call& call) { return call.op->elementwise && call.inputs[0].dtype != DataType::String; }

/// Points `tensors` at `addresses`. In a steady loop they already do.
void rebind(Tensors& tensors, const std::vector<Argument>& arguments, std::byte* const* addresses) {
  tensors.resize(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].present || (tensors[i].defined() && tensors[i].rawData() == addresses[i])) continue;
    tensors[i] = Tensor::wrap(addresses[i], arguments[i].dtype, arguments[i].shape(), arguments[i].layout.strides);
  }
}

Kernel referenceKernel(const Call& call) {
  return {"reference", {}, [call, inputs = Tensors(), outputs = Tensors()](const Buffers& buffers) mutable {
            rebind(inputs, call.inputs, buffers.inputs);
            rebind(outputs, call.outputs, buffers.outputs);
            naming(*call.op, [&] {
              call.op->kernel(inputs, outputs, call.attributes);
              return Tensors();
            });
          }};
}

}  // namespace

cpu::FastKernel::FastKernel(const FastKernelDefinition& definition) : FastKernelDefinition(definition) {
  registry().emplace(op, this);
}

bool backend::hasKernel(const Op& op, const Tensors& inputs, const Attributes& attributes) {
  Call call{.op = &op, .attributes = attributes};
  for (const Tensor& input : inputs) {
    call.inputs.push_back(input.defined() ? Argument{true, input.dtype(), denseLayout(input.shape())} : Argument());
  }
  return willingKernel(call) != nullptr;
}

void backend::arrange(Call& call) {
  if (isProgram(call)) return cpu::arrangeProgram(call);
  if (const FastKernel* kernel = fastKernel(call)) return kernel->arrange(call);
  if (!call.op->strided) {
    std::ranges::for_each(call.inputs, &Argument::makeRowMajor);
    return;
  }

  // Keeps a layout such as channels-last going through ops that take any.
  const Argument& first = call.inputs[0];
  for (Argument& output : call.outputs) {
    if (first.present && output.rank() == first.rank()) output.makeDense(axisOrder(first.layout));
  }
}

std::optional<Overwrite> backend::overwrite(const Call& call) {
  const FastKernel* kernel = fastKernel(call);
  return kernel && kernel->overwrite ? kernel->overwrite(call) : std::nullopt;
}

Kernel backend::prepare(const Call& call) {
  if (isCopy(call)) return cpu::prepareCopy(call.inputs[0], call.outputs[0]);
  if (isProgram(call)) return cpu::prepareProgram(call);
  const FastKernel* kernel = fastKernel(call);
  return kernel ? kernel->prepare(call) : referenceKernel(call);
}

std::optional<Kernel> backend::prepareWithSequel(const Call& host, const Call& sequel, bool onlyPasses) {
  const FastKernel* first = fastKernel(host);
  if (!first || !first->withSequel || isCopy(sequel)) return std::nullopt;
  if (isProgram(sequel)) {
    if (sequel.program.computeType != DataType::Float32) return std::nullopt;
    return first->withSequel(host, {host, cpu::stretchwiseProgram(sequel), onlyPasses});
  }
  const FastKernel* second = fastKernel(sequel);
  if (!second || !second->asSequel) return std::nullopt;
  return first->withSequel(host, {host, second->asSequel(sequel), onlyPasses});
}

std::optional<Kernel> backend::prepareWithPrequel(const Call& host, size_t input, const Call& prequel) {
  const FastKernel* first = fastKernel(prequel);
  const FastKernel* second = fastKernel(host);
  if (!first || !first->asPrequel || !second || !second->withPrequel) return std::nullopt;
  return second->withPrequel(host, input, {host, first->asPrequel(prequel), /*passing=*/true});
}

}  // namespace dl4cpp::nd
