#include <algorithm>
#include <cmath>

#include "dl4cpp/nd/ops.h"
#include "onnx/export/emitter.h"

namespace dl4cpp::interop::onnx {
namespace {

using In = const NodeView&;
using nd::Attributes;
using nd::Shape;

/// Returns a list with a value for each spatial axis, which nd may leave empty.
Shape eachAxis(In c, std::string_view attribute, int64_t fallback) {
  Shape values = c.fixed(attribute);
  values.resize(c.rank() - 2, fallback);
  return values;
}

Shape kernelOf(In c) {
  if (c.node.attributes.has("kernel")) return c.fixed("kernel");
  const Shape& weights = c.specOf(c.node.inputs[1]).shape;
  return {weights.begin() + 2, weights.end()};
}

Attributes stridesOf(In c) {
  return {
      {"kernel_shape", kernelOf(c)}, {"strides", eachAxis(c, "stride", 1)}, {"dilations", eachAxis(c, "dilation", 1)}};
}

/// Returns whether the padding is what ONNX's SAME_UPPER gives, in each trial.
bool padsToSameSize(In c) {
  const Attributes window = stridesOf(c);
  const Sizes input = c.whole.shapeOf(c.node.inputs[0]);
  const Sizes before = c.sizes("pad_before");
  const Sizes after = c.sizes("pad_after");
  for (size_t axis = 0; axis + 2 < input.size(); ++axis) {
    const int64_t stride = window.integers("strides")[axis];
    for (size_t i = 0; i < input[0].size(); ++i) {
      const int64_t size = input[axis + 2][i];
      const int64_t total = std::max<int64_t>((size - 1) / stride * stride + kernelOf(c)[axis] - size, 0);
      if (before.empty() || after.empty() || before[axis][i] != total / 2 || after[axis][i] != total - total / 2)
        return false;
    }
  }
  return true;
}

Attributes windowOf(In c) {
  const bool varies =
      !std::ranges::all_of(c.sizes("pad_before"), isFixed) || !std::ranges::all_of(c.sizes("pad_after"), isFixed);
  if (varies && padsToSameSize(c)) return stridesOf(c).with({"auto_pad", std::string("SAME_UPPER")});
  Shape pads = eachAxis(c, "pad_before", 0);
  std::ranges::copy(eachAxis(c, "pad_after", 0), std::back_inserter(pads));
  return stridesOf(c).with({"pads", pads});
}

/// ONNX Runtime takes only padding that is smaller than the kernel, so more is added before, as `fill`.
std::string pool(In c, const char* op, double fill, const Attributes& own = {}) {
  const std::string x = c[0];
  Attributes window = windowOf(c);
  for (const nd::Attribute& attribute : own.items()) window.set(attribute);
  if (!window.has("pads") || std::ranges::max(window.integers("pads")) < std::ranges::min(kernelOf(c)))
    return c.add(op, {x}, window);
  Shape pads = window.integers("pads");
  window.set({"pads", Shape(pads.size())});
  for (const ptrdiff_t start : {std::ssize(pads) / 2, ptrdiff_t{0}}) pads.insert(pads.begin() + start, 2, 0);
  if (!own.has("count_include_pad") || own.flag("count_include_pad"))
    return c.add(op, {c.add("Pad", {x, c.integers(pads), c.number(fill)})}, window);
  const auto mean = [&](const std::string& of) { return c.add(op, {c.add("Pad", {of, c.integers(pads)})}, window); };
  return c.add("Div", {mean(x), mean(c.add("Expand", {c.number(1), c.add("Shape", {x})}))});
}

Names withoutAbsent(Names inputs) {
  std::erase(inputs, "");
  return inputs;
}

/// The padding crops the whole result, or where it is negative lengthens it.
Names transposedConvolution(In c) {
  Shape pads{0, 0};
  for (const int64_t amount : eachAxis(c, "pad_before", 0)) pads.push_back(-amount);
  pads.insert(pads.end(), {0, 0});
  for (const int64_t amount : eachAxis(c, "pad_after", 0)) pads.push_back(-amount);
  const std::string whole = c.add("ConvTranspose", c.inputs(), stridesOf(c).with({"group", c.integer("groups")}));
  return {pads == Shape(pads.size()) ? whole : c.add("Pad", {whole, c.integers(pads)})};
}

/// A depthwise convolution whose filters each pick one cell gives the windows.
Names patches(In c) {
  if (c.node.attributes.real("padding") != 0) throw UnsupportedError("ONNX pads a window only with zeros");
  const int64_t channels = c.specOf(c.node.inputs[0]).shape[1];
  const int64_t cells = nd::elementCount(kernelOf(c));
  Shape shape = kernelOf(c);
  shape.insert(shape.begin(), {channels * cells, 1});
  const nd::Tensor filters = nd::tile(nd::eye(cells, c.dtype()), {channels, 1}).reshape(shape);
  const std::string all =
      c.add("Conv", {c[0], c.whole.builder.constant(filters)}, windowOf(c).with({"group", channels}));
  Sizes flat = c.outputShape();
  flat.erase(flat.begin() + 2);
  std::ranges::fill(flat[1], channels * cells);
  c.whole.builder.noteShape(all, flat);
  return {c.add("Reshape", {all, c.whole.builder.vectorOf(c.outputShape())})};
}

/// Applies `op` with an axis of the first input moved to the end.
std::string alongLastAxis(In c, int64_t axis, const std::function<std::string(const std::string&)>& op) {
  const nd::Axes order = nd::withInnermost(nd::allAxes(c.rank()), nd::checkedAxis(axis, c.rank()));
  if (std::ranges::is_sorted(order)) return op(c[0]);
  const auto back = nd::argSort(nd::array(order)).toVector<int64_t>();
  return c.add("Transpose", {op(c.add("Transpose", {c[0]}, {{"perm", order}}))}, {{"perm", back}});
}

Names linear(In c) {
  return {alongLastAxis(c, 1, [&](const std::string& x) {
    if (c.rank() == 2) return c.add("Gemm", withoutAbsent({x, c[1], c[2]}));
    const std::string product = c.add("MatMul", {x, c[1]});
    return c[2].empty() ? product : c.add("Add", {product, c[2]});
  })};
}

Names layerNorm(In c) {
  const int64_t axis = nd::checkedAxis(c.integer("axis"), c.rank());
  const std::string gain =
      c[1].empty() ? c.add("Expand", {c.number(1), c.whole.builder.vectorOf({c.outputShape()[axis]})}) : c[1];
  return {alongLastAxis(c, axis, [&](const std::string& x) {
    return c.add("LayerNormalization", withoutAbsent({x, gain, c[2]}),
                 {{"epsilon", c.node.attributes.real("epsilon")}});
  })};
}

/// ONNX's LSTM takes the dense layer before it too, and has the gates in the reverse order.
Names lstm(In c) {
  const std::vector<nd::Recording::Node>& nodes = c.whole.trials[0]->nodes;
  const auto dense = std::ranges::find(nodes, c.node.inputs[0], [](const auto& node) { return node.outputs[0]; });
  if (dense == nodes.end() || dense->op->name != "linear")
    throw UnsupportedError("its input is no dense layer's output");
  Builder& builder = c.whole.builder;
  const auto reordered = [&](int value) {
    const nd::Tensor gates = c.whole.constantOf(value);
    if (!gates.defined()) throw UnsupportedError("its weights are not constant");
    const nd::Tensors parts = nd::split(gates, 4, -1);
    return nd::concat({parts.rbegin(), parts.rend()}, -1).moveAxis(-1, 0).expandDims(0);
  };
  const nd::Tensor recurrent = reordered(c.node.inputs[1]);
  const bool hasBias = dense->inputs[2] != nd::Recording::kAbsent;
  const std::string first = c.integers({0});
  const Names inputs{
      c.add("Transpose", {c.whole.nameOf(dense->inputs[0])}, {{"perm", Shape{2, 0, 1}}}),
      builder.constant(reordered(dense->inputs[1])),
      builder.constant(recurrent),
      hasBias ? builder.constant(nd::pad(reordered(dense->inputs[2]), {0, 0}, {0, recurrent.dim(1)})) : "",
      "",
      c.add("Unsqueeze", {c[2], first}),
      c.add("Unsqueeze", {c[3], first})};
  const Names outputs{builder.freshName("LSTM"), builder.freshName("LSTM"), builder.freshName("LSTM")};
  builder.graph.nodes.push_back({"LSTM", inputs, outputs, {{"hidden_size", recurrent.dim(2)}}});
  return {c.add("Transpose", {c.add("Squeeze", {outputs[0], c.integers({1})})}, {{"perm", Shape{1, 2, 0}}}),
          c.add("Squeeze", {outputs[1], first}), c.add("Squeeze", {outputs[2], first})};
}

/// The body reads the invariants from the graph around it. Results that only a gradient would read are left out.
Names scan(In c) {
  const int64_t carries = c.integer("carries");
  const int64_t sequences = c.integer("sequences");
  Trials steps;
  for (const nd::Recording::Node* own : c.inEachTrial()) steps.push_back(own->body.get());
  Names inputs = c.inputs();
  NodeDef node{"Scan", {inputs.begin(), inputs.begin() + carries + sequences}, {}, {{"num_scan_inputs", sequences}}};
  Builder body = c.whole.builder.inner();
  std::generate_n(inputs.begin(), node.inputs.size(), [&] { return body.freshName("step"); });
  Translation step(body, steps, inputs);
  for (size_t i = 0; i < node.inputs.size(); ++i)
    body.graph.inputs.push_back(step.describe(steps[0]->inputs[i], inputs[i]));

  const nd::Recording& whole = *c.whole.trials[0];
  Names outputs(c.node.outputs.size());
  for (int64_t i = 0; i < std::ssize(outputs); ++i) {
    const auto reads = [&](const std::vector<int>& values) {
      return std::ranges::count(values, c.node.outputs[i]) > 0;
    };
    if (i >= carries && !reads(whole.outputs) && std::ranges::none_of(whole.nodes, reads, &nd::Recording::Node::inputs))
      continue;
    const int result = steps[0]->outputs[i];
    body.graph.outputs.push_back(step.describe(result, body.add("Identity", {step.nameOf(result)})));
    node.outputs.push_back(outputs[i] = body.freshName("Scan"));
  }
  if (c.integer("reverse") != 0) {
    node.attributes.set({"scan_input_directions", Shape(sequences, 1)});
    node.attributes.set({"scan_output_directions", Shape(node.outputs.size() - carries, 1)});
  }
  node.bodies.push_back({"body", std::move(body.graph)});
  c.whole.builder.graph.nodes.push_back(std::move(node));
  return outputs;
}

}  // namespace

Emitters neuralEmitters() {
  return {
      {"average_pool",
       [](In c) { return Names{pool(c, "AveragePool", 0, {{"count_include_pad", c.integer("count_padding")}})}; }},
      {"convolution",
       [](In c) {
         return Names{c.add("Conv", withoutAbsent(c.inputs()), windowOf(c).with({"group", c.integer("groups")}))};
       }},
      {"convolution_adjoint", transposedConvolution},
      {"max_pool", [](In c) { return Names{pool(c, "MaxPool", -HUGE_VAL)}; }},
      {"patches", patches},

      {"layer_norm", layerNorm},
      {"linear", linear},
      {"lstm_steps", lstm},
      {"scan", scan},
      {"softmax", [](In c) { return Names{c.add("Softmax", {c[0]}, {{"axis", c.integer("axis")}})}; }},
  };
}

}  // namespace dl4cpp::interop::onnx
