#include "dl4cpp/nn/layers/arrays.h"

#include <algorithm>

#include "dl4cpp/nn/layers/vertices.h"
#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

constexpr double kMinDeviation = 1e-7;
constexpr double kMaxStep = 1e9;

const bool kHasArrays =
    Layer::registry().add<Slice>("slice", "A range of one axis, or one index of it, by Python's rules.") &&
    Layer::registry().add<Reduce>("reduce", "The sum, mean, maximum or minimum over axes.") &&
    Layer::registry().add<Pointwise>("pointwise", "A function of each element.") &&
    Layer::registry().add<Where>("where", "Its second input where its first is not 0, else its third.") &&
    Layer::registry().add<Rescale>("rescale", "x scale + offset, with fixed numbers for all channels or for each.") &&
    Layer::registry().add<Standardize>("standardize",
                                       "(x - mean) / sqrt(var), by parameters that training leaves as they are.") &&
    Layer::registry().add<Dot>("dot", "Sums the products of two inputs along one axis of each.") &&
    Layer::registry().add<FoldSteps>("fold_steps", "Makes each step an example of its own.") &&
    Layer::registry().add<UnfoldSteps>("unfold_steps", "Undoes fold_steps, whose input is its second.");

/// Gives `values` along axis 1 of a tensor like `x`.
Tensor perChannel(const std::vector<double>& values, const Tensor& x) {
  nd::Shape shape(x.rank() - 1, 1);
  shape[0] = std::ssize(values);
  return nd::array(values, shape).castTo(x.dtype());
}

InputType withoutAxes(const Setup& setup, std::string_view key, const nd::Axes& axes) {
  const nd::Shape all = setup.input().shape();
  nd::Shape kept;
  for (int64_t axis = 1; axis <= std::ssize(all); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(all[axis - 1]);
  }
  if (kept.empty()) setup.fail(key, str("no axis of its input, ", describeInput(setup), ", would be left."));
  return typeOfShape(kept);
}

InputType withSizeAt(const InputType& type, int64_t axis, int64_t size) {
  nd::Shape shape = type.shape();
  shape[axis - 1] = size;
  return typeOfShape(shape);
}

struct Range {
  int64_t first;
  int64_t count;
};

Range rangeOf(std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step, int64_t size) {
  const int64_t low = step > 0 ? 0 : -1;
  const auto bound = [&](int64_t index) { return std::clamp(index < 0 ? index + size : index, low, size + low); };
  const int64_t first = start ? bound(*start) : step > 0 ? 0 : size - 1;
  const int64_t end = stop ? bound(*stop) : step > 0 ? size : -1;
  const int64_t distance = step > 0 ? end - first : first - end;
  return {first, distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1};
}

}  // namespace

void Slice::fields(Fields& f) {
  f("axis", axis_, "1 is the features or channels, 2 is time or height, and -1 is the last.");
  f("start", start_, "The first index; a negative one counts from the end.");
  f("stop", stop_, "The index before which it ends.");
  f("step", step_, "A negative one runs backward.").atLeast(-kMaxStep).atMost(kMaxStep);
  f("index", index_, "In place of the three above: one element, without the axis.");
}

void Slice::check() const {
  if (step_ == 0) throw InputError("a slice's step cannot be 0.");
  if (index_ && (start_ || stop_ || step_ != 1)) throw InputError("a slice takes an index or a range, but not both.");
}

InputType Slice::setUp(Setup& setup) {
  const InputType input = setup.input();
  axis_ = exampleAxes(setup, "axis", {axis_})[0];
  const int64_t size = input.shape()[axis_ - 1];
  if (!index_) return size == kUnknown ? input : withSizeAt(input, axis_, rangeOf(start_, stop_, step_, size).count);
  if (size != kUnknown && (*index_ < -size || *index_ >= size)) {
    setup.fail("index", str("axis ", axis_, " of ", describeInput(setup), " has no index ", *index_, '.'));
  }
  return withoutAxes(setup, "index", {axis_});
}

