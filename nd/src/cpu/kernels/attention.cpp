#include <cmath>
#include <limits>

#include "cpu/fast_kernel.h"
#include "cpu/simd/gemm.h"
#include "cpu/simd/softmax.h"
#include "threads/parallel.h"

// One head of one example at a time, and a block of its queries at a time, from scores to result. Only that block's
// weights exist, so memory grows with the length and not with its square.
namespace dl4cpp::nd::cpu {
namespace {

constexpr int64_t kBlockQueries = 64;

/// One head's columns of a channels-last sequence.
struct Head {
  int64_t steps;
  int64_t size;
  int64_t stride;

  Head(const Argument& sequence, int64_t heads)
      : steps(sequence.dim(2)), size(sequence.dim(1) / heads), stride(sequence.dim(1)) {}

  /// Gives where a step starts, counting heads through the whole batch.
  int64_t offset(int64_t index, int64_t step = 0) const {
    return (index * size / stride * steps + step) * stride + index * size % stride;
  }

  void prefetch(const float* sequence, int64_t index, simd::PrefetchQueue& ahead) const {
    ahead.add(sequence + offset(index), size, steps, stride);
  }

  void packTransposed(const float* sequence, int64_t index, float* packed) const {
    simd::pack({sequence + offset(index), 1, stride, size, steps}, packed);
  }
};

/// Some queries of one head, which see no key from `keys` on.
struct Block {
  int64_t head;
  Range queries;
  int64_t keys;
  simd::PrefetchQueue* ahead;
};

class Attention {
 public:
  /// The queries, keys, values and mask are the inputs from `first` on, which is 0 for the forward pass.
  Attention(const Call& call, size_t first)
      : first_(first),
        heads_(call.attributes.integer("heads")),
        count_(call.inputs[first].dim(0) * heads_),
        causal_(call.attributes.flag("causal")),
        query_(call.inputs[first], heads_),
        key_(call.inputs[first + 1], heads_),
        value_(call.inputs[first + 2], heads_),
        result_(value_),
        scale_(1 / std::sqrt(static_cast<float>(query_.size))),
        tasks_(threadsFor(count_, query_.steps * key_.steps * (4 + query_.size / 8))),
        packedKeys_(scratch_.floatsEach(key_.steps * key_.size, tasks_)),
        packedValues_(scratch_.floatsEach(first == 0 ? 0 : value_.steps * value_.size, tasks_)),
        weights_(scratch_.floatsEach(kBlockQueries * key_.steps, tasks_)),
        scores_(scratch_.floatsEach(first == 0 ? 0 : kBlockQueries * key_.steps, tasks_)) {
    result_.steps = query_.steps;
    if (const Argument& mask = call.inputs[first + 3]; mask.layout.shape.size() == 4) {
      const Shape scores{call.inputs[first].dim(0), heads_, query_.steps, key_.steps};
      biasStrides_ = broadcast(denseLayout(mask.layout.shape), scores).strides;
    }
  }

  Kernel kernel(void (Attention::*pass)(const Buffers&, int task, int64_t head) const) const {
    return {"by head", scratch_.needs(), [self = *this, pass](const Buffers& buffers) {
              parallelItems(self.tasks_, self.count_,
                            [&](int task, int64_t head) { (self.*pass)(buffers, task, head); });
            }};
  }

  void forward(const Buffers& buffers, int task, int64_t head) const {
    forEachBlock(buffers, task, head, [&](const Block& block, const float* weights) {
      mixKeys(block, weights, value_, buffers.in(2), result_, buffers.out(0));
    });
  }

  void backward(const Buffers& buffers, int task, int64_t head) const {
    float* scores = scores_.in(buffers, task);
    value_.packTransposed(buffers.in(3), head, packedValues_.in(buffers, task));
    if (causal_) {
      clear(key_, buffers.out(1), head);
      clear(value_, buffers.out(2), head);
    }
    forEachBlock(buffers, task, head, [&](const Block& block, const float* weights) {
      mixQueries(block, weights, result_, buffers.in(0), value_, buffers.out(2));
      compare(block, result_, buffers.in(0), packedValues_.in(buffers, task), scores);
      for (int64_t at = 0; at < block.queries.size() * key_.steps; at += key_.steps) {
        simd::softmaxGradientRows(weights + at, 1, block.keys, scale_, scores + at);
      }
      mixKeys(block, scores, key_, buffers.in(2), query_, buffers.out(0));
      mixQueries(block, scores, query_, buffers.in(1), key_, buffers.out(1));
    });
  }

