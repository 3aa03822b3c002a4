#include "onnx/recognize.h"

#include <cmath>
#include <numbers>
#include <unordered_map>

#include "onnx/mapper.h"
#include "onnx/scope.h"

namespace dl4cpp::interop::onnx {
namespace {

class Recognizer {
 public:
  /// Takes the nodes in order.
  void visit(NodeDef& node) {
    if (node.unsupported.empty() && node.inputs.size() == 2) {
      for (const auto rule : {&Recognizer::attention, &Recognizer::layerNorm, &Recognizer::gelu, &Recognizer::dense}) {
        std::optional<NodeDef> fused = (this->*rule)(node);
        if (!fused) continue;
        fused->outputs = node.outputs;
        node = std::move(*fused);
        break;
      }
    }
    if (node.unsupported.empty() && !node.outputs.empty()) producers_[node.outputs[0]] = &node;
  }

 private:
  /// Returns the node that gives `value`, if it is such an op.
  const NodeDef* from(const std::string& value, std::string_view op) const {
    const auto found = producers_.find(value);
    return found != producers_.end() && found->second->op == op ? found->second : nullptr;
  }

  Tensor constant(const std::string& value) const {
    if (const NodeDef* copy = from(value, "Identity")) return constant(copy->inputs[0]);
    const NodeDef* node = from(value, "Constant");
    return node != nullptr ? constantOf(*node) : Tensor();
  }

  bool isNumber(const std::string& value, double number) const {
    const Tensor known = constant(value);
    return known.defined() && known.size() == 1 && known.rank() <= 1 && std::abs(known.item() / number - 1) < 1e-6;
  }

  bool isVector(const std::string& value) const { return constant(value).defined() && constant(value).rank() == 1; }

  /// If `value` is a commutative op on x and a number, in either order, this returns x, and otherwise no name.
  std::string besides(const std::string& value, std::string_view op, double number) const {
    const NodeDef* node = from(value, op);
    if (node != nullptr && isNumber(node->inputs[0], number)) return node->inputs[1];
    return node != nullptr && isNumber(node->inputs[1], number) ? node->inputs[0] : "";
  }

  std::string baseOf(const std::string& value, double exponent) const {
    const NodeDef* power = from(value, "Pow");
    return power != nullptr && isNumber(power->inputs[1], exponent) ? power->inputs[0] : "";
  }

  /// If `value` is x / sqrt(2), this returns x.
  std::string overRootOfTwo(const std::string& value) const {
    const NodeDef* quotient = from(value, "Div");
    if (quotient != nullptr && isNumber(quotient->inputs[1], std::numbers::sqrt2)) return quotient->inputs[0];
    return besides(value, "Mul", 1 / std::numbers::sqrt2);
  }

  /// Returns how `value` approximates erf(x / sqrt(2)): "none", "tanh", or not at all.
  std::string approximationOf(const std::string& value, const std::string& x) const {
    if (const NodeDef* erf = from(value, "Erf")) return overRootOfTwo(erf->inputs[0]) == x ? "none" : "";
    const NodeDef* tanh = from(value, "Tanh");
    if (tanh == nullptr) return "";
    const NodeDef* sum = from(besides(tanh->inputs[0], "Mul", std::numbers::sqrt2 * std::numbers::inv_sqrtpi), "Add");
    return sum != nullptr && sum->inputs[0] == x && baseOf(besides(sum->inputs[1], "Mul", 0.044715), 3) == x ? "tanh"
                                                                                                             : "";
  }

  /// The three factors of 0.5 x (1 + erf(x / sqrt(2))) come in any order.
  std::optional<NodeDef> gelu(const NodeDef& root) const {
    for (size_t side = 0; root.op == "Mul" && side < 2; ++side) {
      const NodeDef* inner = from(root.inputs[side], "Mul");
      if (inner == nullptr) continue;
      Names factors{inner->inputs[0], inner->inputs[1], root.inputs[1 - side]};
      if (std::erase_if(factors, [&](const std::string& factor) { return isNumber(factor, 0.5); }) != 1) continue;
      for (size_t i = 0; i < 2; ++i) {
        const std::string form = approximationOf(besides(factors[1 - i], "Add", 1), factors[i]);
        if (!form.empty()) return NodeDef{"Gelu", {factors[i]}, {}, {{"approximate", form}}};
      }
    }
    return std::nullopt;
  }