Tensor Slice::cut(const Tensor& x, int64_t axis) const {
  if (index_) return x.select(axis, *index_);
  const auto [first, count] = rangeOf(start_, stop_, step_, x.dim(axis));
  if (count == 0) throw InputError(str("it leaves nothing of its input, which has shape ", x.shape(), '.'));
  const int64_t last = first + (count - 1) * step_;
  const Tensor rising = x.slice(axis, std::min(first, last), std::max(first, last) + 1, std::abs(step_));
  return step_ > 0 ? rising : nd::reverse(rising, {axis});
}

Tensor Slice::forward(Pass& pass) const {
  if (axis_ == 2 && pass.input().rank() == 3 && pass.mask().defined()) {
    pass.setMask(cut(pass.mask(), 1).reshape({pass.input().dim(0), -1}));
  }
  return cut(pass.input(), axis_);
}

std::vector<std::string> enumNames(Reduce::Op /*op*/) { return {"sum", "mean", "max", "min"}; }

void Reduce::fields(Fields& f) {
  f("op", op_, "How the values are combined.").required();
  f("axes", axes_, "1 is the features or channels, 2 is time or height, and -1 is the last.").required();
  f("keep_dimensions", keepDimensions_, "Whether the axes stay with size 1.");
}

InputType Reduce::setUp(Setup& setup) {
  InputType output = setup.input();
  axes_ = exampleAxes(setup, "axes", axes_);
  if (!keepDimensions_) return withoutAxes(setup, "axes", axes_);
  for (const int64_t axis : axes_) output = withSizeAt(output, axis, 1);
  return output;
}

Tensor Reduce::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  if (op_ == Op::Sum) return nd::sum(x, axes_, keepDimensions_);
  if (op_ == Op::Mean) return nd::mean(x, axes_, keepDimensions_);
  return op_ == Op::Max ? nd::max(x, axes_, keepDimensions_) : nd::min(x, axes_, keepDimensions_);
}

std::vector<std::string> enumNames(Pointwise::Op /*op*/) { return {"abs", "log", "power", "not_equal"}; }

void Pointwise::fields(Fields& f) {
  f("op", op_, "The function. not_equal gives 1 or 0.").required();
  f("constant", constant_, "The exponent of power, or what not_equal compares with.");
}

Tensor Pointwise::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  if (op_ == Op::Abs) return nd::abs(x);
  if (op_ == Op::Log) return nd::log(x);
  if (op_ == Op::NotEqual) return nd::notEqual(x, constant_).castTo(x.dtype());
  if (constant_ == 2) return nd::square(x);
  if (constant_ == 0.5) return nd::sqrt(x);
  return constant_ == -1 ? nd::reciprocal(x) : nd::pow(x, constant_);
}

InputType Where::setUp(Setup& setup) {
  const InputTypes& inputs = setup.inputs();
  requireInputCount(setup, inputs.size() == 3, "three inputs");
  if (inputs[0].kind() != inputs[1].kind() || inputs[0].kind() != inputs[2].kind()) {
    setup.fail("inputs", str("its inputs must have as many axes each, but are ", inputs, '.'));
  }
  return ElementWise().setUp(setup);
}

Tensor Where::forward(Pass& pass) const { return nd::where(pass.input(0), pass.input(1), pass.input(2)); }

void Rescale::fields(Fields& f) {
  f("scale", scale_, "One number, or one for each feature or channel.");
  f("offset", offset_, "Likewise. It is added after scaling.");
}

InputType Rescale::setUp(Setup& setup) {
  InputType input = setup.input();
  for (const auto& [key, count] : {std::pair{"scale", std::ssize(scale_)}, {"offset", std::ssize(offset_)}}) {
    if (count != 1 && count != input.size) {
      setup.fail(key, str(key, " has ", count, " numbers, but its input is ", describeInput(setup), '.'));
    }
  }
  return input;
}

Tensor Rescale::forward(Pass& pass) const {
  Tensor y = pass.input();
  if (scale_ != std::vector{1.0}) y = scale_.size() == 1 ? y * scale_[0] : y * perChannel(scale_, y);
  if (offset_ != std::vector{0.0}) y = offset_.size() == 1 ? y + offset_[0] : y + perChannel(offset_, y);
  return y;
}

void Standardize::fields(Fields& f) {
  f("axes", axes_, "The axes along which `mean` and `var` vary. On the others they have size 1.");
  f("inverse", inverse_, "Whether it maps standardised values back.");
  TrainableLayer::fields(f);
}