 private:
  /// Calls `body(block, its weights)`.
  template <class Body>
  void forEachBlock(const Buffers& buffers, int task, int64_t head, Body body) const {
    simd::PrefetchQueue ahead;
    if (head + 1 < count_) {
      key_.prefetch(buffers.in(first_ + 1), head + 1, ahead);
      query_.prefetch(buffers.in(first_), head + 1, ahead);
      value_.prefetch(buffers.in(first_ + 2), head + 1, ahead);
      if (first_ > 0) result_.prefetch(buffers.in(0), head + 1, ahead);
    }
    float* weights = weights_.in(buffers, task);
    const bool* mask = buffers.inputs[first_ + 3] && biasStrides_.empty()
                           ? buffers.in<bool>(first_ + 3) + head / heads_ * key_.steps
                           : nullptr;
    key_.packTransposed(buffers.in(first_ + 1), head, packedKeys_.in(buffers, task));
    for (int64_t start = 0; start < query_.steps; start += kBlockQueries) {
      const Range queries = Range{start, query_.steps}.first(kBlockQueries);
      const Block block{head, queries, keysSeenBy(queries.end - 1), &ahead};
      compare(block, query_, buffers.in(first_), packedKeys_.in(buffers, task), weights);
      if (!biasStrides_.empty()) {
        const float* bias = buffers.in(first_ + 3) + head / heads_ * biasStrides_[0] + head % heads_ * biasStrides_[1];
        for (int64_t i = 0; i < queries.size(); ++i)
          simd::biasedSoftmax(weights + i * key_.steps, key_.steps, scale_, bias + (start + i) * biasStrides_[2]);
      } else if (mask || causal_) {
        for (int64_t i = 0; i < queries.size(); ++i)
          maskedSoftmax(weights + i * key_.steps, start + i, block.keys, mask);
      } else {
        simd::softmaxRows(weights, queries.size(), key_.steps, scale_, weights);
      }
      body(block, weights);
    }
  }

  int64_t keysSeenBy(int64_t query) const { return causal_ ? std::min(query + 1, key_.steps) : key_.steps; }

  static void clear(const Head& layout, float* sequence, int64_t head) {
    for (int64_t step = 0; step < layout.steps; ++step)
      std::fill_n(sequence + layout.offset(head, step), layout.size, 0.0F);
  }

  /// scores = a b^T, where a has a row for each query and b one for each key.
  void compare(const Block& block, const Head& aHead, const float* a, const float* packedB, float* scores) const {
    simd::multiply({.rows = block.queries.size(),
                    .columns = key_.steps,
                    .depth = aHead.size,
                    .a = a + aHead.offset(block.head, block.queries.begin),
                    .aRows = {aHead.stride},
                    .b = packedB,
                    .c = scores,
                    .cRows = {key_.steps},
                    .prefetches = block.ahead,
                    .endColumn = block.keys});
  }

  /// to = weights from, where `from` has a row for each key.
  void mixKeys(const Block& block, const float* weights, const Head& fromHead, const float* from, const Head& toHead,
               float* to) const {
    simd::multiply({.rows = block.queries.size(),
                    .columns = toHead.size,
                    .depth = block.keys,
                    .a = weights,
                    .aRows = {key_.steps},
                    .b = from + fromHead.offset(block.head),
                    .bStep = fromHead.stride,
                    .c = to + toHead.offset(block.head, block.queries.begin),
                    .cRows = {toHead.stride},
                    .prefetches = block.ahead});
  }

  /// to += weights^T from, where `from` has a row for each query. A first block that sees all keys sets `to`.
  void mixQueries(const Block& block, const float* weights, const Head& fromHead, const float* from, const Head& toHead,
                  float* to) const {
    to += toHead.offset(block.head);
    simd::multiply({.rows = block.keys,
                    .columns = toHead.size,
                    .depth = block.queries.size(),
                    .a = weights,
                    .aRows = {1},
                    .aStep = key_.steps,
                    .b = from + fromHead.offset(block.head, block.queries.begin),
                    .bStep = fromHead.stride,
                    .c = to,
                    .cRows = {toHead.stride},
                    .epilogue = {.addend = causal_ || block.queries.begin > 0 ? to : nullptr},
                    .prefetches = block.ahead});
  }

  void maskedSoftmax(float* row, int64_t query, int64_t keys, const bool* mask) const {
    int64_t seen = keysSeenBy(query);
    while (mask && seen > 0 && !mask[seen - 1]) --seen;
    for (int64_t key = 0; mask && key < seen; ++key)
      row[key] = mask[key] ? row[key] : -std::numeric_limits<float>::infinity();
    if (seen > 0) simd::softmaxRows(row, 1, seen, scale_, row);
    std::fill(row + seen, row + keys, 0.0F);
  }

  size_t first_;
  int64_t heads_;
  int64_t count_;
  bool causal_;
  Strides biasStrides_;  ///< These are set if the mask is a bias.
  Head query_;
  Head key_;
  Head value_;
  Head result_;
  float scale_;
  int tasks_;
  ScratchPlan scratch_;
  ScratchPlan::PerTask packedKeys_;
  ScratchPlan::PerTask packedValues_;
  ScratchPlan::PerTask weights_;
  ScratchPlan::PerTask scores_;
};

void arrange(Call& call) { arrangeAll(call, channelsLast(3)); }

const FastKernel kAttention({
    .op = "attend",
    .arrange = arrange,
    .prepare = [](const Call& call) { return Attention(call, 0).kernel(&Attention::forward); },
});

const FastKernel kAttentionGradient({
    .op = "attend_gradient",
    .arrange = arrange,
    .prepare = [](const Call& call) { return Attention(call, 1).kernel(&Attention::backward); },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
