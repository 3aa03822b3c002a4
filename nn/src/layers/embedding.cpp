#include "dl4cpp/nn/layers/embedding.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "dl4cpp/nd/op.h"
#include "layers/indices.h"
#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasEmbedding =
    Layer::registry().add<Embedding>("embedding", "Looks up a vector for one index among n_in.") &&
    Layer::registry().add<EmbeddingSequence>("embedding_sequence",
                                             "Looks up a vector for each of a sequence of indices among n_in.") &&
    Layer::registry().add<EmbeddingBag>("embedding_bag", "Sums the vectors of an example's indices, as of a text.") &&
    Layer::registry().add<PeriodicEmbedding>("periodic_embedding", "Gives each number of a row a small embedding.") &&
    Layer::registry().add<ClassToken>("class_token",
                                      "Puts a learnt step before a sequence, or before an image's pixels.") &&
    Layer::registry().add<PositionalEmbedding>("positional_embedding", "Adds to each step a vector for its position.");

/// Gives [steps, size] for x [B, size, steps], from the position "first" on. It is an op, and not just a constant, so
/// that an exporter can give it for any length.
const nd::Op kSinusoids({
    .name = "sinusoids",
    .expand = [](const nd::Tensors& in, const nd::Attributes& attributes) -> nd::Tensors {
      const int64_t size = in[0].dim(1);
      std::vector<double> values;
      for (int64_t t = attributes.integer("first"), end = t + in[0].dim(2); t < end; ++t) {
        for (int64_t i = 0; i < size; ++i) {
          const double angle = t / std::pow(10000.0, static_cast<double>(i - i % 2) / size);
          values.push_back(i % 2 == 0 ? std::sin(angle) : std::cos(angle));
        }
      }
      return {nd::array(values, {in[0].dim(2), size}).castTo(in[0].dtype())};
    },
    .infer = [](const nd::Tensors& in, const nd::Attributes&) -> nd::Specs {
      return {{in[0].dtype(), {in[0].dim(2), in[0].dim(1)}}};
    },
    .gradient = nd::zeroGradient,
});

}  // namespace

void detail::BaseEmbedding::fields(Fields& f) {
  f("sparse", sparse_, "Whether a step updates only the rows that its batch looks up.");
  FeedForwardLayer::fields(f);
}

void detail::BaseEmbedding::inherit(const Settings& defaults) {
  if (!settings().activation) settings().activation = Activation::Identity;
  TrainableLayer::inherit(defaults);  // NOLINT(bugprone-parent-virtual-call): indices take no dropout.
}

int64_t detail::BaseEmbedding::declare(Setup& setup) {
  if (!nIn_) setup.fail("n_in", "n_in is missing. Give the number of different indices.");
  const auto [nIn, nOut] = sizes(setup, InputType::feedForward(*nIn_));
  setup.takesIndices();
  setup.weight("W", {nIn, nOut}, Fans::of(nIn, nOut), sparse_ ? nd::Order::C : nd::Order::F).sparse = sparse_;
  if (hasBias_) setup.bias("b", {nOut});
  return nOut;
}

Lookup detail::BaseEmbedding::rowsFor(Pass& pass, const Tensor& indices) const {
  const int64_t count = std::min(*nIn_, exactIndices(indices.dtype()));
  std::string place = str("layer ", quote(pass.name()));
  if (count < *nIn_) place += str(", which needs int64 or float64 for indices that ", indices.dtype(), " would round");
  return pass.lookUp("W", nd::toIndices(indices, count, place));
}

