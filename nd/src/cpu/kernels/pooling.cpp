#include "cpu/simd/pooling.h"

#include <limits>

#include "cpu/chained_kernel.h"
#include "cpu/convolution/padded_image.h"
#include "cpu/fast_kernel.h"
#include "cpu/simd/loops.h"

namespace dl4cpp::nd::cpu {
namespace {

/// Runs a function on each example of a batch.
class Pooling {
 public:
  Pooling(const Call& call, const Argument& x)
      : name_(call.op->name),
        window_(x.shape(), call.attributes.integers("kernel"), call.attributes),
        image_(window_, x.dim(1)),
        batch_(x.dim(0)),
        channels_(x.dim(1)),
        overlap_(
            std::ranges::any_of(window_.axes, [](const WindowAxis& axis) { return axis.stride < axis.extent(); })) {}

  /// One over the number of cells that each position averages.
  std::vector<float> scales(bool countPadding) const {
    const PaddedImage plane(window_, 1);
    const std::vector<float> ones(plane.unpaddedSize(), 1);
    std::vector<float> padded(plane.size(), countPadding ? 1 : 0);
    const float* counted = plane.place(ones.data(), padded.data());
    std::vector<float> scales;
    for (const int64_t position : plane.positions()) {
      float count = 0;
      for (const int64_t cell : plane.cells()) count += counted[position + cell];
      scales.push_back(1 / std::max(count, 1.0F));
    }
    return scales;
  }

  /// Calls `pool(buffers, windows, padded example of input 0, its place in output 0, its offset in any other)`.
  template <class Pool>
  TiledKernel forward(float padding, Pool pool) const {
    const auto run = [self = *this, padding, pool](const Buffers& buffers, Range tile, const float* x) {
      auto* padded = reinterpret_cast<float*>(buffers.scratch);
      const int64_t size = self.image_.unpaddedSize();
      self.image_.prepare(padded, padding);
      for (int64_t i = tile.begin / size; i < tile.end / size; ++i, x += size) {
        const int64_t at = i * self.outputSize();
        pool(buffers, self.windows(), self.image_.place(x, padded), buffers.out(0) + at, at);
      }
    };
    return {name_, image_.unpaddedSize(), paddedBytes(), run};
  }

  /// Calls `spread(buffers, windows, offset in the inputs, padded example of output 0)`.
  template <class Spread>
  TiledKernel backward(Spread spread) const {
    const bool coversImage = !overlap_ && outputSize() * window_.cellCount() == image_.size();
    const auto run = [self = *this, coversImage, spread](const Buffers& buffers, Range tile, float* gradient) {
      const int64_t size = self.image_.unpaddedSize();
      for (int64_t i = tile.begin / size; i < tile.end / size; ++i, gradient += size) {
        self.image_.produce(gradient, reinterpret_cast<float*>(buffers.scratch), [&](float* target) {
          if (!coversImage) std::fill_n(target, self.image_.size(), 0.0F);
          spread(buffers, self.windows(), i * self.outputSize(), target);
        });
      }
    };
    return {name_, image_.unpaddedSize(), paddedBytes(), run};
  }

 private:
  int64_t paddedBytes() const { return image_.hasPadding() ? image_.size() * int64_t{sizeof(float)} : 0; }
  int64_t outputSize() const { return std::ssize(image_.positions()) * channels_; }
  simd::Windows windows() const { return {image_.positions(), image_.cells(), channels_, overlap_}; }

  std::string name_;
  Window window_;
  PaddedImage image_;
  int64_t batch_;
  int64_t channels_;
  bool overlap_;
};

TiledKernel maxOf(const Call& call) {
  const auto pool = [](const Buffers& buffers, const simd::Windows& windows, const float* x, float* y, int64_t at) {
    simd::maxPool(windows, x, y, buffers.out(1) + at);
  };
  return Pooling(call, call.inputs[0]).forward(-std::numeric_limits<float>::infinity(), pool);
}

TiledKernel maxGradientOf(const Call& call) {
  const auto spread = [](const Buffers& buffers, const simd::Windows& windows, int64_t at, float* target) {
    simd::maxPoolGradient(windows, buffers.in(0) + at, buffers.in(1) + at, target);
  };
  return Pooling(call, call.outputs[0]).backward(spread);
}

TiledKernel averageOf(const Call& call) {
  const Pooling pooling(call, call.inputs[0]);
  return pooling.forward(0, [scales = pooling.scales(call.attributes.flag("count_padding"))](
                                const Buffers&, const simd::Windows& windows, const float* x, float* y, int64_t) {
    simd::sumPool(windows, scales.data(), x, y);
  });
}

TiledKernel averageGradientOf(const Call& call) {
  const Pooling pooling(call, call.outputs[0]);
  return pooling.backward([scales = pooling.scales(call.attributes.flag("count_padding"))](
                              const Buffers& buffers, const simd::Windows& windows, int64_t at, float* target) {
    simd::sumPoolGradient(windows, scales.data(), buffers.in(0) + at, target);
  });
}

/// A pass as a kernel by itself. Its tiles are of the first input, or going backward of the output.
template <TiledKernel (*kPass)(const Call&), bool kIsForward>
FastKernelDefinition pass(std::string_view op) {
  const auto prepare = [](const Call& call) -> Kernel {
    const TiledKernel pass = kPass(call);
    const int64_t batch = call.inputs[0].dim(0);
    const int64_t work =
        (kIsForward ? call.outputs : call.inputs)[0].size() / batch * elementCount(call.attributes.integers("kernel"));
    const int tasks = threadsFor(batch, work);
    ScratchPlan scratch;
    const auto padded = scratch.bytesEach(pass.scratchBytes, tasks);
    return {"channels last", scratch.needs(), [=](const Buffers& buffers) {
              auto* images = reinterpret_cast<float*>((kIsForward ? buffers.inputs : buffers.outputs)[0]);
              parallelRanges(tasks, batch, work, [&](int task, Range examples) {
                const Range tile{examples.begin * pass.unit, examples.end * pass.unit};
                pass.run({buffers.inputs, buffers.outputs, padded.in<std::byte>(buffers, task)}, tile,
                         images + tile.begin);
              });
            }};
  };
  return {.op = op,
          .accepts = [](const Call& call) { return hasPlainPadding(call.attributes); },
          .arrange = [](Call& call) { arrangeAll(call, channelsLast(call.inputs[0].rank())); },
          .prepare = prepare,
          .asConsumer = kIsForward ? kPass : nullptr,
          .asProducer = kIsForward ? nullptr : kPass};
}

const FastKernel kMaxPool(pass<maxOf, true>("max_pool"));
const FastKernel kMaxPoolGradient(pass<maxGradientOf, false>("max_pool_gradient"));
const FastKernel kAveragePool(pass<averageOf, true>("average_pool"));
const FastKernel kAveragePoolGradient(pass<averageGradientOf, false>("average_pool_gradient"));

}  // namespace
}  // namespace dl4cpp::nd::cpu
