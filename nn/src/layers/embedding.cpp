#include "dl4cpp/nn/layers/embedding.h"

#include <algorithm>
#include <cmath>

#include "layers/indices.h"
#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kRegistered =
    Layer::registry().add<Embedding>("embedding", "Looks up a vector for one index among n_in.") &&
    Layer::registry().add<EmbeddingSequence>("embedding_sequence",
                                             "Looks up a vector for each of a sequence of indices among n_in.") &&
    Layer::registry().add<PositionalEmbedding>("positional_embedding", "Adds to each step a vector for its position.");

/// Gives [steps, size], from position `first` on.
Tensor sinusoids(int64_t first, int64_t steps, int64_t size) {
  std::vector<double> values;
  for (int64_t t = first; t < first + steps; ++t) {
    for (int64_t i = 0; i < size; ++i) {
      const double angle = t / std::pow(10000.0, static_cast<double>(i - i % 2) / size);
      values.push_back(i % 2 == 0 ? std::sin(angle) : std::cos(angle));
    }
  }
  return nd::array(values, {steps, size});
}

}  // namespace

void detail::BaseEmbedding::inherit(const Settings& defaults) {
  if (!settings().activation) settings().activation = Activation::Identity;
  TrainableLayer::inherit(defaults);  // NOLINT(bugprone-parent-virtual-call): indices take no dropout.
}

int64_t detail::BaseEmbedding::declare(Setup& setup) {
  if (!nIn_) setup.fail("n_in", "n_in is missing. Give the number of different indices.");
  const auto [nIn, nOut] = sizes(setup, InputType::feedForward(*nIn_));
  setup.takesIndices();
  setup.weight("W", {nIn, nOut}, Fans::of(nIn, nOut), nd::Order::F);
  if (hasBias_) setup.bias("b", {nOut});
  return nOut;
}

Tensor detail::BaseEmbedding::lookUp(Pass& pass, const Tensor& indices) const {
  const int64_t count = std::min(*nIn_, exactIndices(indices.dtype()));
  std::string place = str("layer ", quote(pass.name()));
  if (count < *nIn_) place += str(", which needs int64 or float64 for indices that ", indices.dtype(), " would round");
  Tensor rows = nd::gather(pass.parameter("W"), nd::toIndices(indices, count, place));
  if (hasBias_) rows = rows + pass.parameter("b");
  return activate(pass, rows.moveAxis(-1, 1));
}

InputType Embedding::setUp(Setup& setup) {
  if (!mayBeEqual(setup.input().elements(), 1)) {
    setup.fail("inputs", str("it needs one index for each example, but its input is ", describeInput(setup),
                             ". For several, use embedding_sequence."));
  }
  return InputType::feedForward(declare(setup));
}

Tensor Embedding::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  if (x.size() != x.dim(0)) throw InputError(str("it needs one index for each example, but is given ", x.shape(), '.'));
  return applyMask(lookUp(pass, applyMask(x, pass.mask()).reshape({x.dim(0)})), pass.mask());
}

void EmbeddingSequence::fields(Fields& f) {
  f("mask_zero", maskZero_, "Whether steps with the index 0 are masked for the layers after this one.");
  BaseEmbedding::fields(f);
}

InputType EmbeddingSequence::setUp(Setup& setup) {
  const InputType input = setup.input();
  if (!input.extent.empty() && !(input.isSequence() && mayBeEqual(input.size, 1))) {
    setup.fail("inputs", str("it needs one index for each step, but its input is ", describeInput(setup),
                             ". Declare a sequence of size 1; for one-hot steps, use a dense layer."));
  }
  return InputType::recurrent(declare(setup), input.shape().back());
}

Tensor EmbeddingSequence::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  const nd::Shape shape{x.dim(0), x.dim(-1)};
  if (x.size() != nd::elementCount(shape)) {
    throw InputError(str("it needs one index for each step, but is given ", x.shape(), '.'));
  }
  const Tensor mask = pass.mask().defined() ? pass.mask().broadcastTo(shape) : Tensor();
  const Tensor indices = applyMask(x.reshape(shape), mask);
  pass.setMask(maskZero_ ? nd::notEqual(indices, 0) : mask);
  return applyMask(lookUp(pass, indices), mask);
}

std::vector<std::string> enumNames(PositionalEmbedding::Encoding /*encoding*/) { return {"learned", "sinusoidal"}; }

void PositionalEmbedding::fields(Fields& f) {
  f("encoding", encoding_, "A trained vector for each position, or fixed sines and cosines.");
  f("max_length", maxLength_, "The maximum length for a learned encoding; by default the input's length.").atLeast(1);
  TrainableLayer::fields(f);
}

InputType PositionalEmbedding::setUp(Setup& setup) {
  InputType input = setup.inputAs({InputType::Kind::Recurrent});
  setup.state("seen");
  if (encoding_ != Encoding::Learned) return input;
  const int64_t length = input.extent[0];
  if (!maxLength_ && length == kUnknown) {
    setup.fail("max_length", "the length of its input is unknown. Give max_length, or encoding: sinusoidal.");
  }
  maxLength_ = maxLength_.value_or(length);
  if (length > *maxLength_) {
    setup.fail("max_length", str("max_length is ", *maxLength_, ", but its input is ", describeInput(setup), '.'));
  }
  setup.weight("W", {*maxLength_, input.size}, Fans::of(*maxLength_, input.size), nd::Order::F);
  return input;
}

Tensor PositionalEmbedding::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  // The state has a column for each step so far. As a number, the count would be rounded in a half network.
  const Tensor seen = pass.state("seen");
  const int64_t first = seen.defined() ? seen.dim(-1) : 0;
  const int64_t end = first + x.dim(2);
  if (pass.carriesState()) pass.setState("seen", nd::ones({x.dim(0), end}, pass.dataType()));

  const bool learned = encoding_ == Encoding::Learned;
  if (learned && end > *maxLength_) {
    throw InputError(str("the sequence has ", end, " steps, but max_length is ", *maxLength_, '.'));
  }
  const Tensor positions =
      learned ? pass.parameter("W").slice(0, first, end) : sinusoids(first, x.dim(2), x.dim(1)).castTo(x.dtype());
  return applyMask(x + positions.transpose(), pass.mask());
}

}  // namespace dl4cpp::nn
