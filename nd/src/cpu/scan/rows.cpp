#include "cpu/scan/rows.h"

#include <algorithm>

namespace dl4cpp::nd::cpu {

RowwiseBody::RowwiseBody(const ScanBody& body)
    : body_(&body), rows_(body.trace->spec(body.inputs[0]).shape[0]), hasRows_(body.trace->values().size()) {}

bool RowwiseBody::isBatch(int value) const {
  const Shape& shape = body_->trace->spec(value).shape;
  return !shape.empty() && shape[0] == rows_;
}

bool RowwiseBody::keepsRowsApart(const Trace::Node& node) const {
  const auto shapeOf = [&](int value) -> const Shape& { return body_->trace->spec(value).shape; };
  const auto hasRows = [&](int value) { return value != Trace::kAbsent && hasRows_[value]; };
  const size_t rank = shapeOf(node.outputs[0]).size();
  const std::string_view name = node.op->name;
  if (!isBatch(node.outputs[0])) return false;
  if (node.op->elementwise || name == "broadcast") {
    return std::ranges::all_of(
        node.inputs, [&](int input) { return hasRows(input) == (shapeOf(input).size() == rank && isBatch(input)); });
  }
  if (name == "slice" || name == "unslice" || name == "concat") {
    return checkedAxis(node.attributes.integer("axis"), static_cast<int64_t>(rank)) != 0 &&
           std::ranges::all_of(node.inputs, hasRows);
  }
  const bool isLayer = node.op->traits.weightsOutputAxis.has_value();
  return (isLayer || name == "reshape") && std::none_of(node.inputs.begin() + 1, node.inputs.end(), hasRows);
}

std::optional<RowwiseBody> RowwiseBody::of(const ScanBody& body) {
  if (body.trace->spec(body.inputs[0]).shape.empty()) return std::nullopt;
  RowwiseBody rowwise(body);
  std::vector<bool>& hasRows = rowwise.hasRows_;
  const std::vector<const Trace::Node*> nodes = body.trace->nodesBetween(body.inputs, body.outputs);
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    const int input = body.inputs[i];
    // An invariant may have rows too, as a dropout mask has. Weights that only happen to have as many do not.
    const auto readsByRow = [&](const Trace::Node* node) {
      return node->op->elementwise && std::ranges::count(node->inputs, input) > 0 &&
             body.trace->spec(node->outputs[0]).shape.size() == body.trace->spec(input).shape.size();
    };
    hasRows[input] = rowwise.isBatch(input) && (!body.isInvariant(i) || std::ranges::any_of(nodes, readsByRow));
    if (i < body.carries && !hasRows[input]) return std::nullopt;
  }
  for (const Trace::Node* node : nodes) {
    if (std::ranges::none_of(node->inputs, [&](int input) { return input != Trace::kAbsent && hasRows[input]; }))
      continue;
    if (!rowwise.keepsRowsApart(*node)) return std::nullopt;
    hasRows[node->outputs[0]] = true;
  }
  const bool givesRows = std::ranges::all_of(body.outputs, [&](int output) { return hasRows[output]; });
  return givesRows ? std::optional(rowwise) : std::nullopt;
}

ScanBody RowwiseBody::withRows(int64_t rows) const {
  const auto resized = [&](int value) {
    Spec spec = body_->trace->spec(value);
    if (hasRows_[value]) spec.shape[0] = rows;
    return spec;
  };
  return body_->copied(resized, [&](const Trace::Node& node) {
    return node.attributes.has("shape") ? node.attributes.with({"shape", resized(node.outputs[0]).shape})
                                        : node.attributes;
  });
}

}  // namespace dl4cpp::nd::cpu
