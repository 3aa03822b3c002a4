#include "cpu/simd/pooling.h"

#include <limits>

#include "cpu/fast_kernel.h"
#include "cpu/padded_image.h"
#include "cpu/sequel.h"

namespace dl4cpp::nd::cpu {
namespace {

/// Runs a function on each example of a batch.
class Pooling {
 public:
  Pooling(const Argument& x, const Attributes& attributes)
      : window_(x.shape(), attributes.integers("kernel"), attributes),
        image_(window_, x.dim(1)),
        batch_(x.dim(0)),
        channels_(x.dim(1)),
        tasks_(threadsFor(batch_, work())),
        overlap_(std::ranges::any_of(window_.axes, [](const WindowAxis& axis) { return axis.stride < axis.extent(); })),
        padded_(scratch_.floats(image_.hasPadding() ? image_.size() : 0, tasks_)) {}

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

  /// Calls `pool(buffers, windows, padded example of input 0, offset in the outputs)`.
  template <class Pool>
  Follower forward(float padding, Pool pool) const {
    const auto run = [self = *this, padding, pool](const Buffers& buffers, Range stretch, const float* x) {
      auto* padded = reinterpret_cast<float*>(buffers.scratch);
      const int64_t size = self.image_.unpaddedSize();
      self.image_.prepare(padded, padding);
      for (int64_t i = stretch.begin / size; i < stretch.end / size; ++i, x += size) {
        pool(buffers, self.windows(), self.image_.place(x, padded), i * self.outputSize());
      }
    };
    return {"pooling", image_.unpaddedSize(), padded_.bytesEach, run};
  }

  /// What `forward` gave, as a kernel by itself.
  Kernel alone(const Follower& forward) const {
    return kernel([forward](const Pooling&, const Buffers& buffers, Range examples, float* padded) {
      const Range stretch{examples.begin * forward.unit, examples.end * forward.unit};
      forward.run({buffers.inputs, buffers.outputs, reinterpret_cast<std::byte*>(padded)}, stretch,
                  reinterpret_cast<float*>(buffers.inputs[0]) + stretch.begin);
    });
  }

  /// Calls `spread(buffers, windows, offset in the inputs, padded example of output 0)`.
  template <class Spread>
  Kernel backward(Spread spread) const {
    const bool tiles = !overlap_ && outputSize() * window_.cellCount() == image_.size();
    return kernel([tiles, spread](const Pooling& self, const Buffers& buffers, Range examples, float* padded) {
      for (int64_t i = examples.begin; i < examples.end; ++i) {
        self.image_.produce(buffers.out(0) + i * self.image_.unpaddedSize(), padded, [&](float* target) {
          if (!tiles) std::fill_n(target, self.image_.size(), 0.0F);
          spread(buffers, self.windows(), i * self.outputSize(), target);
        });
      }
    });
  }

 private:
  int64_t work() const { return window_.positionCount() * window_.cellCount() * channels_; }
  int64_t outputSize() const { return std::ssize(image_.positions()) * channels_; }
  simd::Windows windows() const { return {image_.positions(), image_.cells(), channels_, overlap_}; }

  template <class Body>
  Kernel kernel(Body body) const {
    return {"channels last", scratch_.bytes(), [self = *this, body](const Buffers& buffers) {
              parallelRanges(self.tasks_, self.batch_, self.work(), [&](int task, Range examples) {
                body(self, buffers, examples, self.padded_.in(buffers, task));
              });
            }};
  }

  Window window_;
  PaddedImage image_;
  int64_t batch_;
  int64_t channels_;
  int tasks_;
  bool overlap_;
  ScratchPlan scratch_;
  ScratchPlan::Piece padded_;
};

Follower maxOf(const Call& call) {
  const auto pool = [](const Buffers& buffers, const simd::Windows& windows, const float* x, int64_t at) {
    simd::maxPool(windows, x, buffers.out(0) + at, buffers.out(1) + at);
  };
  return Pooling(call.inputs[0], call.attributes).forward(-std::numeric_limits<float>::infinity(), pool);
}

Kernel prepareMaxGradient(const Call& call) {
  const auto spread = [](const Buffers& buffers, const simd::Windows& windows, int64_t at, float* target) {
    simd::maxPoolGradient(windows, buffers.in(0) + at, buffers.in(1) + at, target);
  };
  return Pooling(call.outputs[0], call.attributes).backward(spread);
}

Follower averageOf(const Call& call) {
  const Pooling pooling(call.inputs[0], call.attributes);
  return pooling.forward(0, [scales = pooling.scales(call.attributes.flag("count_padding"))](
                                const Buffers& buffers, const simd::Windows& windows, const float* x, int64_t at) {
    simd::sumPool(windows, scales.data(), x, buffers.out(0) + at);
  });
}

Kernel prepareAverageGradient(const Call& call) {
  const Pooling pooling(call.outputs[0], call.attributes);
  return pooling.backward([scales = pooling.scales(call.attributes.flag("count_padding"))](
                              const Buffers& buffers, const simd::Windows& windows, int64_t at, float* target) {
    simd::sumPoolGradient(windows, scales.data(), buffers.in(0) + at, target);
  });
}

template <Follower (*kForward)(const Call&)>
Kernel prepareAlone(const Call& call) {
  return Pooling(call.inputs[0], call.attributes).alone(kForward(call));
}

bool accepts(const Call& call) { return hasPlainPadding(call.attributes); }
void arrange(Call& call) { arrangeAll(call, channelsLast(call.inputs[0].rank())); }

const FastKernel kMaxPool({"max_pool", accepts, arrange, prepareAlone<maxOf>, nullptr, maxOf});
const FastKernel kMaxPoolGradient({"max_pool_gradient", accepts, arrange, prepareMaxGradient});
const FastKernel kAveragePool({"average_pool", accepts, arrange, prepareAlone<averageOf>, nullptr, averageOf});
const FastKernel kAveragePoolGradient({"average_pool_gradient", accepts, arrange, prepareAverageGradient});

}  // namespace
}  // namespace dl4cpp::nd::cpu
