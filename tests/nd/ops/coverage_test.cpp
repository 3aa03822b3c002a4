#include <gtest/gtest.h>

#include <deque>
#include <set>

#include "engine/eager.h"
#include "engine/recorder.h"
#include "engine/resolve.h"
#include "nd/ops/op_cases.h"
#include "tensor/impl.h"

namespace dl4cpp::nd::test {
namespace {

/// Computes each op at once and notes its name. Its tensors are symbolic, so it also sees the ops that others
/// expand to, and it follows each op's gradient rule.
class Witness final : public Recorder {
 public:
  explicit Witness(std::set<std::string_view>& seen) : seen_(seen) {}

  Tensors watched(Tensors arrays) {
    for (Tensor& array : arrays) {
      if (!array.defined()) continue;
      values_.emplace_back(specOf(array), array);
      array = symbolic(shared_from_this(), static_cast<int>(values_.size()) - 1);
    }
    return arrays;
  }

  Tensors record(const Op& op, Tensors inputs, const Attributes& attributes) override {
    seen_.insert(op.name);
    return resolve(op, std::move(inputs), attributes, [&](const Tensors& resolved) {
      if (op.isFused()) op.expand(resolved, attributes);
      Tensors arrays;
      for (const Tensor& input : resolved) arrays.push_back(input.eval());
      const Tensors outputs = watched(compute(op, arrays, attributes));
      if (op.gradient != nullptr && !inGradient_ && outputs[0].defined() && isReal(outputs[0])) {
        inGradient_ = true;
        op.gradient({resolved, outputs, outputs, attributes, std::vector(resolved.size(), true)});
        inGradient_ = false;
      }
      return outputs;
    });
  }

  const Spec& spec(int value) override { return values_[value].first; }
  Tensor evaluate(int value) override { return values_[value].second; }
  /// Values of the right shapes, which is all that matters here.
  Tensors gradients(const Tensor& /*y*/, const Tensors& xs) override { return xs; }

 private:
  std::set<std::string_view>& seen_;
  std::deque<std::pair<Spec, Tensor>> values_;
  bool inGradient_ = false;
};

TEST(OpTable, EveryRegisteredOpIsReachedByACase) {
  std::set<std::string_view> seen;
  forEachCase([&](const OpCase& opCase) {
    for (const DataType dtype : {DataType::Float32, DataType::Float64}) {
      opCase(std::make_shared<Witness>(seen)->watched(withFloats(opCase.drawInputs(), dtype)));
    }
  });
  seen.insert("scan");                             // Only a Function records it, as scan_test.cpp does.
  seen.insert({"long_while", "long_while_item"});  // TensorFlow's cases have a loop that is too long to unroll.
  // Other modules define and test these.
  seen.insert({"fresh_key", "network", "onnx_name", "sinusoids", "tf_custom_gradient"});
  for (const Op* op : registeredOps()) EXPECT_TRUE(seen.contains(op->name)) << op->name << " has no case";
}

}  // namespace
}  // namespace dl4cpp::nd::test
