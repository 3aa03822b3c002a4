#include "cpu/onednn.h"

#include <oneapi/dnnl/dnnl.hpp>
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#elif DNNL_CPU_RUNTIME == DNNL_RUNTIME_TBB
#include <oneapi/tbb/task_group.h>
#endif

#include "cpu/epilogue.h"
#include "cpu/fast_kernel.h"
#include "dl4cpp/nd/execution.h"
#include "ops/neural/window.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {
namespace {

using Descriptor = dnnl::memory::desc;
using Type = dnnl::memory::data_type;

const dnnl::engine& engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
/// Lends oneDNN the threads that all other kernels use.
class Threads final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  // A primitive is tuned for the thread count that holds when it is made.
  Threads() { dnnl_threadpool_interop_set_max_concurrency(count_); }

  int get_num_threads() const override { return count_; }
  bool get_in_parallel() const override { return count_ > 1 && availableThreads() == 1; }
  uint64_t get_flags() const override { return 0; }
  void parallel_for(int tasks, const std::function<void(int, int)>& body) override {
    parallelTasks(tasks, [&](int task) { body(task, tasks); });
  }
  void wait() {}  // NOLINT(modernize-use-override): older versions do not have it.

  dnnl::stream stream() { return dnnl::threadpool_interop::make_stream(engine(), this); }

 private:
  int count_ = availableThreads();
};
#else
struct Threads {
  dnnl::stream stream() { return dnnl::stream(engine()); }
};
#endif

/// Runs primitives. A oneDNN that is built on TBB starts its own loops, which a cancelled group of the caller's would
/// otherwise skip.
template <class Work>
void uncancelled(const Work& work) {
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_TBB
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::task_group(context).run_and_wait(work);
#else
  work();
#endif
}

Descriptor describe(const Layout& layout) { return {layout.shape, Type::f32, layout.strides}; }

/// The same shape in `type`, laid out as the primitive likes best.
Descriptor anyLayout(const Descriptor& like, Type type) {
  return {like.get_dims(), type, dnnl::memory::format_tag::any};
}

/// Whether the epilogue has more than a bias, and so gets a pass of its own. oneDNN's ReLU would turn NaN into 0.
bool finishesApart(const Call& call) { return call.epilogue.relu || call.epilogue.addend || call.epilogue.reluMask; }

dnnl::primitive_attr settings() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  // The default follows ONEDNN_DEFAULT_FPMATH_MODE, or whatever the host has set, and may round float32 to bfloat16.
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

bool isFast(const dnnl::primitive_desc& primitive) {
  return primitive && !std::string_view(primitive.impl_info_str()).starts_with("ref");
}

/// A primitive, between the reorders that its arguments need. All working memory is the kernel's scratch.
class Sequence {
 public:
  /// Binds `role` to the kernel's input or output `index`, which is laid out as `actual`.
  struct Binding {
    int role;
    bool isOutput;
    size_t index;
    Descriptor actual;
  };

  Threads threads;

  void build(const dnnl::primitive_desc& primitive, const std::vector<Binding>& bindings) {
    Arguments arguments;
    std::vector<std::pair<dnnl::memory, dnnl::memory>> results;
    for (const Binding& binding : bindings) {
      const dnnl::memory outside(binding.actual, engine(), nullptr);
      outside_.emplace_back(binding, outside);
      const Descriptor wanted = primitive.query_md(dnnl::query::exec_arg_md, binding.role);
      const dnnl::memory& inside = arguments[binding.role] = wanted == binding.actual ? outside : inScratch(wanted);
      if (wanted == binding.actual) continue;
      if (binding.isOutput) {
        results.emplace_back(inside, outside);
      } else {
        addReorder(outside, inside);
      }
    }
    add(primitive, std::move(arguments));
    for (const auto& [from, to] : results) addReorder(from, to);
  }

  Scratch scratch() const { return scratch_.needs(); }

  void run(const Buffers& buffers) {
    for (const auto& [binding, memory] : outside_) {
      memory.set_data_handle((binding.isOutput ? buffers.outputs : buffers.inputs)[binding.index]);
    }
    for (const auto& [region, memory] : inside_) memory.set_data_handle(region.in(buffers));
    for (const auto& [primitive, arguments] : steps_) primitive.execute(stream_, arguments);
    stream_.wait();
  }

