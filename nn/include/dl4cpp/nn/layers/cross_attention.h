#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// Attention of queries [B, heads d, Tq] over keys [B, heads d, Tk] and values [B, heads e, Tk], its first three
/// inputs, giving [B, heads e, Tq]. It projects nothing: put `Dense` layers before and after it.
///
/// Queries do not see masked keys, nor those where a further input is 0. Such an input is [B, Tk] or [B, Tk, Tq], and
/// an axis of size 1 is repeated to fit.
class CrossAttention : public LayerOf<CrossAttention, TrainableLayer> {
 public:
  enum class Score : uint8_t {
    ScaledDot,  ///< q . k / sqrt(d)
    Dot,
    Additive,  ///< sum(tanh(q + k))
  };

  CrossAttention& nHeads(int64_t count) { return set(nHeads_, count); }
  CrossAttention& score(Score form) { return set(score_, form); }
  /// Scales the scores by a parameter `g`: one number, or under Additive one for each of the d terms.
  CrossAttention& hasGain(bool value) { return set(hasGain_, value); }
  /// A query sees no key after its own position.
  CrossAttention& causal(bool value) { return set(causal_, value); }
  /// A query from which further inputs hide every key weighs them all equally. Otherwise it gives zeros.
  CrossAttention& averagesWhenBlind(bool value) { return set(averagesWhenBlind_, value); }
  /// Sets the share of the attention weights that training drops.
  CrossAttention& attentionDropRate(double rate) { return set(attentionDropRate_, rate); }
  /// Outputs the attention weights [B, heads, Tq, Tk] instead.
  CrossAttention& outputsWeights(bool value) { return set(outputsWeights_, value); }

  CrossAttention& activation(Activation) = delete;  // NOLINT(bugprone-derived-method-shadowing-base-method)

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Tensor scores(Pass& pass) const;
  nd::Tensor weights(Pass& pass) const;

  int64_t nHeads_ = 1;
  Score score_ = Score::ScaledDot;
  bool hasGain_ = false;
  bool causal_ = false;
  bool averagesWhenBlind_ = false;
  double attentionDropRate_ = 0;
  bool outputsWeights_ = false;
};
std::vector<std::string> enumNames(CrossAttention::Score);

}  // namespace dl4cpp::nn