  /// If `value` is the mean of x along its last axis, this returns x.
  std::string averaged(const std::string& value) const {
    const NodeDef* mean = from(value, "ReduceMean");
    if (mean == nullptr || !mean->attributes.flag("keepdims")) return "";
    const bool isLast = mean->attributes.has("axes") ? mean->attributes.integers("axes") == Axes{-1}
                                                     : mean->inputs.size() == 2 && isNumber(mean->inputs[1], -1);
    return isLast ? mean->inputs[0] : "";
  }

  /// This is (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) gain + bias.
  std::optional<NodeDef> layerNorm(const NodeDef& root) const {
    const NodeDef* scaled = root.op == "Add" && isVector(root.inputs[1]) ? from(root.inputs[0], "Mul") : nullptr;
    const NodeDef* quotient =
        scaled != nullptr && isVector(scaled->inputs[1]) ? from(scaled->inputs[0], "Div") : nullptr;
    if (quotient == nullptr) return std::nullopt;
    const NodeDef* centered = from(quotient->inputs[0], "Sub");
    const NodeDef* deviation = from(quotient->inputs[1], "Sqrt");
    const NodeDef* padded = deviation != nullptr ? from(deviation->inputs[0], "Add") : nullptr;
    if (centered == nullptr || padded == nullptr || averaged(centered->inputs[1]) != centered->inputs[0])
      return std::nullopt;
    const Tensor epsilon = constant(padded->inputs[1]);
    if (!epsilon.defined() || epsilon.size() != 1 || baseOf(averaged(padded->inputs[0]), 2) != quotient->inputs[0]) {
      return std::nullopt;
    }
    return NodeDef{"LayerNormalization",
                   {centered->inputs[0], scaled->inputs[1], root.inputs[1]},
                   {},
                   {{"axis", -1}, {"epsilon", epsilon.item()}}};
  }

  /// A MatMul with a third input adds it.
  std::optional<NodeDef> dense(const NodeDef& root) const {
    for (size_t side = 0; root.op == "Add" && side < 2; ++side) {
      const NodeDef* product = from(root.inputs[side], "MatMul");
      if (product == nullptr || product->inputs.size() != 2 || !isVector(root.inputs[1 - side])) continue;
      return NodeDef{"MatMul", {product->inputs[0], product->inputs[1], root.inputs[1 - side]}};
    }
    return std::nullopt;
  }

  /// Returns x and y of a product x y, or else the value itself and no name.
  std::pair<std::string, std::string> factorsOf(const std::string& value, std::string_view op = "Mul") const {
    const NodeDef* product = from(value, op);
    return product != nullptr ? std::pair(product->inputs[0], product->inputs[1]) : std::pair(value, "");
  }

  /// This is softmax((q a) (k b) c / d + mask) v, where any of the scales and the mask may be left out. PyTorch also
  /// replaces the NaN of a query that sees no key by 0.
  std::optional<NodeDef> attention(const NodeDef& root) const {
    if (root.op != "MatMul") return std::nullopt;
    std::string weights = root.inputs[0];
    const NodeDef* guard = from(weights, "Where");
    const NodeDef* test = guard != nullptr ? from(guard->inputs[0], "IsNaN") : nullptr;
    const Tensor zero = test != nullptr ? constant(guard->inputs[1]) : Tensor();
    if (zero.defined() && zero.size() == 1 && zero.item() == 0 && test->inputs[0] == guard->inputs[2])
      weights = guard->inputs[2];
    const NodeDef* softmax = from(weights, "Softmax");
    if (softmax == nullptr) return std::nullopt;
    const auto [scores, mask] = factorsOf(softmax->inputs[0], "Add");
    const auto [dividend, divisor] = factorsOf(scores, "Div");
    const auto [unscaled, scale] = factorsOf(dividend);
    const NodeDef* product = from(unscaled, "MatMul");
    if (product == nullptr || product->inputs.size() != 2) return std::nullopt;
    const auto [queries, queryScale] = factorsOf(product->inputs[0]);
    const auto [keys, keyScale] = factorsOf(product->inputs[1]);
    return NodeDef{"ScaledDotProductAttention",
                   {queries, keys, root.inputs[1], mask, queryScale, keyScale, scale, divisor},
                   {},
                   softmax->attributes.with({"replaces_nan", weights != root.inputs[0]})};
  }

  std::unordered_map<std::string, const NodeDef*> producers_;
};

}  // namespace

void recognizeFusedOps(GraphDef& graph) {
  Recognizer recognizer;
  for (NodeDef& node : graph.nodes) {
    for (auto& [attribute, body] : node.bodies) recognizeFusedOps(body);
    recognizer.visit(node);
  }
}

}  // namespace dl4cpp::interop::onnx
