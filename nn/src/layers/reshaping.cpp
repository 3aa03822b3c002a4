#include <algorithm>
#include <numeric>

#include "dl4cpp/nn/layers/vertices.h"
#include "layers/inputs.h"

// These are the vertices that give an example another shape.
namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasReshaping = Layer::registry().add<Reshape>("reshape", "Gives each example a new shape.") &&
                           Layer::registry().add<Flatten>("flatten", "Makes each example a row.") &&
                           Layer::registry().add<Permute>("permute", "Reorders the axes of each example.");

constexpr size_t kMaxAxes = 4;

/// Gives `shape` for an example of `elements` values, with its -1 filled in if that number is known, or an empty shape.
nd::Shape fitted(nd::Shape shape, int64_t elements) {
  if (elements == kUnknown) return shape;
  const auto rest = std::ranges::find(shape, -1);
  if (rest != shape.end()) {
    *rest = 1;
    *rest = elements / nd::elementCount(shape);
  }
  return nd::elementCount(shape) == elements ? shape : nd::Shape();
}

}  // namespace

void Reshape::fields(Fields& f) {
  f("shape", shape_, "Of one example, with the features or channels first. One size may be -1 for the rest.")
      .required()
      .atLeast(-1);
}

InputType Reshape::setUp(Setup& setup) {
  if (shape_.empty() || shape_.size() > kMaxAxes || std::ranges::count(shape_, 0) > 0 ||
      std::ranges::count(shape_, -1) > 1) {
    setup.fail("shape", str("shape ", shape_, " must have 1 to ", kMaxAxes, " sizes: none 0, and at most one -1."));
  }
  const nd::Shape shape = fitted(shape_, setup.input().elements());
  if (shape.empty())
    setup.fail("shape", str("its input, ", describeInput(setup), ", does not fit shape ", shape_,
                            ", whose sizes should multiply to ", setup.input().elements(), '.'));
  return typeOfShape(shape);
}

Tensor Reshape::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  nd::Shape shape = fitted(shape_, x.size() / x.dim(0));
  if (shape.empty())
    throw InputError(str("the examples of a batch ", x.shape(), " do not fit shape ", shape_,
                         ", whose sizes should multiply to ", x.size() / x.dim(0), '.'));
  shape.insert(shape.begin(), x.dim(0));
  if (shape == x.shape()) return x;
  if (x.rank() == 3) pass.setMask({});  // Its steps are gone, even if the output has as many.
  return applyMask(x, pass.mask()).reshape(shape);
}

InputType Flatten::setUp(Setup& setup) { return Reshape(nd::Shape{-1}).setUp(setup); }

Tensor Flatten::forward(Pass& pass) const { return Reshape(nd::Shape{-1}).forward(pass); }

void Permute::fields(Fields& f) {
  f("axes", axes_, "The input's axes in their new order, counted from 1, the features or channels.").required();
}

InputType Permute::setUp(Setup& setup) {
  const nd::Shape given = setup.input().shape();
  nd::Axes all(given.size());
  std::iota(all.begin(), all.end(), 1);
  for (int64_t& axis : axes_) axis += axis < 0 ? std::ssize(given) + 1 : 0;
  if (!std::ranges::is_permutation(axes_, all)) {
    setup.fail("axes", str("axes ", axes_, " must be ", all, " in some order, for ", describeInput(setup), '.'));
  }
  nd::Shape shape;
  for (const int64_t axis : axes_) shape.push_back(given[axis - 1]);
  return typeOfShape(shape);
}

Tensor Permute::forward(Pass& pass) const {
  if (std::ranges::is_sorted(axes_)) return pass.input();
  if (pass.input().rank() == 3) pass.setMask({});
  nd::Axes axes = axes_;
  axes.insert(axes.begin(), 0);
  return applyMask(pass.input(), pass.mask()).permute(axes);
}

}  // namespace dl4cpp::nn
