#include "onnx/export/builder.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "dl4cpp/nd/ops.h"

namespace dl4cpp::interop::onnx {
namespace {

using nd::DataType;
using nd::Tensor;

[[noreturn]] void refuse(std::string_view what) {
  throw UnsupportedError(str(what, " depends on the size of the input in a way that cannot be exported"));
}

/// Returns a / b if that is a whole number in each trial.
std::optional<Size> quotientOf(Size a, const Size& b) {
  for (size_t i = 0; i < a.size(); ++i) {
    if (b[i] <= 1 || a[i] % b[i] != 0) return std::nullopt;
    a[i] /= b[i];
  }
  return a;
}

/// Returns the whole numbers that `read` finds in each of the arrays.
Size wholeNumbersOf(const nd::Tensors& arrays, const std::function<double(const Tensor&)>& read) {
  Size size;
  for (const Tensor& array : arrays) {
    const double value = read(array);
    if (!(std::abs(value - std::round(value)) <= 1e-6 * std::abs(value))) refuse("a constant");
    size.push_back(std::llround(value));
  }
  return size;
}

}  // namespace

bool isFixed(const Size& size) { return std::ranges::count(size, size[0]) == std::ssize(size); }

Sizes sizesOf(const std::vector<nd::Shape>& lists) {
  Sizes sizes(lists[0].size());
  for (const nd::Shape& list : lists) {
    if (list.size() != sizes.size()) refuse("a rank");
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i].push_back(list[i]);
  }
  return sizes;
}

Builder::Builder(std::set<std::string> reserved)
    : names_(std::make_shared<std::set<std::string>>(std::move(reserved))) {}

Builder Builder::inner() const {
  Builder body({});
  body.names_ = names_;
  body.sources_ = sources_;
  body.computed_ = computed_;
  return body;
}

std::string Builder::freshName(std::string_view stem) {
  std::string name = str(stem, '_', names_->size());
  while (!names_->insert(name).second) name += '_';
  return name;
}

std::string Builder::add(const std::string& op, Names inputs, nd::Attributes attributes) {
  return graph.nodes.emplace_back(NodeDef{op, std::move(inputs), {freshName(op)}, std::move(attributes)}).name();
}

std::string Builder::constant(const Tensor& array) { return add("Constant", {}, {{"value", array}}); }

std::string Builder::cast(const std::string& value, DataType dtype) {
  return add("Cast", {value}, {{"to", numberOf(dtype)}});
}

void Builder::noteShape(const std::string& value, const Sizes& shape, bool preferred) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (isFixed(shape[axis]) || (!preferred && sources_.contains(shape[axis]))) continue;
    sources_[shape[axis]] = {value, axis};
  }
  if (preferred) computed_.clear();
}

std::optional<std::string> Builder::linearValueOf(const Size& size) {
  if (isFixed(size)) return integers({size[0]});
  if (const auto own = sources_.find(size); own != sources_.end())
    return add("Shape", {own->second.value}, {{"start", own->second.axis}, {"end", own->second.axis + 1}});
  for (const auto& [known, source] : sources_) {
    const int64_t other = std::ranges::max_element(known) - known.begin();
    const int64_t factor = known[other] == known[0] ? 0 : (size[other] - size[0]) / (known[other] - known[0]);
    const int64_t offset = size[0] - factor * known[0];
    if (!std::ranges::equal(size, known, {}, {}, [&](int64_t x) { return factor * x + offset; })) continue;
    return add("Add", {add("Mul", {valueOf(known), integers({factor})}), integers({offset})});
  }
  return std::nullopt;
}

std::string Builder::valueOf(const Size& size) {
  if (const auto known = computed_.find(size); known != computed_.end()) return known->second;
  if (const std::optional<std::string> value = linearValueOf(size)) return computed_[size] = *value;
  // Otherwise it may be a product, as of the height and the width, or a quotient.
  for (const auto& [known, source] : sources_) {
    if (const std::optional<Size> rest = quotientOf(size, known))
      return computed_[size] = add("Mul", {valueOf(known), valueOf(*rest)});
    if (const std::optional<Size> parts = quotientOf(known, size);
        parts && (isFixed(*parts) || sources_.contains(*parts)))
      return computed_[size] = add("Div", {valueOf(known), valueOf(*parts)});
  }
  refuse("a size");
}

std::string Builder::vectorOf(const Sizes& sizes) {
  nd::Shape fixed;
  std::ranges::transform(sizes, std::back_inserter(fixed), [](const Size& size) { return size[0]; });
  if (std::ranges::all_of(sizes, isFixed)) return integers(fixed);
  Names parts;
  for (const Size& size : sizes) parts.push_back(valueOf(size));
  return parts.size() == 1 ? parts[0] : add("Concat", parts, {{"axis", 0}});
}

/// A mean divides by a size, or multiplies by its inverse.
std::string Builder::uniformValueOf(const nd::Tensors& scalars) {
  if (std::ranges::all_of(scalars, [&](const Tensor& own) { return own.equals(scalars[0]); }))
    return constant(scalars[0]);
  const bool isInverse =
      std::ranges::any_of(scalars, [](const Tensor& own) { return own.item() != std::round(own.item()); });
  const Size size = wholeNumbersOf(scalars, [&](const Tensor& own) { return isInverse ? 1 / own.item() : own.item(); });
  const std::string value = cast(add("Squeeze", {valueOf(size)}), scalars[0].dtype());
  return isInverse ? add("Reciprocal", {value}) : value;
}

std::string Builder::varyingConstant(const nd::Tensors& arrays) {
  std::vector<nd::Shape> shapes;
  nd::Tensors corners;
  nd::Tensors rests;
  for (const Tensor& array : arrays) {
    if (array.size() == 0) refuse("a constant");
    shapes.push_back(array.shape());
    corners.push_back(array.reshape({-1})[0]);
    rests.push_back(nd::where(nd::equal(array, corners.back()), 0, array.castTo(DataType::Float64) - corners.back()));
  }
  const Sizes shape = sizesOf(shapes);
  // It may only repeat along the free axes. If not, it must grow evenly along each axis.
  Tensor pattern = arrays[0];
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!isFixed(shape[axis])) pattern = pattern.slice(axis, 0, 1);
  }
  const auto repeats = [&](const Tensor& array) { return nd::all(nd::equal(array, pattern)).item<bool>(); };
  if (std::ranges::all_of(arrays, repeats)) return add("Expand", {constant(pattern), vectorOf(shape)});
  std::string value = uniformValueOf(corners);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Size step = wholeNumbersOf(
        rests, [&](const Tensor& rest) { return rest.dim(axis) > 1 ? rest.select(axis, 1).reshape({-1}).at({0}) : 0; });
    if (step == Size(step.size())) continue;
    nd::Shape along(shape.size(), 1);
    along[axis] = -1;
    for (size_t i = 0; i < rests.size(); ++i)
      rests[i] =
          rests[i] - nd::arange(0, static_cast<double>(shape[axis][i]), 1, DataType::Float64).reshape(along) * step[i];
    const auto number = [&](int64_t whole) { return constant(nd::scalar(whole, DataType::Int64)); };
    const std::string range = add("Range", {number(0), add("Squeeze", {valueOf(shape[axis])}), number(1)});
    value = add(
        "Add", {value, cast(add("Reshape", {add("Mul", {range, valueOf(step)}), integers(along)}), arrays[0].dtype())});
  }
  if (std::ranges::any_of(rests, [](const Tensor& rest) { return nd::any(rest).item<bool>(); })) refuse("a constant");
  return add("Expand", {value, vectorOf(shape)});
}

}  // namespace dl4cpp::interop::onnx
