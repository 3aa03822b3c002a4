#include <algorithm>

#include "dl4cpp/nd/ops/index.h"
#include "onnx/export/emitter.h"

namespace dl4cpp::interop::onnx {
namespace {

using In = const NodeView&;
using nd::DataType;

Names reshape(In c) {
  Sizes shape = c.outputShape();
  if (shape == c.whole.shapeOf(c.node.inputs[0])) return {c[0]};
  const auto open = std::ranges::find_if_not(shape, isFixed);
  if (open != shape.end() && std::all_of(open + 1, shape.end(), isFixed)) std::ranges::fill(*open, -1);
  return {c.add("Reshape", {c[0], c.whole.builder.vectorOf(shape)})};
}

Names permute(In c) {
  const nd::Axes axes = nd::checkedAxes(c.fixed("axes"), c.rank());
  return {std::ranges::is_sorted(axes) ? c[0] : c.add("Transpose", {c[0]}, {{"perm", axes}})};
}

Names slice(In c) {
  Sizes stop = c.sizes("stop");
  if (c.integer("step") < 0) std::ranges::replace(stop[0], nd::kEnd, std::numeric_limits<int64_t>::min());
  Builder& builder = c.whole.builder;
  return {c.add("Slice", {c[0], builder.vectorOf(c.sizes("start")), builder.vectorOf(stop), c.integers(c.fixed("axis")),
                          c.integers(c.fixed("step"))})};
}

Names pad(In c) {
  Sizes amounts = c.sizes("before");
  std::ranges::copy(c.sizes("after"), std::back_inserter(amounts));
  return {c.add("Pad", {c[0], c.whole.builder.vectorOf(amounts), c[1]})};
}

Names fromFront(In c) {
  Builder& builder = c.whole.builder;
  const std::string indices = builder.cast(c[0], DataType::Int64);
  const std::string isNegative = c.add("Less", {indices, builder.constant(nd::scalar(0, DataType::Int64))});
  const std::string size = c.add("Squeeze", {builder.vectorOf(c.sizes("size"))});
  return {c.add("Where", {isNegative, c.add("Add", {indices, size}), indices})};
}

Names scatter(In c) {
  using Mode = nd::ScatterMode;
  static const std::map<Mode, const char*> kReductions{{Mode::Update, "none"}, {Mode::Add, "add"}, {Mode::Sub, "add"},
                                                       {Mode::Mul, "mul"},     {Mode::Min, "min"}, {Mode::Max, "max"}};
  const auto mode = c.node.attributes.choice<Mode>("mode");
  if (!kReductions.contains(mode)) throw UnsupportedError("ONNX cannot scatter by division");
  const std::string indices = c.add("Expand", {c.add("Unsqueeze", {c[0], c.integers({1})}), c.add("Shape", {c[1]})});
  const std::string target = c[2].empty() ? c.add("Expand", {c.whole.builder.constant(nd::scalar(0, c.dtype(1))),
                                                             c.whole.builder.vectorOf(c.outputShape())})
                                          : c[2];
  return {c.add("ScatterElements", {target, indices, mode == Mode::Sub ? c.add("Neg", {c[1]}) : c[1]},
                {{"axis", 1}, {"reduction", kReductions.at(mode)}})};
}

/// Gives the positions of the first results along the last axis.
Names ranked(In c, bool largest) {
  const std::string count = c.whole.builder.vectorOf({c.outputShape().back()});
  const Names outputs{c.whole.builder.freshName("TopK"), c.whole.builder.freshName("TopK")};
  c.whole.builder.graph.nodes.push_back({"TopK", {c[0], count}, outputs, {{"largest", largest}}});
  return {outputs[1]};
}

}  // namespace

Emitters shapeEmitters() {
  return {
      {"broadcast", [](In c) { return Names{c.add("Expand", {c[0], c.whole.builder.vectorOf(c.outputShape())})}; }},
      {"concat", [](In c) { return Names{c.add("Concat", c.inputs(), {{"axis", c.integer("axis")}})}; }},
      {"pad_constant", pad},
      {"permute", permute},
      {"reshape", reshape},
      {"slice", slice},
      {"stop_gradient", [](In c) { return Names{c[0]}; }},

      {"check_indices", fromFront},
      {"gather_rows", [](In c) { return Names{c.add("Gather", c.inputs(), {{"axis", 1}})}; }},
      {"rank_positions", [](In c) { return ranked(c, c.integer("largest") != 0); }},
      {"scatter_rows", scatter},
      {"sort_positions",
       [](In c) { return ranked(c, c.node.attributes.choice<nd::SortOrder>("order") == nd::SortOrder::Descending); }},
      {"to_indices", [](In c) { return Names{c.whole.builder.cast(c[0], DataType::Int64)}; }},
  };
}

}  // namespace dl4cpp::interop::onnx
