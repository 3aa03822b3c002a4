#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {
namespace detail {

class BaseEmbedding : public FeedForwardLayer {
 public:
  BaseEmbedding() { hasBias_ = false; }

  void fields(Fields& f) override;
  void inherit(const Settings& defaults) override;
  std::optional<int64_t> vocabularySize() const override { return nIn_.value_or(kUnknown); }
  void setVocabularySize(int64_t size) override { nIn_ = size; }

 protected:
  /// Declares the parameters and gives `nOut`.
  int64_t declare(Setup& setup);
  /// Maps indices [B] or [B, T] to [B, nOut] or [B, nOut, T].
  nd::Tensor lookUp(Pass& pass, const nd::Tensor& indices) const;
  /// Checks the indices, and gives the rows of `W` that they need.
  Lookup rowsFor(Pass& pass, const nd::Tensor& indices) const;

  bool sparse_ = false;
};

}  // namespace detail

/// Maps one index for each example, [B, 1], to [B, nOut]. It looks up rows of `W` [nIn, nOut], so `nIn`, the size of
/// the vocabulary, must be given. By default there is no bias, and the network's activation is not taken.
class Embedding : public LayerOf<Embedding, detail::BaseEmbedding> {
 public:
  /// A step then updates only the rows that its batch looks up, and so costs the same however many there are.
  Embedding& sparse(bool value) { return set(sparse_, value); }

  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// An `Embedding` that maps indices [B, 1, T] or [B, T] to [B, nOut, T].
class EmbeddingSequence : public LayerOf<EmbeddingSequence, detail::BaseEmbedding> {
 public:
  /// Masks the steps whose index is 0 for the layers after this one.
  EmbeddingSequence& maskZero(bool value) { return set(maskZero_, value); }
  EmbeddingSequence& sparse(bool value) { return set(sparse_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  bool maskZero_ = false;
};

/// Sums the vectors of all of an example's indices, giving [B, nOut]. Its input is indices [B, T] or [B, 1, T], or
/// [B, 2, T] with a weight under each index, as a column of text gives. It is sparse by default.
class EmbeddingBag : public LayerOf<EmbeddingBag, detail::BaseEmbedding> {
 public:
  EmbeddingBag() { sparse_ = true; }

  EmbeddingBag& sparse(bool value) { return set(sparse_, value); }
  /// Sets the share of the indices that a training step leaves out.
  EmbeddingBag& indexDropRate(double value) { return set(indexDropRate_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  double indexDropRate_ = 0;
};

/// Gives each feature x of a row `size` more, cos(2 pi (x `F` + `P`)) `W` + `b`, with parameters of its own. With them,
/// a network learns sharp turns in one feature (Gorishniy et al., 2022). The output is [B, features (1 + size)].
class PeriodicEmbedding : public LayerOf<PeriodicEmbedding, TrainableLayer> {
 public:
  PeriodicEmbedding& size(int64_t value) { return set(size_, value); }
  PeriodicEmbedding& frequencies(int64_t count) { return set(frequencies_, count); }
  /// Sets the deviation of the first frequencies.
  PeriodicEmbedding& frequencyStddev(double value) { return set(frequencyStddev_, value); }
  PeriodicEmbedding& activation(Activation) = delete;  // NOLINT(bugprone-derived-method-shadowing-base-method)

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t size_ = 4;
  int64_t frequencies_ = 16;
  double frequencyStddev_ = 0.1;
};

/// Puts a learnt step, `token` [size], before a sequence or an image's pixels. A vision transformer classifies by it.
class ClassToken : public LayerOf<ClassToken, TrainableLayer> {
 public:
  ClassToken& activation(Activation) = delete;  // NOLINT(bugprone-derived-method-shadowing-base-method)

  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
};

/// Adds a vector to each step that tells its position t.
class PositionalEmbedding : public LayerOf<PositionalEmbedding, TrainableLayer> {
 public:
  enum class Encoding : uint8_t {
    Learned,     ///< The vector is row t of `W` [maxLength, size].
    Sinusoidal,  ///< Features 2i and 2i + 1 are the sine and the cosine of t / 10000^(2i / size).
  };

  PositionalEmbedding& encoding(Encoding value) { return set(encoding_, value); }
  /// Sets the maximum length for a learned encoding. The default is the length that the input declares.
  PositionalEmbedding& maxLength(int64_t steps) { return set(maxLength_, steps); }

  PositionalEmbedding& activation(Activation) = delete;  // NOLINT(bugprone-derived-method-shadowing-base-method)

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  Encoding encoding_ = Encoding::Learned;
  std::optional<int64_t> maxLength_;
};
std::vector<std::string> enumNames(PositionalEmbedding::Encoding);

}  // namespace dl4cpp::nn
