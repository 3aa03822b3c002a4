#include <utility>

#include "cpu/convolution/methods.h"
#include "cpu/convolution/padded_image.h"
#include "cpu/cpu_features.h"
#include "cpu/epilogue.h"
#include "cpu/onednn.h"

// Which method each convolution gets. The choice follows from shapes alone, so that runs can be repeated exactly.
namespace dl4cpp::nd::cpu::convolution {
namespace {

enum class Method : uint8_t { Direct, Winograd, Scatter, Sparse, Depthwise, Grouped, Im2col, OneDnn };

/// Up to here, the weights stay in the second-level cache from one example to the next.
constexpr int64_t kMaxCachedWeights = 80'000;

/// Fewer channels than this fill oneDNN's blocks badly.
constexpr int64_t kMinBlockedChannels = 16;

/// A value of a gradient that is found and added by itself costs as much as many in a GEMM.
constexpr double kMaxSparseDensity = 1.0 / 24;

constexpr int64_t kOutAxis = 0;
constexpr int64_t kInAxis = 1;

bool suitsOneDnn(const Geometry& geometry) {
  return arithmetic() == Arithmetic::OneDnn && geometry.in >= kMinBlockedChannels;
}

bool isDepthwise(const Geometry& geometry) {
  const int64_t groups = geometry.groups;
  return groups > 1 && groups == geometry.in && groups == geometry.out && geometry.window.axes.size() <= 2;
}

bool suitsSparseGradient(const Call& call, const Geometry& geometry) {
  return call.density <= kMaxSparseDensity && geometry.groups == 1 && std::in_range<int32_t>(geometry.outputSize());
}

/// For the methods that give each thread whole examples.
bool suitsWholeExamples(const Geometry& geometry) {
  return geometry.weightCount() <= kMaxCachedWeights &&
         threadsFor(geometry.batch, geometry.work()) == threadsFor(geometry.batch * geometry.work(), 1);
}

Method forwardMethod(const Geometry& geometry) {
  if (isDepthwise(geometry)) return Method::Depthwise;
  if (suitsOneDnn(geometry)) return Method::OneDnn;
  if (geometry.groups > 1) return Method::Grouped;
  return suitsWinograd(geometry) ? Method::Winograd : Method::Direct;
}

Method backwardDataMethod(const Call& call, const Geometry& geometry) {
  if (suitsSparseGradient(call, geometry)) return Method::Sparse;
  if (isDepthwise(geometry)) return Method::Depthwise;
  if (suitsOneDnn(geometry)) return Method::OneDnn;
  if (geometry.groups > 1) return Method::Im2col;
  const auto turns = [](const WindowAxis& a) { return a.stride == 1 && std::max(a.before, a.after) < a.extent(); };
  if (std::ranges::all_of(geometry.window.axes, turns)) {
    // The flipped convolution multiplies by its padding too.
    const Geometry flipped = geometry.flipped();
    const int64_t positions = geometry.window.positionCount();
    if (suitsWinograd(flipped) && flipped.window.positionCount() <= 2 * positions) return Method::Winograd;
    if (4 * flipped.window.positionCount() <= 5 * positions) return Method::Direct;
  }
  return suitsWholeExamples(geometry) ? Method::Scatter : Method::Im2col;
}

Method weightGradientMethod(const Call& call, const Geometry& geometry) {
  if (suitsSparseGradient(call, geometry)) return Method::Sparse;
  if (isDepthwise(geometry)) return Method::Depthwise;
  if (suitsOneDnn(geometry)) return Method::OneDnn;
  if (geometry.groups > 1) return Method::Im2col;
  if (suitsWinograd(geometry)) return Method::Winograd;
  return suitsWholeExamples(geometry) ? Method::Direct : Method::Im2col;
}

/// For a GEMM, lays the weights out as [kernel..., summed, last `runAxes` of the kernel, other], where `summed` is the
/// channel axis that the GEMM sums over.
void arrange(Call& call, Method method, int64_t summed, int64_t runAxes = 0) {
  Axes order = spatial(allAxes(call.inputs[1].rank()));
  order.insert(order.end() - runAxes, summed);
  order.push_back(summed == kInAxis ? kOutAxis : kInAxis);
  if (method == Method::OneDnn || method == Method::Winograd) order = allAxes(std::ssize(order));
  if (method == Method::Sparse || method == Method::Im2col) order = channelsLast(std::ssize(order));
  call.inputs[1].makeDense(order);
  call.inputs[0].makeDense(channelsLast(std::ssize(order)));
  call.outputs[0].makeDense(channelsLast(std::ssize(order)));
  EpilogueBinding::arrange(call);
}

bool accepts(const Call& call) { return hasPlainPadding(call.attributes); }

const FastKernel kConvolution({
    .op = "convolution",
    .epilogue = {.addend = true, .relu = true, .clampMax = true, .reluMask = true},
    .accepts = accepts,
    .arrange =
        [](Call& call) { arrange(call, forwardMethod({call.inputs[0], call.inputs[1], call.attributes}), kInAxis); },
    .prepare =
        [](const Call& call) {
          const Geometry geometry(call.inputs[0], call.inputs[1], call.attributes);
          const Method method = forwardMethod(geometry);
          if (method == Method::OneDnn) return oneDnn().prepareConvolution(call);
          if (method == Method::Depthwise) return depthwise(call, geometry, /*isBackward=*/false);
          if (method == Method::Grouped) return grouped(call, geometry);
          if (method == Method::Winograd) return winograd(call, geometry, /*flipsKernel=*/false);
          return direct(call, geometry, /*flipsKernel=*/false);
        },
    .withConsumer = [](const Call& call, const ChainedKernel& consumer) -> std::optional<Kernel> {
      const Geometry geometry(call.inputs[0], call.inputs[1], call.attributes);
      const Method method = forwardMethod(geometry);
      if (method == Method::Depthwise && consumer.takesInChunks(geometry.out))
        return depthwise(call, geometry, /*isBackward=*/false, consumer);
      if (method != Method::Direct || !geometry.splitsByExample()) return std::nullopt;
      if (!consumer.takes(geometry.outputSize())) return std::nullopt;
      return direct(call, geometry, /*flipsKernel=*/false, consumer);
    },
});

const FastKernel kBackwardData({
    .op = "convolution_adjoint",
    .epilogue = {.addend = true, .reluMask = true},
    .sparseInput = 0,
    .accepts = accepts,
    .arrange =
        [](Call& call) {
          const Geometry geometry(call.outputs[0], call.inputs[1], call.attributes);
          const Method method = backwardDataMethod(call, geometry);
          arrange(call, method, kOutAxis, method == Method::Scatter && geometry.cellsPerRun() > 1 ? 1 : 0);
        },
    .prepare =
        [](const Call& call) {
          const Geometry geometry(call.outputs[0], call.inputs[1], call.attributes);
          const Method method = backwardDataMethod(call, geometry);
          if (method == Method::OneDnn) return oneDnn().prepareConvolution(call);
          if (method == Method::Sparse) return sparseBackwardData(call, geometry);
          if (method == Method::Depthwise) return depthwise(call, geometry, /*isBackward=*/true);
          if (method == Method::Im2col) return col2imBackwardData(call, geometry);
          if (method == Method::Scatter) return scatteringBackwardData(call, geometry);
          if (method == Method::Winograd) return winograd(call, geometry.flipped(), /*flipsKernel=*/true);
          return direct(call, geometry.flipped(), /*flipsKernel=*/true);
        },
    .withConsumer = [](const Call& call, const ChainedKernel& consumer) -> std::optional<Kernel> {
      const Geometry geometry(call.outputs[0], call.inputs[1], call.attributes);
      if (backwardDataMethod(call, geometry) != Method::Depthwise || !consumer.takesInChunks(geometry.in))
        return std::nullopt;
      return depthwise(call, geometry, /*isBackward=*/true, consumer);
    },
});

const FastKernel kWeightGradient({
    .op = "convolution_weight_gradient",
    .sparseInput = 1,
    .accepts = accepts,
    .arrange =
        [](Call& call) {
          const Method method = weightGradientMethod(call, {call.inputs[0], call.outputs[0], call.attributes});
          arrangeChannelsLast(call, 2, method == Method::Sparse || method == Method::Im2col ? 1 : 0);
        },
    .prepare =
        [](const Call& call) {
          const Geometry geometry(call.inputs[0], call.outputs[0], call.attributes);
          const Method method = weightGradientMethod(call, geometry);
          if (method == Method::OneDnn) return oneDnn().prepareConvolution(call);
          if (method == Method::Sparse) return sparseWeightGradient(geometry);
          if (method == Method::Depthwise) return depthwiseWeightGradient(geometry);
          if (method == Method::Im2col) return im2colWeightGradient(geometry);
          return method == Method::Winograd ? winogradWeightGradient(geometry) : directWeightGradient(geometry);
        },
    .withProducer = [](const Call& call, size_t input, const ChainedKernel& producer) -> std::optional<Kernel> {
      const Geometry geometry(call.inputs[0], call.outputs[0], call.attributes);
      if (input != 1 || weightGradientMethod(call, geometry) != Method::Direct) return std::nullopt;
      if (!producer.takes(geometry.outputSize())) return std::nullopt;
      return directWeightGradient(geometry, producer);
    },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu::convolution
