#pragma once

#include "dl4cpp/nd/tensor.h"

// Layers are made of these ops. Activations are [batch, channels, ...], whatever their layout in memory.
// Every bias, mask and initial state may be absent.
namespace dl4cpp::nd {

/// Multiplies x [B, in, ...] by weights [in, out] along the channel axis and adds bias [out], giving [B, out, ...].
[[nodiscard]] Tensor linear(const Tensor& x, const Tensor& weights, const Tensor& bias = {});

/// Sums rows of table [V, n] for each example: those at indices [B, L], each times its entry of weights [B, L]. An
/// entry whose weight is 0 is padding, and costs nothing. The result is [B, n].
[[nodiscard]] Tensor embeddingBag(const Tensor& table, const Tensor& indices, const Tensor& weights);

/// This says how a kernel slides over one to three spatial axes. Each field has a value per axis, or none for the
/// default.
struct Sliding {
  Shape stride;
  Shape dilation;
  Shape padBefore;
  Shape padAfter;
};

/// Computes the cross-correlation of x [B, in, ...] with weights [out, in / groups, kernel...].
[[nodiscard]] Tensor convolution(const Tensor& x, const Tensor& weights, const Tensor& bias = {},
                                 const Sliding& sliding = {}, int64_t groups = 1);

/// This is the backward-data pass of `convolution`, with weights [in, out / groups, kernel...]. Each axis becomes
/// stride (size - 1) + dilation (kernel - 1) + 1 - padBefore - padAfter; a negative `padAfter` lengthens it.
[[nodiscard]] Tensor transposedConvolution(const Tensor& x, const Tensor& weights, const Tensor& bias = {},
                                           const Sliding& sliding = {}, int64_t groups = 1);

/// Convolves with a different filter at each output position. The weights are [positions, in * kernel cells, out], with
/// positions in row-major order and a patch flattened as (channel, kernel...). The bias is [out].
[[nodiscard]] Tensor locallyConnected(const Tensor& x, const Tensor& weights, const Tensor& bias, const Shape& kernel,
                                      const Sliding& sliding = {});

/// Returns every window of x [B, C, ...], as [B, C, kernel cells, positions...]. Cells in the padding hold `padding`.
[[nodiscard]] Tensor patches(const Tensor& x, const Shape& kernel, const Sliding& sliding = {}, double padding = 0);

/// Max pooling ignores padded cells. Of equal maxima, the first gets the gradient.
[[nodiscard]] Tensor maxPool(const Tensor& x, const Shape& kernel, const Sliding& sliding = {});
/// Average pooling divides by the number of real cells, or by the whole kernel's with `countPadding`.
[[nodiscard]] Tensor averagePool(const Tensor& x, const Shape& kernel, const Sliding& sliding = {},
                                 bool countPadding = false);

struct BatchNormResult {
  Tensor output;
  Tensor mean;      ///< It has shape [C]. No gradient flows through this or the variance.
  Tensor variance;  ///< It has shape [C], and is the biased estimate, divided by n.
};

/// Computes gamma (x - mean) / sqrt(variance + epsilon) + beta, with each channel's statistics taken from this batch.
[[nodiscard]] BatchNormResult batchNorm(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                                        double epsilon = 1e-5);

/// Normalizes as `batchNorm` does, but with statistics taken along `axis` alone. `gain` and `bias` have its size.
[[nodiscard]] Tensor layerNorm(const Tensor& x, const Tensor& gain, const Tensor& bias, int64_t axis,
                               double epsilon = 1e-5);

/// These three default to the last axis, as for matrices. For the channels of a sequence or an image, pass 1.
[[nodiscard]] Tensor softmax(const Tensor& x, int64_t axis = -1);
[[nodiscard]] Tensor logSoftmax(const Tensor& x, int64_t axis = -1);

/// Returns -sum(labels * logSoftmax(logits)) along `axis`, which the result lacks.
[[nodiscard]] Tensor softmaxCrossEntropy(const Tensor& logits, const Tensor& labels, int64_t axis = -1);

struct LstmState {
  Tensor hidden;  ///< It has shape [B, n].
  Tensor cell;    ///< It has shape [B, n].
};

struct LstmResult {
  Tensor output;  ///< It has shape [B, n, T].
  LstmState last;
};

/// Runs an LSTM with sigmoid gates and tanh over x [B, in, T]. The columns of weights [in, 4n], recurrent [n, 4n] and
/// bias [4n] are in DL4J's order: candidate, forget, output, input. A step where mask [B, T] is 0 outputs zeros and
/// leaves the state as it was.
[[nodiscard]] LstmResult lstm(const Tensor& x, const Tensor& weights, const Tensor& recurrent, const Tensor& bias,
                              const LstmState& initial = {}, const Tensor& mask = {});

/// Computes softmax(q k^T / sqrt(d)) v for each head, over queries [B, heads * d, Tq], keys [B, heads * d, Tk] and
/// values [B, heads * e, Tk], giving [B, heads * e, Tq]. A query does not see keys where keyMask [B, Tk] is 0 nor, if
/// `causal`, those after its own position; one that sees none gives zeros.
[[nodiscard]] Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, int64_t heads,
                               const Tensor& keyMask = {}, bool causal = false);

}  // namespace dl4cpp::nd
