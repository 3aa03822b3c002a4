#include "engine/draws.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "engine/trace.h"

namespace dl4cpp::nd {
namespace {

thread_local DrawScope* innermost = nullptr;
thread_local int64_t draws = 0;

const Spec kSeed{DataType::Int64, {}};
const Spec kKey{DataType::Int64, {2}};

/// The attribute "runs" is the node's own counter, so a seed gives the same sequence in every process, and a saved
/// graph goes on where it was. It counts in the high half, since callers count iterations in the low one.
const Op kNextKey({
    .name = "next_key",
    .infer =
        [](const Tensors& inputs, const Attributes& attributes) {
          const Spec given = specOf(inputs[0]);
          require(given == kSeed || given == kKey, "needs a seed ", kSeed, " or a key ", kKey, ", not ", given);
          require(specOf(attributes.tensor("runs")) == kSeed, "its count of runs must be ", kSeed);
          return Specs{kKey};
        },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          const int64_t run = std::atomic_ref(*attributes.tensor("runs").data<int64_t>())++;
          const int64_t* given = inputs[0].data<const int64_t>();
          outputs[0].data<int64_t>()[0] = given[0];
          outputs[0].data<int64_t>()[1] = (inputs[0].rank() > 0 ? given[1] : 0) + (run << 32);
        },
    .gradient = zeroGradient,
});

Tensor nextKey(const Tensor& key) { return kNextKey({key}, {{"runs", zeros({}, DataType::Int64)}}); }

}  // namespace

DrawScope::DrawScope(Trace& trace) : trace_(trace), outer_(std::exchange(innermost, this)) {}
DrawScope::~DrawScope() { innermost = outer_; }

DrawScope* DrawScope::active() { return innermost; }

void DrawScope::noteKey(const Tensor& key) {
  if (innermost != nullptr) innermost->ownKeys_.push_back(key);
}

Tensor DrawScope::keyOfDraw(const Tensor& key) {
  ++draws;
  const auto isThisKey = [&](const Tensor& own) { return own.defined() && &own.impl() == &key.impl(); };
  if (innermost != nullptr && !key.isSymbolic() && std::ranges::none_of(innermost->ownKeys_, isThisKey)) {
    return nextKey(innermost->trace_.lift(key));
  }
  return key.rank() == 0 ? nextKey(key) : key;
}

int64_t DrawScope::drawCount() { return draws; }

const Op& nextKeyOp() { return kNextKey; }

}  // namespace dl4cpp::nd
