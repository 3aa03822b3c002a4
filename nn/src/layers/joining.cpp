#include <algorithm>

#include "dl4cpp/nn/layers/vertices.h"
#include "layers/inputs.h"
#include "layers/mask.h"

// These are the vertices that take several inputs, and those that take them apart again.
namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using Op = ElementWise::Op;

const bool kHasJoining =
    Layer::registry().add<Merge>("merge", "Concatenates its inputs.") &&
    Layer::registry().add<ElementWise>("element_wise", "Combines its inputs element by element.") &&
    Layer::registry().add<Add>("add", "Adds its inputs.") &&
    Layer::registry().add<Subset>("subset", "A range of the features or channels.") &&
    Layer::registry().add<Stack>("stack", "Makes one long batch of its inputs.") &&
    Layer::registry().add<Unstack>("unstack", "One part of a stacked batch.") &&
    Layer::registry().add<L2>("l2", "The Euclidean distance between two inputs.");

constexpr int64_t kNoAxis = -1;

[[noreturn]] void failToFit(const Setup& setup, std::string_view rule, size_t index, const nd::Shape& expected) {
  std::vector<std::string> inputs;
  for (size_t i = 0; i < setup.inputs().size(); ++i) inputs.push_back(describeInput(setup, i));
  setup.fail("inputs",
             str("its inputs ", rule, ", but are ", join(inputs, " and "), ". In ", quote(setup.inputName(index)), ", ",
                 shapeDifference(setup.inputs()[index].shape(), expected, /*firstAxis=*/1), '.'));
}

/// Gives the shape of an example that all inputs have, on every axis but `free`.
nd::Shape commonShape(const Setup& setup, std::string_view rule, int64_t free = kNoAxis) {
  nd::Shape common = setup.inputs()[0].shape();
  for (size_t i = 0; i < setup.inputs().size(); ++i) {
    const nd::Shape shape = setup.inputs()[i].shape();
    if (free != kNoAxis && free < std::ssize(common)) common[free] = kUnknown;
    if (!std::ranges::equal(shape, common, mayBeEqual)) failToFit(setup, rule, i, common);
    for (size_t axis = 0; axis < shape.size(); ++axis) common[axis] = std::max(common[axis], shape[axis]);
  }
  return common;
}

Tensor maskOrOnes(const Signal& signal) {
  return signal.mask.defined() ? signal.mask : nd::ones(maskShape(signal.value), signal.value.dtype());
}

bool hasMasks(const Pass& pass) {
  return std::ranges::any_of(pass.inputs(), [](const Signal& input) { return input.mask.defined(); });
}

/// Shows what any of the inputs' masks shows. Those of inputs that were repeated to fit `output` do not count.
Tensor eitherMask(const Pass& pass, const Tensor& output) {
  Tensor either;
  for (const Signal& input : pass.inputs()) {
    if (!input.mask.defined() || input.mask.shape() != maskShape(output)) continue;
    either = either.defined() ? nd::maximum(either, input.mask) : input.mask;
  }
  return either;
}

Tensor combine(Op op, const Tensor& a, const Tensor& b) {
  if (op == Op::Subtract) return a - b;
  if (op == Op::Product) return a * b;
  if (op == Op::Max) return nd::maximum(a, b);
  return op == Op::Min ? nd::minimum(a, b) : a + b;
}

}  // namespace

void Merge::fields(Fields& f) {
  f("axis", axis_, "1 is the features or channels, 2 is time or height, and -1 is the last.");
}

InputType Merge::setUp(Setup& setup) {
  axis_ = exampleAxes(setup, "axis", {axis_})[0];
  nd::Shape shape = commonShape(setup, str("may differ only along axis ", axis_), axis_ - 1);
  int64_t& total = shape[axis_ - 1] = 0;
  for (const InputType& input : setup.inputs()) {
    const int64_t size = input.shape()[axis_ - 1];
    if (total == kUnknown || size == kUnknown) {
      total = kUnknown;
    } else if (__builtin_add_overflow(total, size, &total)) {
      setup.fail("inputs", "its output would be too large.");
    }
  }
  return typeOfShape(shape);
}

Tensor Merge::forward(Pass& pass) const {
  Tensor output = nd::concat(pass.inputValues(), axis_);
  if (axis_ == 2 && output.rank() == 3 && hasMasks(pass)) {
    nd::Tensors masks;
    for (const Signal& input : pass.inputs()) masks.push_back(maskOrOnes(input));
    pass.setMask(nd::concat(masks, 1));
  } else {
    pass.setMask(eitherMask(pass, output));
  }
  return output;
}

std::vector<std::string> enumNames(Op /*op*/) { return {"add", "subtract", "product", "average", "max", "min"}; }

void ElementWise::fields(Fields& f) { f("op", op_, "How the inputs are combined.").required(); }

InputType ElementWise::setUp(Setup& setup) {
  const size_t count = setup.inputs().size();
  if (op_ == Op::Subtract) requireInputCount(setup, count == 2, "two inputs");
  requireInputCount(setup, count >= 2, "two inputs or more");
  nd::Shape common;
  const std::string_view rule = "must have the same shape, apart from axes of size 1";
  for (size_t i = 0; i < count; ++i) {
    const nd::Shape shape = setup.inputs()[i].shape();
    if (shape.size() != common.size() && std::min(shape.size(), common.size()) > 1) failToFit(setup, rule, i, common);
    common.resize(std::max(common.size(), shape.size()), 1);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      int64_t& size = common[axis];
      if (size != 1 && shape[axis] != 1 && !mayBeEqual(size, shape[axis])) {
        nd::Shape expected = shape;
        expected[axis] = size;
        failToFit(setup, rule, i, expected);
      }
      if (shape[axis] != 1) size = size == 1 ? shape[axis] : std::max(size, shape[axis]);
    }
  }
  return typeOfShape(common);
}

