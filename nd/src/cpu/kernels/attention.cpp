#include <cmath>
#include <limits>

#include "cpu/fast_kernel.h"
#include "cpu/gemm/shape.h"
#include "cpu/simd/softmax.h"
#include "threads/parallel.h"

// One head of one example at a time, from scores to result, while its weights are in cache.
namespace dl4cpp::nd::cpu {
namespace {

/// One head's columns of a channels-last sequence.
struct Head {
  int64_t steps;
  int64_t size;
  int64_t stride;

  Head(const Argument& sequence, int64_t heads)
      : steps(sequence.dim(2)), size(sequence.dim(1) / heads), stride(sequence.dim(1)) {}

  /// Where it starts, counting heads through the whole batch.
  int64_t offset(int64_t index) const { return index * size / stride * steps * stride + index * size % stride; }

  /// Heads interleave, so each one fetches its share of the next example.
  void prefetch(const float* sequence, int64_t index, simd::PrefetchQueue& ahead) const {
    ahead.add(sequence + (index * size + stride) * steps, size * steps);
  }
};

class Attention {
 public:
  Attention(const Argument& queries, const Argument& keys, const Argument& values, const Attributes& attributes)
      : heads_(attributes.integer("heads")),
        count_(queries.dim(0) * heads_),
        causal_(attributes.flag("causal")),
        query_(queries, heads_),
        key_(keys, heads_),
        value_(values, heads_),
        result_(value_),
        scale_(1 / std::sqrt(static_cast<float>(query_.size))),
        tasks_(threadsFor(count_, weightCount() * (4 + query_.size / 8))),
        packed_(scratch_.floatsEach(key_.steps * std::max(key_.size, value_.size), tasks_)),
        scores_(scratch_.floatsEach(weightCount(), tasks_)) {
    result_.steps = query_.steps;
  }

  Kernel kernel(void (Attention::*pass)(const Buffers&, int task, int64_t index) const) const {
    return {"by head", scratch_.needs(), [self = *this, pass](const Buffers& buffers) {
              parallelItems(self.tasks_, self.count_,
                            [&](int task, int64_t index) { (self.*pass)(buffers, task, index); });
            }};
  }

  void forward(const Buffers& buffers, int task, int64_t index) const {
    float* weights = buffers.out(1) + index * weightCount();
    simd::PrefetchQueue ahead;
    if (index + heads_ < count_) {
      query_.prefetch(buffers.in(0), index, ahead);
      key_.prefetch(buffers.in(1), index, ahead);
      value_.prefetch(buffers.in(2), index, ahead);
      ahead.add(weights + weightCount(), weightCount());
    }
    compare(query_, buffers.in(0), key_, buffers.in(1), index, packed_.in(buffers, task), weights, ahead);
    const bool* mask = buffers.inputs[3] ? buffers.in<bool>(3) + index / heads_ * key_.steps : nullptr;
    if (mask || causal_) {
      for (int64_t query = 0; query < query_.steps; ++query) maskedSoftmax(weights + query * key_.steps, query, mask);
    } else {
      simd::softmaxRows(weights, query_.steps, key_.steps, scale_, weights);
    }
    mix(weights, byQuery(), value_, buffers.in(2), result_, buffers.out(0), index, ahead);
  }

  void backward(const Buffers& buffers, int task, int64_t index) const {
    const float* weights = buffers.in(4) + index * weightCount();
    float* scores = scores_.in(buffers, task);
    simd::PrefetchQueue ahead;
    if (index + heads_ < count_) {
      ahead.add(weights + weightCount(), weightCount());
      result_.prefetch(buffers.in(0), index, ahead);
      query_.prefetch(buffers.in(1), index, ahead);
      key_.prefetch(buffers.in(2), index, ahead);
      value_.prefetch(buffers.in(3), index, ahead);
    }
    mix(weights, byQuery().transposed(), result_, buffers.in(0), value_, buffers.out(2), index, ahead);
    compare(result_, buffers.in(0), value_, buffers.in(3), index, packed_.in(buffers, task), scores, ahead);
    simd::softmaxGradientRows(weights, query_.steps, key_.steps, scale_, scores);
    mix(scores, byQuery(), key_, buffers.in(2), query_, buffers.out(0), index, ahead);
    mix(scores, byQuery().transposed(), query_, buffers.in(1), key_, buffers.out(1), index, ahead);
  }

 private:
  int64_t weightCount() const { return query_.steps * key_.steps; }
  MatrixStrides byQuery() const { return {key_.steps, 1}; }

  /// scores = a b^T
  static void compare(const Head& aHead, const float* a, const Head& bHead, const float* b, int64_t index,
                      float* packed, float* scores, simd::PrefetchQueue& ahead) {
    simd::pack({b + bHead.offset(index), 1, bHead.stride, bHead.size, bHead.steps}, packed);
    simd::multiply({.rows = aHead.steps,
                    .columns = bHead.steps,
                    .depth = aHead.size,
                    .a = a + aHead.offset(index),
                    .aRows = {aHead.stride},
                    .b = packed,
                    .c = scores,
                    .cRows = {bHead.steps},
                    .prefetches = &ahead});
  }

  /// to = weights from
  static void mix(const float* weights, MatrixStrides strides, const Head& fromHead, const float* from,
                  const Head& toHead, float* to, int64_t index, simd::PrefetchQueue& ahead) {
    simd::multiply({.rows = toHead.steps,
                    .columns = toHead.size,
                    .depth = fromHead.steps,
                    .a = weights,
                    .aRows = {strides.row},
                    .aStep = strides.column,
                    .b = from + fromHead.offset(index),
                    .bStep = fromHead.stride,
                    .c = to + toHead.offset(index),
                    .cRows = {toHead.stride},
                    .prefetches = &ahead});
  }

  void maskedSoftmax(float* row, int64_t query, const bool* mask) const {
    int64_t seen = causal_ ? std::min(query + 1, key_.steps) : key_.steps;
    while (mask && seen > 0 && !mask[seen - 1]) --seen;
    for (int64_t key = 0; mask && key < seen; ++key)
      row[key] = mask[key] ? row[key] : -std::numeric_limits<float>::infinity();
    if (seen > 0) simd::softmaxRows(row, 1, seen, scale_, row);
    std::fill(row + seen, row + key_.steps, 0.0F);
  }

  int64_t heads_;
  int64_t count_;
  bool causal_;
  Head query_;
  Head key_;
  Head value_;
  Head result_;
  float scale_;
  int tasks_;
  ScratchPlan scratch_;
  ScratchPlan::PerTask packed_;
  ScratchPlan::PerTask scores_;
};

void arrange(Call& call) { arrangeAll(call, channelsLast(3)); }

const FastKernel kAttention({
    .op = "attend",
    .arrange = arrange,
    .prepare =
        [](const Call& call) {
          return Attention(call.inputs[0], call.inputs[1], call.inputs[2], call.attributes).kernel(&Attention::forward);
        },
});

const FastKernel kAttentionGradient({
    .op = "attend_gradient",
    .arrange = arrange,
    .prepare =
        [](const Call& call) {
          return Attention(call.inputs[1], call.inputs[2], call.inputs[3], call.attributes)
              .kernel(&Attention::backward);
        },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