 private:
  using Arguments = std::unordered_map<int, dnnl::memory>;

  dnnl::memory inScratch(const Descriptor& descriptor) {
    const auto floats = ceilDiv(static_cast<int64_t>(descriptor.get_size()), sizeof(float));
    return inside_.emplace_back(scratch_.floats(floats), dnnl::memory(descriptor, engine(), nullptr)).second;
  }

  void add(const dnnl::primitive_desc_base& primitive, Arguments arguments) {
    arguments[DNNL_ARG_SCRATCHPAD] = inScratch(primitive.scratchpad_desc());
    steps_.emplace_back(dnnl::primitive(primitive.get()), std::move(arguments));
  }

  void addReorder(const dnnl::memory& from, const dnnl::memory& to) {
    add(dnnl::reorder::primitive_desc(from, to, settings()), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  }

  dnnl::stream stream_ = threads.stream();
  ScratchPlan scratch_;
  std::vector<std::pair<Binding, dnnl::memory>> outside_;
  std::vector<std::pair<ScratchPlan::Shared, dnnl::memory>> inside_;
  std::vector<std::pair<dnnl::primitive, Arguments>> steps_;
};

Kernel kernelOf(const Call& call, const std::shared_ptr<Sequence>& sequence, const dnnl::primitive_desc& primitive,
                const std::vector<Sequence::Binding>& bindings) {
  sequence->build(primitive, bindings);
  const int64_t unfinished = finishesApart(call) ? call.outputs[0].size() : 0;
  // Every primitive has a source or weights among its operands.
  const bool bf16 =
      primitive.src_desc().get_data_type() == Type::bf16 || primitive.weights_desc().get_data_type() == Type::bf16;
  return {str("onednn:", primitive.impl_info_str(), bf16 ? " bf16" : ""), sequence->scratch(),
          [sequence, unfinished, epilogue = EpilogueBinding(call)](const Buffers& buffers) {
            uncancelled([&] { sequence->run(buffers); });
            simd::Epilogue rest = epilogue.in(buffers);
            rest.bias = nullptr;
            parallelFor(unfinished, 1, [&](int64_t begin, int64_t end) {
              simd::finish(rest.from(begin), buffers.out(0) + begin, end - begin);
            });
          }};
}

/// The three tensors of a convolution. Each of its three ops computes one of them from the other two.
struct Convolution {
  enum class Result : uint8_t { Output, Input, Weights };

  Result result;
  Descriptor x;
  Descriptor weights;
  Descriptor y;
  Descriptor bias;
  Window window;

  /// With `looseLayouts`, oneDNN may also choose the layout of the activations.
  dnnl::primitive_desc primitive(Type operands, bool looseLayouts) const {
    const auto typeOf = [&](Result role) { return role == result ? Type::f32 : operands; };
    const auto activation = [&](const Descriptor& given, Type type) {
      return looseLayouts ? anyLayout(given, type) : Descriptor(given.get_dims(), type, given.get_strides());
    };
    const Descriptor source = activation(x, typeOf(Result::Input));
    const Descriptor filters = anyLayout(weights, typeOf(Result::Weights));
    const Descriptor target = activation(y, typeOf(Result::Output));
    const Shape stride = window.each(&WindowAxis::stride);
    const Shape gaps = window.each([](const WindowAxis& axis) { return axis.dilation - 1; });
    const Shape before = window.each(&WindowAxis::before);
    const Shape after = window.each(&WindowAxis::after);
    constexpr auto kDirect = dnnl::algorithm::convolution_direct;
    constexpr bool kMayFail = true;

    // The backward passes take this as a hint, so its operands have one type whichever tensor is the result.
    dnnl::convolution_forward::primitive_desc forward(engine(), dnnl::prop_kind::forward_inference, kDirect,
                                                      activation(x, operands), anyLayout(weights, operands), bias,
                                                      target, stride, gaps, before, after, settings(), kMayFail);
    if (result == Result::Output || !forward) return forward;
    if (result == Result::Input) {
      return dnnl::convolution_backward_data::primitive_desc(engine(), kDirect, source, filters, target, stride, gaps,
                                                             before, after, forward, settings(), kMayFail);
    }
    return dnnl::convolution_backward_weights::primitive_desc(engine(), kDirect, source, filters, target, stride, gaps,
                                                              before, after, forward, settings(), kMayFail);
  }

