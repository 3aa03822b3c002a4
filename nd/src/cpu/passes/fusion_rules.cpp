#include <algorithm>

#include "compiler/rewrite.h"
#include "cpu/fast_kernel.h"
#include "cpu/passes/passes.h"

// The table of rules is at the end. Every fused op that is still in the graph has a fast kernel.
namespace dl4cpp::nd::cpu {
namespace {

using compiler::Node;
using compiler::Rewriter;
using pattern::Match;

enum Capture : uint8_t { Producer, Other, Input, Gradient, Reshaped, Winners, Mean };

/// Whether the op's fast kernel can apply that part of an epilogue.
template <bool EpilogueSupport::* kPart>
bool takes(const Op& op) {
  const FastKernel* kernel = findFastKernel(op);
  return kernel && kernel->epilogue.*kPart;
}

// Rules that add to the epilogue of the root's producer. One that needs another operand moves the producer to the
// root's place, where that operand is ready.

bool canTakeAddend(const Node& node) {
  return takes<&EpilogueSupport::addend>(*node.op) && !node.epilogue.addend && !node.epilogue.relu &&
         !node.epilogue.reluMask;
}

bool fuseAddend(Rewriter& graph, const Match& match) {
  const int addend = match[Other];
  Node producer = *graph.producerOf(match[Producer]);
  if (!canTakeAddend(producer) || graph.specOf(addend) != graph.specOf(match[Producer])) return false;
  // If either side could take the other, the later one does, since it has less far to move.
  const bool isLater = graph.positionOf(addend) > graph.positionOf(match[Producer]);
  if (isLater && graph.isReadOnce(addend) && canTakeAddend(*graph.producerOf(addend))) return false;
  producer.epilogue.addend = addend;
  if (producer.outputs.size() == 1) {
    graph.replaceRoot(std::move(producer));
    return true;
  }
  // Its other outputs may have been read already, so it stays where it is.
  if (isLater) return false;
  graph.setEpilogue(match[Producer], producer.epilogue);
  graph.bypassRoot(match[Producer]);
  return true;
}

/// Says where the ReLU that is this op, or whose gradient it is, stops rising.
std::optional<float> clampOf(const Node& node) {
  return node.op->name.starts_with("relu6") ? std::optional(6.0F) : std::nullopt;
}

bool fuseRelu(Rewriter& graph, const Match& match) {
  Epilogue epilogue = graph.producerOf(match[Producer])->epilogue;
  if (epilogue.relu || epilogue.reluMask) return false;
  epilogue.relu = true;
  epilogue.clampMax = clampOf(graph.root());
  graph.setEpilogue(match[Producer], epilogue);
  graph.bypassRoot(match[Producer]);
  return true;
}

bool fuseClampMax(Rewriter& graph, const Match& match) {
  Epilogue epilogue = graph.producerOf(match[Producer])->epilogue;
  const auto limit = graph.value(match[Other]).array.item<float>();
  if (!epilogue.relu || epilogue.clampMax || epilogue.reluMask || !(limit > 0)) return false;
  epilogue.clampMax = limit;
  graph.setEpilogue(match[Producer], epilogue);
  graph.bypassRoot(match[Producer]);
  return true;
}

bool fuseReluMask(Rewriter& graph, const Match& match) {
  Node producer = *graph.producerOf(match[Producer]);
  if (producer.epilogue.reluMask || graph.specOf(match[Other]) != graph.specOf(match[Producer])) return false;
  producer.epilogue.reluMask = match[Other];
  graph.replaceRoot(std::move(producer));
  return true;
}

/// Where a ReLU's result was flattened for a dense layer, the flat copy can mask that layer's gradient.
bool fuseFlattenedReluMask(Rewriter& graph, const Match& match) {
  Epilogue epilogue = graph.producerOf(match[Producer])->epilogue;
  if (epilogue.reluMask || graph.specOf(match[Reshaped]) != graph.specOf(match[Other])) return false;
  const Op* reshape = graph.producerOf(match[Reshaped])->op;
  const auto earlier =
      std::ranges::subrange(graph.nodes().begin(), graph.nodes().begin() + graph.positionOf(match[Producer]));
  const auto flat = std::ranges::find_if(earlier, [&](const Node& node) {
    return node.op == reshape && node.inputs[0] == match[Other] &&
           graph.specOf(node.outputs[0]) == graph.specOf(match[Producer]);
  });
  if (flat == earlier.end()) return false;
  epilogue.reluMask = flat->outputs[0];
  graph.setEpilogue(match[Producer], epilogue);
  graph.bypassRoot(match[Reshaped]);
  return true;
}

// The gradient of batch normalisation reads x anyway, and can tell from it where a ReLU in the forward pass's epilogue
// gave zero. So it needs no mask, whether that is a node of its own or already in an epilogue.

/// Whether `mask` is the result of the ReLU in the epilogue of the normalisation that the root is the gradient of.
bool isOwnRelu(const Rewriter& graph, const Match& match, std::optional<int> mask) {
  const Node* forward = graph.producerOf(match[Mean]);
  return forward && forward->epilogue.relu && !forward->epilogue.addend && mask == forward->outputs[0] &&
         !graph.root().epilogue.relu;
}

void recomputeMask(Rewriter& graph, int gradient, std::optional<float> clampMax = {}) {
  Node node = graph.root();
  node.inputs[0] = gradient;
  node.epilogue = {.relu = true, .clampMax = clampMax};
  graph.replaceRoot(std::move(node));
}

bool dropMaskNode(Rewriter& graph, const Match& match) {
  const bool broadcasts = graph.specOf(match[Gradient]) != graph.specOf(match[Other]);
  if (broadcasts || !isOwnRelu(graph, match, match[Other])) return false;
  const std::optional<float> clampMax = clampOf(*graph.producerOf(graph.root().inputs[0]));
  if (clampMax && clampMax != graph.producerOf(match[Mean])->epilogue.clampMax) return false;
  recomputeMask(graph, match[Gradient], clampMax);
  return true;
}

bool dropMaskFromEpilogue(Rewriter& graph, const Match& match) {
  Epilogue epilogue = graph.producerOf(match[Producer])->epilogue;
  if (!isOwnRelu(graph, match, epilogue.reluMask)) return false;
  epilogue.reluMask.reset();
  graph.setEpilogue(match[Producer], epilogue);
  recomputeMask(graph, match[Producer]);
  return true;
}

// Rules that save a pass over a large image.

/// A convolution pads with zeros as it reads.
bool fusePadding(Rewriter& graph, const Match& match) {
  const Trace::Value& filler = graph.value(match[Other]);
  if (filler.source != Trace::Source::Constant || filler.array.item() != 0) return false;
  if (elementCount(graph.specOf(match[Input]).shape) == 0) return false;
  Node convolution = graph.root();
  for (const auto& [from, to] : {std::pair("before", "pad_before"), std::pair("after", "pad_after")}) {
    const Shape& added = graph.producerOf(match[Producer])->attributes.integers(from);
    if (added[0] != 0 || added[1] != 0) return false;
    Shape total = convolution.attributes.integers(to);
    total.resize(added.size() - 2);
    for (size_t axis = 0; axis < total.size(); ++axis) total[axis] += added[axis + 2];
    convolution.attributes.set({to, total});
  }
  convolution.inputs[0] = match[Input];
  graph.replaceRoot(std::move(convolution));
  return true;
}

/// The winner of a window is positive just when its maximum is, so the ReLU's gradient can be taken on pooled values.
bool maskBeforeUnpooling(Rewriter& graph, const Match& match) {
  const Node* pool = graph.producerOf(match[Winners]);
  if (!pool || pool->inputs[0] != match[Other]) return false;
  graph.replaceRootWith([&] {
    Trace& trace = graph.trace();
    const Node& unpool = *graph.producerOf(match[Producer]);
    const Tensor masked = (*graph.root().op)({trace.tensorOf(match[Gradient]), trace.tensorOf(pool->outputs[0])});
    return nd::apply(*unpool.op, {masked, trace.tensorOf(match[Winners])}, unpool.attributes);
  });
  return true;
}

/// Unpooling only moves gradients about within an image, so a bias's gradient can be summed before it.
bool sumBeforeUnpooling(Rewriter& graph, const Match& match) {
  const auto hasPadding = [&](std::string_view side) {
    const Shape& padding = graph.producerOf(match[Producer])->attributes.integers(side);
    return std::ranges::any_of(padding, [](int64_t cells) { return cells != 0; });
  };
  Node sum = graph.root();
  const Shape& result = graph.specOf(sum.outputs[0]).shape;
  const bool sumsImages = std::all_of(result.begin() + 2, result.end(), [](int64_t size) { return size == 1; });
  if (!sumsImages || hasPadding("pad_before") || hasPadding("pad_after")) return false;
  sum.inputs[0] = match[Gradient];
  graph.replaceRoot(std::move(sum));
  return true;
}

/// (x^T g)^T = g^T x, so the gradient of weights that are kept as [out, in] needs no transposing. A sparse g
/// stays the second operand, since only there can its zeros be skipped.
bool transposeWeightGradient(Rewriter& graph, const Match& match) {
  Node gradient = *graph.producerOf(match[Producer]);
  const Shape& shape = graph.specOf(match[Producer]).shape;
  const bool transposes = checkedAxes(graph.root().attributes.integers("axes"), 2) == Axes{1, 0};
  if (!transposes || gradient.density < 1 || isTooNarrow(shape[1], shape[0])) return false;
  std::ranges::reverse(gradient.inputs);
  graph.replaceRoot(std::move(gradient));
  return true;
}

}  // namespace

void applyFusionRules(compiler::Dataflow& flow) {
  using pattern::kAny;
  using pattern::op;
  using pattern::Pattern;
  constexpr Pattern kOther = kAny.as(Other);
  constexpr Pattern kTakesAddend = op(takes<&EpilogueSupport::addend>).as(Producer);
  constexpr Pattern kTakesRelu = op(takes<&EpilogueSupport::relu>).as(Producer);
  constexpr Pattern kTakesClampMax = op(takes<&EpilogueSupport::clampMax>).as(Producer);
  constexpr Pattern kTakesMask = op(takes<&EpilogueSupport::reluMask>).as(Producer);
  constexpr Pattern kUnpooled = op("max_pool_gradient", kAny.as(Gradient), kAny.as(Winners)).as(Producer);
  constexpr Pattern kPadded = op("pad_constant", kAny.as(Input), kOther).as(Producer);
  constexpr Pattern kMasked = op("relu_gradient", kAny.as(Gradient), kOther);
  constexpr Pattern kClamped = op("relu6_gradient", kAny.as(Gradient), kOther);

  static const compiler::Rule kRules[] = {
      {"fusing a residual", kTakesAddend + kOther, fuseAddend},
      {"fusing a ReLU", op("relu", kTakesRelu), fuseRelu},
      {"fusing a ReLU6", op("relu6", kTakesClampMax), fuseRelu},
      {"fusing a clamp", op("minimum", kTakesClampMax, pattern::kScalar.as(Other)), fuseClampMax},
      {"fusing a ReLU mask", op("relu_gradient", kTakesMask, kOther), fuseReluMask},
      {"fusing a flattened ReLU mask", op("relu_gradient", op("reshape", kTakesMask).as(Reshaped), kOther),
       fuseFlattenedReluMask},
      {"recomputing a ReLU mask", op("batch_norm_gradient", kMasked, kAny, kAny.as(Mean)), dropMaskNode},
      {"recomputing a ReLU6 mask", op("batch_norm_gradient", kClamped, kAny, kAny.as(Mean)), dropMaskNode},
      {"recomputing a fused ReLU mask", op("batch_norm_gradient", kTakesMask, kAny, kAny.as(Mean)),
       dropMaskFromEpilogue},
      {"fusing padding", op("convolution", kPadded), fusePadding},
      {"masking before unpooling", op("relu_gradient", kUnpooled, kOther), maskBeforeUnpooling},
      {"summing before unpooling", op("reduce_sum", kUnpooled.usedAs(pattern::Use::Shared)), sumBeforeUnpooling},
      {"transposing a weight gradient", op("permute", op("linear_weight_gradient").as(Producer)),
       transposeWeightGradient},
  };
  compiler::rewrite(flow, kRules);
}

}  // namespace dl4cpp::nd::cpu
