#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// Each head gives softmax(q k^T / sqrt(headSize)) v, where q, k and v are the input projected by `Wq`, `Wk` and `Wv`
/// [nHeads, headSize, nIn]. `Wo` [nHeads headSize, nOut] joins the heads. Masked steps are not seen, and output zeros.
///
/// By default `nOut` is `nIn`, there are no biases (`bq`, `bk`, `bv`, `bo`), and the network's activation is not taken.
class SelfAttention : public LayerOf<SelfAttention, FeedForwardLayer> {
 public:
  SelfAttention() { hasBias_ = false; }

  SelfAttention& nHeads(int64_t count) { return set(nHeads_, count); }
  /// The default size of a head is nOut / nHeads.
  SelfAttention& headSize(int64_t size) { return set(headSize_, size); }
  /// Without projections there are no parameters: the heads divide the input's features among them.
  SelfAttention& projectInput(bool value) { return set(projectInput_, value); }
  /// A step sees only itself and those before it. Keys and values are then carried as state.
  SelfAttention& causal(bool value) { return set(causal_, value); }

  void fields(Fields& f) override;
  void inherit(const Settings& defaults) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  bool setLora(const Lora& lora) override {
    lora_ = lora;
    return true;
  }

 private:
  std::optional<Lora> lora_;
  int64_t nHeads_ = 1;
  std::optional<int64_t> headSize_;
  bool projectInput_ = true;
  bool causal_ = false;
};

}  // namespace dl4cpp::nn