  dnnl::primitive_desc bestPrimitive() const {
    for (const Type operands : {Type::bf16, Type::f32}) {
      for (const bool looseLayouts : {false, true}) {
        if (dnnl::primitive_desc found = primitive(operands, looseLayouts); isFast(found)) return found;
      }
    }
    dnnl::primitive_desc slow = primitive(Type::f32, /*looseLayouts=*/true);
    if (!slow) throw UnsupportedError("oneDNN has no convolution for these shapes");
    return slow;
  }
};

/// With groups, oneDNN wants them as an axis of their own.
Descriptor describeWeights(const Argument& weights, int64_t groups) {
  Shape shape = weights.shape();
  if (groups > 1) {
    shape[0] /= groups;
    shape.insert(shape.begin(), groups);
  }
  return describe(denseLayout(shape));
}

Descriptor describeActivation(const Argument& activation) {
  return describe(denseLayout(activation.shape(), channelsLast(activation.rank())));
}

Kernel prepareConvolution(const Call& call) {
  using enum Convolution::Result;
  const auto result = call.op->name == "convolution"           ? Output
                      : call.op->name == "convolution_adjoint" ? Input
                                                               : Weights;
  const Argument& x = result == Input ? call.outputs[0] : call.inputs[0];
  const Argument& weights = result == Weights ? call.outputs[0] : call.inputs[1];
  const Argument& y = result == Output ? call.outputs[0] : call.inputs[result == Input ? 0 : 1];
  const bool hasBias = biasOf(call).has_value();

  const auto sequence = std::make_shared<Sequence>();
  const Convolution convolution{result,
                                describeActivation(x),
                                describeWeights(weights, call.attributes.integer("groups")),
                                describeActivation(y),
                                hasBias ? describe(denseLayout(call.inputs[2].shape())) : Descriptor(),
                                Window(x.shape(), spatial(weights.shape()), call.attributes)};
  std::vector<Sequence::Binding> bindings{
      {result == Input ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, result == Input, 0, convolution.x},
      {result == Weights ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, result == Weights, result == Weights ? 0U : 1U,
       convolution.weights},
      {result == Output ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, result == Output, result == Weights ? 1U : 0U,
       convolution.y}};
  if (hasBias) bindings.push_back({DNNL_ARG_BIAS, false, 2, convolution.bias});
  return kernelOf(call, sequence, convolution.bestPrimitive(), bindings);
}

std::optional<Kernel> prepareMatmul(const Call& call, const Layout& a, const Layout& b) {
  const bool hasBias = biasOf(call).has_value();
  const auto sequence = std::make_shared<Sequence>();
  const Descriptor c = describe(denseLayout({a.shape[0], b.shape[1]}));
  const Descriptor bias = hasBias ? describe(denseLayout({1, b.shape[1]})) : Descriptor();
  const dnnl::matmul::primitive_desc primitive(engine(), {a.shape, Type::bf16, a.strides},
                                               {b.shape, Type::bf16, b.strides}, bias, c, settings(),
                                               /*allow_empty=*/true);
  if (!isFast(primitive)) return std::nullopt;

  std::vector<Sequence::Binding> bindings{
      {DNNL_ARG_SRC, false, 0, describe(a)}, {DNNL_ARG_WEIGHTS, false, 1, describe(b)}, {DNNL_ARG_DST, true, 0, c}};
  if (hasBias) bindings.push_back({DNNL_ARG_BIAS, false, 2, bias});
  return kernelOf(call, sequence, primitive, bindings);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const OneDnn dl4cppPlugin{prepareConvolution, prepareMatmul};

}  // namespace dl4cpp::nd::cpu
