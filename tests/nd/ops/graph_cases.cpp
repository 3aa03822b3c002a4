#include "dl4cpp/nd/internal/tap.h"
#include "graph/builder.h"
#include "nd/ops/op_cases.h"

namespace dl4cpp::nd::test {
namespace {

Tensor cubed(const Tensor& x) {
  return whileLoop(
      {scalar(1, DataType::Int32), x}, [](const Tensors& state) { return less(state[0], 3); },
      [&](const Tensors& state) { return Tensors{state[0] + 1, state[1] * x}; })[1];
}

/// As a node, which `cond` makes only in a Graph.
Tensors chosen(const Tensor& predicate, const Tensor& x) {
  const Application node = recordCond(predicate, [&] { return Tensors{x}; }, [&] { return Tensors{-x}; });
  return nd::apply(node.op, node.inputs, node.attributes);
}

const AddCases kCases([](OpCases& cases) {
  constexpr Gradient kNone = Gradient::Skipped;
  const OpCases rows{
      {ND(chosen(b, a)), "where(b, a, -a)", {real({2, 3}), flags({})}, kNone},
      {ND(tap(a, 7)), "7", {real({2, 3})}, kNone},
      {ND(cubed(a)), "a ** 3", {real({2, 3})}, kNone},
      {ND(TensorArray::unstack(a).read(1)), "a[1]", {real({3, 2})}, kNone},
      {ND(TensorArray::unstack(a).gather(b)), "a[b]", {real({3, 2}), whole({4}, 0, 3)}, kNone},
      {ND(TensorArray::unstack(a).write(3, b).concat()), "append(a, b)", {real({3, 2}), real({5})}, kNone},
      {ND(TensorArray(a.dtype()).scatter(array<int32_t>({2, 1, 0}), a).stack()), "a[::-1]", {real({3, 2})}, kNone},
  };
  cases.insert(cases.end(), rows.begin(), rows.end());
});

}  // namespace
}  // namespace dl4cpp::nd::test