InputType Standardize::setUp(Setup& setup) {
  InputType input = setup.input();
  axes_ = exampleAxes(setup, "axes", axes_);
  nd::Shape shape(input.shape().size(), 1);
  for (const int64_t axis : axes_) shape[axis - 1] = input.shape()[axis - 1];
  setup.statistic("mean", shape, 0);
  setup.statistic("var", shape, 1);
  return input;
}

Tensor Standardize::forward(Pass& pass) const {
  const Tensor mean = pass.parameter("mean");
  const Tensor deviation = nd::maximum(nd::sqrt(pass.parameter("var")), kMinDeviation);
  return inverse_ ? pass.input() * deviation + mean : (pass.input() - mean) / deviation;
}

void Dot::fields(Fields& f) { f("axes", axes_, "The axis of each input, or one for both."); }

InputType Dot::setUp(Setup& setup) {
  requireInputCount(setup, setup.inputs().size() == 2, "two inputs");
  nd::Shape kept;
  nd::Shape summed;
  for (size_t i = 0; i < 2; ++i) {
    const nd::Shape shape = setup.inputs()[i].shape();
    axes_[i] = exampleAxes(setup, "axes", {axes_[i]}, i)[0];
    for (int64_t axis = 1; axis <= std::ssize(shape); ++axis)
      (axis == axes_[i] ? summed : kept).push_back(shape[axis - 1]);
  }
  if (!mayBeEqual(summed[0], summed[1])) {
    setup.fail("axes", str("axis ", axes_[1], " of ", describeInput(setup, 1), " should be ", summed[0], ", as axis ",
                           axes_[0], " of ", describeInput(setup, 0), " is."));
  }
  if (kept.size() > 4) setup.fail("inputs", str("its output would have ", kept.size(), " axes, and the maximum is 4."));
  return kept.empty() ? InputType::feedForward(1) : typeOfShape(kept);
}

Tensor Dot::forward(Pass& pass) const {
  const Tensor a = pass.input(0).moveAxis(axes_[0], -1);
  const Tensor b = pass.input(1).moveAxis(axes_[1], 1);
  const Tensor products = nd::matmul(a.reshape({a.dim(0), -1, a.dim(-1)}), b.reshape({b.dim(0), b.dim(1), -1}));
  nd::Shape shape(a.shape().begin(), a.shape().end() - 1);
  shape.insert(shape.end(), b.shape().begin() + 2, b.shape().end());
  if (shape.size() == 1) shape.push_back(1);
  pass.setMask({});
  return products.reshape(shape);
}

InputType FoldSteps::setUp(Setup& setup) {
  if (setup.input().extent.empty())
    setup.fail("inputs", str("its input, ", describeInput(setup), ", has no time axis."));
  return withoutAxes(setup, "inputs", {2});
}

Tensor FoldSteps::forward(Pass& pass) const {
  const Tensor x = pass.input().moveAxis(2, 1);
  nd::Shape shape(x.shape().begin() + 1, x.shape().end());
  shape[0] *= x.dim(0);
  pass.setMask(x.rank() == 3 && pass.mask().defined() ? pass.mask().reshape({shape[0], 1}) : Tensor());
  return x.reshape(shape);
}

InputType UnfoldSteps::setUp(Setup& setup) {
  const InputTypes& inputs = setup.inputs();
  requireInputCount(setup, inputs.size() == 2, "two inputs: the steps, and the sequences that they came from");
  if (inputs[1].extent.empty()) setup.fail("inputs", str(describeInput(setup, 1), " has no time axis."));
  if (inputs[0].kind() == InputType::Kind::Convolutional3D) setup.fail("inputs", "a step cannot be a volume.");
  InputType output = inputs[0];
  output.extent.insert(output.extent.begin(), inputs[1].extent[0]);
  return output;
}

Tensor UnfoldSteps::forward(Pass& pass) const {
  nd::Shape shape = pass.input(0).shape();
  shape[0] = pass.input(1).dim(2);
  shape.insert(shape.begin(), pass.input(1).dim(0));
  pass.setMask(shape.size() == 3 && pass.input(1).rank() == 3 ? pass.mask(1) : Tensor());
  return pass.input(0).reshape(shape).moveAxis(1, 2);
}

}  // namespace dl4cpp::nn