Tensor detail::BaseEmbedding::lookUp(Pass& pass, const Tensor& indices) const {
  const Lookup found = rowsFor(pass, indices);
  Tensor rows = nd::gather(found.rows, found.indices);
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

void EmbeddingBag::fields(Fields& f) {
  f("index_drop_rate", indexDropRate_, "The share of the indices that a training step leaves out.").atLeast(0).below(1);
  BaseEmbedding::fields(f);
}

InputType EmbeddingBag::setUp(Setup& setup) {
  const InputType input = setup.input();
  if (!input.extent.empty() && !(input.isSequence() && input.size <= 2)) {
    setup.fail("inputs",
               str("it needs indices, with or without weights, but its input is ", describeInput(setup), '.'));
  }
  return InputType::feedForward(declare(setup));
}

Tensor EmbeddingBag::forward(Pass& pass) const {
  const Tensor x = pass.input().rank() == 2 ? pass.input().expandDims(1) : pass.input();
  const Tensor indices = applyMask(x.select(1, 0), pass.mask());
  Tensor weights = x.dim(1) == 2 ? x.select(1, 1).castTo(pass.dataType()) : nd::ones(indices.shape(), pass.dataType());
  weights = applyMask(weights, pass.mask());
  if (pass.training() && indexDropRate_ > 0) weights = Dropout{.dropRate = indexDropRate_}(weights, pass.random());
  pass.setMask({});

  const Lookup found = rowsFor(pass, indices);
  const Tensor sums = nd::embeddingBag(found.rows, found.indices, weights);
  return activate(pass, hasBias_ ? sums + pass.parameter("b") : sums);
}

void PeriodicEmbedding::fields(Fields& f) {
  f("size", size_, "The values that each feature gains.").atLeast(1).atMost(1 << 16);
  f("frequencies", frequencies_, "The cosines that those are made from.").atLeast(1).atMost(1 << 16);
  f("frequency_stddev", frequencyStddev_, "Of the first frequencies, in cycles a unit.").above(0);
  TrainableLayer::fields(f);
}

InputType PeriodicEmbedding::setUp(Setup& setup) {
  const int64_t features = setup.inputAs({InputType::Kind::FeedForward}).size;
  if (features == kUnknown) setup.fail("inputs", str("the size of its input, ", describeInput(setup), ", is unknown."));
  setup.parameter("F", {features, frequencies_, 1}, 0).init = WeightInit::gaussian(0, frequencyStddev_);
  setup.parameter("P", {features, frequencies_, 1}, 0).init = WeightInit::between(0, 1);
  setup.weight("W", {features, size_, frequencies_}, Fans::of(frequencies_, size_));
  setup.bias("b", {features, size_, 1});
  return InputType::feedForward(features * (1 + size_));
}

Tensor PeriodicEmbedding::forward(Pass& pass) const {
  // With the examples along the last axis, each feature is one small product with long rows.
  const Tensor x = pass.input().transpose().expandDims(1);  // [features, 1, B]
  const Tensor waves = nd::cos((x * pass.parameter("F") + pass.parameter("P")) * (2 * std::numbers::pi));
  const Tensor embedded = nd::matmul(pass.parameter("W"), waves) + pass.parameter("b");  // [features, size, B]
  return applyMask(nd::concat({pass.input(), embedded.reshape({-1, x.dim(2)}).transpose()}, 1), pass.mask());
}

InputType ClassToken::setUp(Setup& setup) {
  const InputType input = setup.inputAs({InputType::Kind::Recurrent});
  setup.parameter("token", {input.size}, 0);
  return InputType::recurrent(input.size, input.extent[0] == kUnknown ? kUnknown : input.extent[0] + 1);
}

Tensor ClassToken::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  if (pass.mask().defined())
    pass.setMask(nd::pad(pass.mask().broadcastTo({x.dim(0), x.dim(2)}), {0, 1}, {0, 0}, nd::PadMode::Constant, 1));
  return nd::concat({pass.parameter("token").expandDims(1).broadcastTo({x.dim(0), x.dim(1), 1}), x}, 2);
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
  const Tensor positions = learned ? pass.parameter("W").slice(0, first, end) : kSinusoids({x}, {{"first", first}});
  return applyMask(x + positions.transpose(), pass.mask());
}

}  // namespace dl4cpp::nn
