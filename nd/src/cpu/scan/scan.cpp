#include <memory>

#include "compiler/compile.h"
#include "cpu/fast_kernel.h"
#include "cpu/scan/rows.h"
#include "dl4cpp/nd/execution.h"
#include "tensor/walk.h"
#include "threads/parallel.h"

// The body of a scan is compiled into a plan of its own, which runs once for each step.
namespace dl4cpp::nd::cpu {
namespace {

/// With fewer rows than this, a thread's time goes on reading the weights.
constexpr int64_t kMinRows = 4;

int64_t bytesOf(const Spec& spec) { return elementCount(spec.shape) * sizeOf(spec.dtype); }

/// Estimates one step, in the units of `threadsFor`.
int64_t workOf(const ScanBody& body) {
  int64_t work = 0;
  for (const Trace::Node* node : body.trace->nodesBetween(body.inputs, body.outputs)) {
    const Shape& result = body.trace->spec(node->outputs[0]).shape;
    const bool isLayer = node->op->traits.weightsOutputAxis && result[1] > 0;
    const int64_t depth = isLayer ? elementCount(body.trace->spec(node->inputs[1]).shape) / result[1] : 0;
    if (!node->op->view) work += elementCount(result) * (1 + depth / 16);
  }
  return work;
}

/// Takes some rows of the batch, or all of it, through the steps.
class StepLoop {
 public:
  /// With `rowwise`, `body` is for the rows from `firstRow` on.
  StepLoop(const Call& call, const ScanBody& body, int64_t firstRow, const RowwiseBody* rowwise, ScratchPlan& scratch)
      : steps_(call.attributes.integer("steps")), reverse_(call.attributes.flag("reverse")), plan_(planOf(body)) {
    const auto walk = [&](const Argument& whole, bool isSequence, bool hasRows) {
      const int64_t bytes = sizeOf(whole.dtype);
      const size_t rowAxis = isSequence ? 1 : 0;
      return Walk{hasRows ? firstRow * whole.stride(rowAxis) * bytes : 0, isSequence ? whole.stride(0) * bytes : 0};
    };
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      inputWalks_.push_back(walk(call.inputs[i], body.isSequence(i), rowwise && rowwise->hasRows(i)));
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      outputWalks_.push_back(walk(call.outputs[i], i >= body.carries, rowwise != nullptr));
    }
    for (size_t i = 0; i < body.carries; ++i) {
      carries_.push_back(scratch.floats(ceilDiv(bytesOf(body.trace->spec(body.inputs[i])), sizeof(float)), 2));
    }
    arena_ = scratch.floats(ceilDiv(plan_.arenaBytes(), sizeof(float)));
    inputs_.resize(inputWalks_.size());
    outputs_.resize(outputWalks_.size());
  }

  void run(const Buffers& buffers) {
    const auto bytesAt = [](float* address) { return reinterpret_cast<std::byte*>(address); };
    for (int64_t done = 0; done < steps_; ++done) {
      const int64_t step = reverse_ ? steps_ - 1 - done : done;
      for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i] = inputWalks_[i].at(buffers.inputs[i], step);
      for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = outputWalks_[i].at(buffers.outputs[i], step);
      // Between the first step and the last, the carry goes back and forth between two copies.
      for (size_t i = 0; i < carries_.size(); ++i) {
        if (done > 0) inputs_[i] = bytesAt(carries_[i].in(buffers, done % 2));
        if (done + 1 < steps_) outputs_[i] = bytesAt(carries_[i].in(buffers, (done + 1) % 2));
      }
      plan_.iterate(inputs_, outputs_, bytesAt(arena_.in(buffers)), done == 0);
    }
  }

 private:
  /// Says in bytes where this loop's part of an input or output starts, and how far it moves with each step.
  struct Walk {
    int64_t offset;
    int64_t stride;

    std::byte* at(std::byte* whole, int64_t step) const { return whole + offset + step * stride; }
  };

  static Plan planOf(const ScanBody& body) {
    const auto invariants = std::span(body.inputs).subspan(body.carries + body.sequences);
    return compile(*body.trace, body.inputs, body.outputs, backendFor(Device::Cpu),
                   {.isLoopBody = true, .invariants = {invariants.begin(), invariants.end()}});
  }

  int64_t steps_;
  bool reverse_;
  Plan plan_;
  std::vector<Walk> inputWalks_;
  std::vector<Walk> outputWalks_;
  std::vector<ScratchPlan::Shared> carries_;
  ScratchPlan::Shared arena_;
  std::vector<std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
};

Kernel prepare(const Call& call) {
  const ScanBody& body = call.attributes.scanBody("body");
  const std::optional<RowwiseBody> rowwise = RowwiseBody::of(body);
  const int64_t rows = rowwise ? call.inputs[0].dim(0) : 1;
  const int64_t work = workOf(body);
  const int tasks = threadsFor(rows / kMinRows, call.attributes.integer("steps") * work * kMinRows / rows);

  ScratchPlan scratch;
  const auto loops = std::make_shared<std::vector<StepLoop>>();
  // Where there are few rows and large weights, it is better that threads share each kernel of a step.
  if (tasks == 1 || tasks < threadsFor(work / 4, 1)) {
    loops->emplace_back(call, body.copied(), 0, nullptr, scratch);
  } else {
    ExecutionConfig alone = executionConfig();
    alone.threads = 1;
    const ExecutionScope scope(alone);
    for (int task = 0; task < tasks; ++task) {
      const Range own = chunkOf(rows, task, tasks);
      loops->emplace_back(call, rowwise->withRows(own.size()), own.begin, &*rowwise, scratch);
    }
  }
  return {loops->size() > 1 ? "loop by rows" : "loop", scratch.needs(), [loops](const Buffers& buffers) {
            parallelTasks(static_cast<int>(loops->size()), [&](int task) { (*loops)[task].run(buffers); });
          }};
}

/// The steps of a sequence may lie any distance apart, so one that repeats a single step is never written out.
void arrange(Call& call) {
  const ScanBody& body = call.attributes.scanBody("body");
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    Argument& input = call.inputs[i];
    const bool hasDenseSteps = body.isSequence(i) && isDense(withoutAxis(input.layout, 0), allAxes(input.rank() - 1));
    if (!hasDenseSteps) input.makeRowMajor();
  }
}

const FastKernel kScan({
    .op = "scan",
    .takesAnyNumbers = true,
    // Unrolled, each op can be blamed for what is not finite.
    .accepts = [](const Call&) { return executionConfig().optimize && !executionConfig().checkFinite; },
    .arrange = arrange,
    .prepare = prepare,
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
