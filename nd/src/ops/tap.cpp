#include "dl4cpp/nd/internal/tap.h"

#include <utility>

#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd {
namespace {

thread_local const TapScope::Receiver* current = nullptr;

Specs inferTap(const Tensors& /*inputs*/, const Attributes& /*attributes*/) { return {{DataType::Int64, {}}}; }

void tapKernel(const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
  const int64_t channel = attributes.integer("channel");
  if (current != nullptr) (*current)(channel, inputs[0]);
  *outputs[0].data<int64_t>() = channel;
}

const Op kTap({.name = "tap", .infer = inferTap, .kernel = tapKernel, .strided = true});

}  // namespace

Tensor tap(const Tensor& x, int64_t channel) { return kTap({x}, {{"channel", channel}}); }

TapScope::TapScope(Receiver receiver) : receiver_(std::move(receiver)), outer_(std::exchange(current, &receiver_)) {}

TapScope::~TapScope() { current = outer_; }

}  // namespace dl4cpp::nd
