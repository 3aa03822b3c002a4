#include <algorithm>

#include "dl4cpp/core/internal/placing.h"
#include "onnx/export/emitter.h"

namespace dl4cpp::interop::onnx {
namespace {

/// A view of a constant may be so much larger than it, and still be stored.
constexpr int64_t kMaxFoldedGrowth = 1024;

const nd::Op kNamed({
    .name = "onnx_name",
    .infer = nd::likeInput,
    .view = [](const nd::Layout& input, const nd::Attributes&) { return std::optional(input); },
});

void requireSameOps(const Trials& trials) {
  const auto isSame = [](const nd::Recording::Node& a, const nd::Recording::Node& b) {
    return a.op == b.op && a.inputs == b.inputs && a.outputs == b.outputs;
  };
  for (const nd::Recording* trial : trials) {
    if (std::ranges::equal(trial->nodes, trials[0]->nodes, isSame) && trial->outputs == trials[0]->outputs) continue;
    throw UnsupportedError("which ops the model applies depends on the size of its input, so it cannot be exported");
  }
}

}  // namespace

nd::Tensor named(const nd::Tensor& x, const std::string& name) { return kNamed({x}, {{"name", name}}); }

const Emitter* findEmitter(const nd::Op& op) {
  static const Emitters kEmitters = [] {
    Emitters all = elementwiseEmitters();
    all.merge(shapeEmitters());
    all.merge(neuralEmitters());
    all[kNamed.name] = [](const NodeView& c) {
      const Names name{c.node.attributes.text("name")};
      c.whole.builder.graph.nodes.push_back({"Identity", {c[0]}, name});
      // A run that starts from named values then needs nothing before them.
      c.whole.builder.noteShape(name[0], c.outputShape(), /*preferred=*/true);
      return name;
    };
    return all;
  }();
  const auto found = kEmitters.find(op.name);
  return found == kEmitters.end() ? nullptr : &found->second;
}

Translation::Translation(Builder& builder, Trials trials, const Names& inputs)
    : builder(builder), trials(std::move(trials)) {
  requireSameOps(this->trials);
  const nd::Recording& first = *this->trials[0];
  for (size_t i = 0; i < inputs.size(); ++i)
    builder.noteShape(names_[first.inputs[i]] = inputs[i], shapeOf(first.inputs[i]));
  for (size_t i = 0; i < first.nodes.size(); ++i)
    withContext([&] { return str("op ", first.nodes[i].op->name); }, [&] { translate(i); });
}

void Translation::translate(size_t index) {
  const NodeView view(*this, index);
  const nd::Recording::Node& node = view.node;
  nd::Tensors constants;
  int64_t elements = kMaxFoldedGrowth;
  bool folds = node.op != &kNamed && std::ranges::all_of(view.inEachTrial(), [&](const auto* own) {
                 return own->attributes == node.attributes;
               });
  for (const int input : node.inputs) {
    if (constants.emplace_back(constantOf(input)).defined()) elements += constants.back().size();
    folds = folds && (constants.back().defined() || input == nd::Recording::kAbsent);
  }
  if (folds && nd::elementCount(view.specOf(node.outputs[0]).shape) <= elements) {
    const nd::Tensors results = nd::apply(*node.op, constants, node.attributes);
    for (size_t i = 0; i < node.outputs.size(); ++i) folded_[node.outputs[i]] = results[i];
    return;
  }
  const Emitter* emit = findEmitter(*node.op);
  if (emit == nullptr) throw UnsupportedError("ONNX has no such op");
  const Names outputs = (*emit)(view);
  for (size_t i = 0; i < outputs.size(); ++i)
    builder.noteShape(names_[node.outputs[i]] = outputs[i], shapeOf(node.outputs[i]));
}

nd::Tensor Translation::constantOf(int value) const {
  if (value == nd::Recording::kAbsent) return {};
  if (const auto found = folded_.find(value); found != folded_.end()) return found->second;
  const nd::Tensor& first = trials[0]->values[value].array;
  const auto isSame = [&](const nd::Recording* trial) {
    const nd::Tensor& own = trial->values[value].array;
    return &own.impl() == &first.impl() || own.equals(first);
  };
  return first.defined() && std::ranges::all_of(trials, isSame) ? first : nd::Tensor();
}

std::string Translation::nameOf(int value) {
  if (value == nd::Recording::kAbsent) return "";
  if (const auto found = names_.find(value); found != names_.end()) return found->second;
  if (const nd::Tensor array = constantOf(value); array.defined()) return names_[value] = builder.constant(array);
  nd::Tensors arrays;
  for (const nd::Recording* trial : trials) arrays.push_back(trial->values[value].array);
  if (!arrays[0].defined()) throw UnsupportedError("it reads what only a gradient should");
  return names_[value] = builder.varyingConstant(arrays);
}

Sizes Translation::shapeOf(int value) const {
  std::vector<nd::Shape> shapes;
  for (const nd::Recording* trial : trials) shapes.push_back(trial->values[value].spec.shape);
  return sizesOf(shapes);
}

ValueDef Translation::describe(int value, std::string name) const {
  nd::Shape shape;
  for (const Size& size : shapeOf(value)) shape.push_back(isFixed(size) ? size[0] : -1);
  return {std::move(name), trials[0]->values[value].spec.dtype, shape, Names(std::ranges::count(shape, -1))};
}

Names NodeView::inputs() const {
  Names names;
  for (const int input : node.inputs) names.push_back(whole.nameOf(input));
  return names;
}

std::vector<const nd::Recording::Node*> NodeView::inEachTrial() const {
  std::vector<const nd::Recording::Node*> nodes;
  for (const nd::Recording* trial : whole.trials) nodes.push_back(&trial->nodes[index_]);
  return nodes;
}

Sizes NodeView::sizes(std::string_view attribute) const {
  std::vector<nd::Shape> lists;
  for (const nd::Recording::Node* own : inEachTrial()) {
    const auto item = std::ranges::find(own->attributes.items(), attribute, &nd::Attribute::name);
    const bool isList = item != own->attributes.items().end() && std::holds_alternative<nd::Shape>(item->value);
    lists.push_back(isList ? own->attributes.integers(attribute) : nd::Shape{own->attributes.integer(attribute)});
  }
  return sizesOf(lists);
}

nd::Shape NodeView::fixed(std::string_view attribute) const {
  nd::Shape values;
  for (const Size& size : sizes(attribute)) {
    if (!isFixed(size)) throw UnsupportedError(str("its ", attribute, " depends on the size of the input"));
    values.push_back(size[0]);
  }
  return values;
}

}  // namespace dl4cpp::interop::onnx
