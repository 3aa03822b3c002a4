#pragma once

#include "dl4cpp/nn/layer.h"

// In these layers each head gives softmax(q k^T / sqrt(headSize)) v, where q, k and v are projected by `Wq`, `Wk` and
// `Wv` [nHeads, headSize, features]. `Wo` [nHeads headSize, nOut] joins the heads. Masked steps are not seen, and
// output zeros. By default `nOut` is `nIn`, there are no biases (`bq`, `bk`, `bv`, `bo`), and the network's activation
// is not taken.
namespace dl4cpp::nn {
namespace detail {

class BaseAttention : public FeedForwardLayer {
 public:
  BaseAttention() { hasBias_ = false; }

  void fields(Fields& f) override;
  void inherit(const Settings& defaults) override;

 protected:
  struct Features {
    int64_t queries;
    int64_t keys;
    int64_t values;
  };

  /// Infers `nIn` and `nOut` from a sequence.
  Sizes sequenceSizes(Setup& setup, const InputType& input);
  void declareProjections(Setup& setup, Features features, bool withBiases) const;
  /// Multiplies by the weights of `role`, which is q, k, v or o.
  nd::Tensor project(Pass& pass, char role, const nd::Tensor& x) const;

  int64_t nHeads_ = 1;
  std::optional<int64_t> headSize_;
  bool projectInput_ = true;
  std::optional<int64_t> nKeyValueHeads_;
  std::optional<Lora> lora_;
};

template <class Self>
class AttentionOf : public LayerOf<Self, BaseAttention> {
 public:
  Self& nHeads(int64_t count) { return this->set(this->nHeads_, count); }
  /// The default size of a head is nOut / nHeads.
  Self& headSize(int64_t size) { return this->set(this->headSize_, size); }
  /// Without projections, the heads divide the input's features among them.
  Self& projectInput(bool value) { return this->set(this->projectInput_, value); }
};

}  // namespace detail

/// Each step attends to all the steps.
class SelfAttention : public detail::AttentionOf<SelfAttention> {
 public:
  /// A step sees only itself and those before it. Keys and values are then carried as state.
  SelfAttention& causal(bool value) { return set(causal_, value); }
  /// Makes it grouped-query attention: each of these heads serves nHeads / count neighbouring heads of queries.
  SelfAttention& nKeyValueHeads(int64_t count) { return set(nKeyValueHeads_, count); }
  /// Turns features i and i + headSize / 2 of the queries and keys at step t by the angle t base^(-2 i / headSize).
  SelfAttention& rotary(double base = 10'000) { return set(rotaryBase_, base); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  bool setLora(const Lora& lora) override {
    lora_ = lora;
    return true;
  }

 private:
  bool causal_ = false;
  std::optional<double> rotaryBase_;
};

/// Learnt queries `Q` [1, nIn, nQueries] attend to a sequence of any length, which gives one of `nQueries` steps.
class LearnedSelfAttention : public detail::AttentionOf<LearnedSelfAttention> {
 public:
  LearnedSelfAttention& nQueries(int64_t count) { return set(nQueries_, count); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t nQueries_ = 1;
};

/// h = activation(x W + a RW + b), where a is what the step before's h finds in the whole input. The first step has no
/// a. It has the bias `b` alone, and the network's activation or else tanh.
class RecurrentAttention : public detail::AttentionOf<RecurrentAttention> {
 public:
  RecurrentAttention() { hasBias_ = true; }

  // NOLINTNEXTLINE(bugprone-parent-virtual-call): unlike the others, it takes the default activation.
  void inherit(const Settings& defaults) override { FeedForwardLayer::inherit(defaults); }
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  Activation defaultActivation() const override { return Activation::Tanh; }
};

/// Its inputs are queries, keys and values. The keys are also the values if there is no third.
class MultiHeadAttention : public detail::AttentionOf<MultiHeadAttention> {
 public:
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

}  // namespace dl4cpp::nn