Tensor ElementWise::forward(Pass& pass) const {
  int64_t rank = 0;
  for (const Signal& input : pass.inputs()) rank = std::max(rank, input.value.rank());
  Tensor output;
  for (Tensor x : pass.inputValues()) {
    while (x.rank() < rank) x = x.expandDims(x.rank());
    output = output.defined() ? combine(op_, output, x) : x;
  }
  pass.setMask(eitherMask(pass, output));
  return op_ == Op::Average ? output / std::ssize(pass.inputs()) : output;
}

void Subset::fields(Fields& f) {
  f("from", from_, "The first feature or channel, counted from 0.").required().atLeast(0);
  f("to", to_, "The last one, which is included.").required().atLeast(0).atMost(1e18);
}

InputType Subset::setUp(Setup& setup) {
  const InputType input = setup.input();
  if (from_ > to_) setup.fail("from", str("from, ", from_, ", is after to, ", to_, '.'));
  if (input.size != kUnknown && to_ >= input.size) {
    setup.fail("to",
               str("to is ", to_, ", but the last of its input, ", describeInput(setup), ", is ", input.size - 1, '.'));
  }
  return input.withSize(to_ - from_ + 1);
}

Tensor Subset::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  if (to_ >= x.dim(1)) throw InputError(str("to is ", to_, ", but its input has shape ", x.shape(), '.'));
  return x.slice(1, from_, to_ + 1);
}

InputType Stack::setUp(Setup& setup) {
  const bool sequences = setup.inputs()[0].isSequence();
  InputType output = typeOfShape(commonShape(setup, "must have the same shape", sequences ? 1 : kNoAxis));
  for (size_t i = 0; sequences && i < setup.inputs().size(); ++i) {
    const int64_t length = setup.inputs()[i].extent[0];
    int64_t& longest = output.extent[0];
    longest = longest == kUnknown || length == kUnknown ? kUnknown : std::max(longest, length);
  }
  return output;
}

Tensor Stack::forward(Pass& pass) const {
  const auto steps = [](const Signal& input) { return maskShape(input.value)[1]; };
  const auto [shortest, longest] = std::ranges::minmax(pass.inputs(), {}, steps);
  nd::Tensors values;
  nd::Tensors masks;
  for (const Signal& input : pass.inputs()) {
    const int64_t missing = steps(longest) - steps(input);
    values.push_back(missing == 0 ? input.value : nd::pad(input.value, {0, 0, 0}, {0, 0, missing}));
    // Ones that are computed from the input follow its batch size in an exported graph.
    const bool needsOnes = !input.mask.defined() && steps(shortest) < steps(longest);
    const Tensor mask = needsOnes ? nd::where(input.value.select(1, 0), 1, maskOrOnes(input)) : maskOrOnes(input);
    masks.push_back(nd::pad(mask, {0, 0}, {0, missing}));
  }
  if (hasMasks(pass) || steps(shortest) < steps(longest)) pass.setMask(nd::concat(masks, 0));
  return nd::concat(values, 0);
}

void Unstack::fields(Fields& f) {
  f("from", from_, "Which part, counted from 0.").required().atLeast(0);
  f("stack_size", stackSize_, "How many parts the batch has.").required().atLeast(1);
}

InputType Unstack::setUp(Setup& setup) {
  if (from_ >= stackSize_) setup.fail("from", str("from is ", from_, ", but the last part is ", stackSize_ - 1, '.'));
  return setup.input();
}

Tensor Unstack::forward(Pass& pass) const {
  const int64_t examples = pass.input().dim(0) / stackSize_;
  if (examples * stackSize_ != pass.input().dim(0)) {
    throw InputError(str("a batch of ", pass.input().dim(0), " does not divide into ", stackSize_, " parts."));
  }
  const auto part = [&](const Tensor& x) { return x.slice(0, from_ * examples, (from_ + 1) * examples); };
  if (pass.mask().defined()) pass.setMask(part(pass.mask()));
  return part(pass.input());
}

void L2::fields(Fields& f) {
  f("epsilon", epsilon_, "The minimum distance, which keeps the gradient finite.").above(0);
}

InputType L2::setUp(Setup& setup) {
  requireInputCount(setup, setup.inputs().size() == 2, "two inputs");
  commonShape(setup, "must have the same shape");
  return InputType::feedForward(1);
}

Tensor L2::forward(Pass& pass) const {
  const Tensor difference = pass.input(0) - pass.input(1);
  const Tensor mask = eitherMask(pass, difference);
  pass.setMask(difference.rank() == 3 ? Tensor() : mask);
  const Tensor squares = nd::square(applyMask(difference, mask)).reshape({difference.dim(0), -1});
  return nd::sqrt(nd::maximum(nd::sum(squares, {1}, true), epsilon_ * epsilon_));
}

}  // namespace dl4cpp::nn
