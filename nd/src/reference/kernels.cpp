#include "reference/kernels.h"

#include <algorithm>
#include <array>

#include "engine/resolve.h"
#include "tensor/convert.h"
#include "tensor/memory.h"
#include "tensor/walk.h"

namespace dl4cpp::nd::reference {
namespace {

constexpr const char* kName = "reference";

/// Points `tensors` at `addresses`. In a steady loop they already point there.
void rebind(Tensors& tensors, const std::vector<Argument>& arguments, std::byte* const* addresses) {
  tensors.resize(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].present || (tensors[i].defined() && tensors[i].rawData() == addresses[i])) continue;
    tensors[i] = Tensor::wrap(addresses[i], arguments[i].dtype, arguments[i].shape(), arguments[i].layout.strides);
  }
}

/// Copies row by row, broadcasting the source and converting its dtype.
class Copy {
 public:
  Copy(const Argument& from, const Argument& to)
      : layouts_{broadcast(from.layout, to.shape()), to.layout},
        fromBytes_(sizeOf(from.dtype)),
        toBytes_(sizeOf(to.dtype)),
        convert_(converter(from.dtype, to.dtype)) {
    coalesce(layouts_);
  }

  void operator()(const std::byte* source, std::byte* target) const {
    const Layout& from = layouts_[0];
    const Layout& to = layouts_[1];
    const int64_t count = elementCount(to.shape);
    for (int64_t first = 0; first < count; first += to.shape.back()) {
      convert_(source + offsetOf(from, first) * fromBytes_, from.strides.back(),
               target + offsetOf(to, first) * toBytes_, to.strides.back(), to.shape.back());
    }
  }

 private:
  std::vector<Layout> layouts_;
  int64_t fromBytes_;
  int64_t toBytes_;
  Convert convert_;
};

}  // namespace

void choosePrimitiveLayouts(Call& call) {
  if (!call.op->strided) {
    std::ranges::for_each(call.inputs, &Argument::makeRowMajor);
    return;
  }

  // A layout such as channels-last carries on through the ops that take any.
  const Argument& first = call.inputs[0];
  for (Argument& output : call.outputs) {
    if (first.present && output.rank() == first.rank()) output.makeDense(axisOrder(first.layout));
  }
}

Kernel preparePrimitive(const Call& call) {
  return {kName, {}, [call, inputs = Tensors(), outputs = Tensors()](const Buffers& buffers) mutable {
            rebind(inputs, call.inputs, buffers.inputs);
            rebind(outputs, call.outputs, buffers.outputs);
            naming(*call.op, [&] {
              call.op->kernel(inputs, outputs, call.attributes);
              return Tensors();
            });
          }};
}

Loop loopOf(const Op& op, DataType type) {
  const Elementwise& loops = *op.elementwise;
  const Loop loop = type == DataType::Float32   ? loops.float32
                    : type == DataType::Float64 ? loops.float64
                    : type == DataType::Int64   ? loops.int64
                                                : loops.uint64;
  require(loop != nullptr, "does not take ", type);
  return loop;
}

Kernel prepareProgram(const Call& call) {
  // Each register is a row-major array in scratch memory, so an output may take the place of an input.
  const Program& program = call.program;
  const Argument value = argumentOf(Spec{program.computeType, call.outputs[0].shape()});
  const int64_t count = value.size();
  const int64_t bytes = aligned(count * sizeOf(value.dtype));
  std::vector<Copy> loads;
  std::vector<Loop> loops;
  std::vector<Copy> stores;
  for (const Argument& input : call.inputs) loads.emplace_back(input, value);
  for (const Program::Instruction& instruction : program.instructions)
    loops.push_back(loopOf(*instruction.op, value.dtype));
  for (const Argument& output : call.outputs) stores.emplace_back(value, output);

  return {kName, {.shared = bytes * (std::ssize(loads) + std::ssize(loops))}, [=](const Buffers& buffers) {
            const auto at = [&](size_t index) { return buffers.scratch + index * bytes; };
            for (size_t i = 0; i < loads.size(); ++i) loads[i](buffers.inputs[i], at(i));
            for (size_t i = 0; i < loops.size(); ++i) {
              std::array<const std::byte*, 3> operands{};
              std::ranges::transform(program.instructions[i].operands, operands.begin(), at);
              loops[i](operands[0], operands[1], operands[2], at(loads.size() + i), count);
            }
            for (size_t i = 0; i < stores.size(); ++i) stores[i](at(program.results[i].source), buffers.outputs[i]);
          }};
}

Kernel prepareCopy(const Argument& from, const Argument& to) {
  return {kName, {}, [copy = Copy(from, to)](const Buffers& buffers) { copy(buffers.inputs[0], buffers.outputs[0]); }};
}

}  // namespace dl4cpp::nd::reference
