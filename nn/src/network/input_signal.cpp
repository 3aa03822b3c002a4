#include "network/input_signal.h"

#include <algorithm>

#include "dl4cpp/core/internal/placing.h"
#include "layers/inputs.h"
#include "layers/mask.h"

namespace dl4cpp::nn {
namespace {

/// Gives the shape of a batch of `type` as a caller lays it out, with kUnknown for the examples.
nd::Shape layoutOf(const InputType& type) {
  nd::Shape shape = type.shape();
  if (type.channelsLast) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
  shape.insert(shape.begin(), kUnknown);
  return shape;
}

/// Rows of the right length stand for images, and the other way round. A lone channel may be left out.
nd::Tensor withRank(const nd::Tensor& x, const InputType& type) {
  const nd::Shape layout = layoutOf(type);
  if (x.rank() == std::ssize(layout) || x.rank() == 0) return x;
  if (type.size == 1 && x.rank() + 1 == std::ssize(layout)) return x.expandDims(type.channelsLast ? x.rank() : 1);
  const bool flat = x.rank() <= 2 || layout.size() == 2;
  return flat && x.size() > 0 && x.size() / x.dim(0) == type.elements() ? x.reshape(layout) : x;
}

nd::Tensor shaped(const nd::Tensor& given, const InputType& type) {
  if (!given.defined()) throw InputError("the batch has no features for it.");
  nd::Tensor x = withRank(given, type);
  if (type.channelsLast && x.rank() > 2) x = x.moveAxis(-1, 1);
  bool fits = x.rank() == std::ssize(type.extent) + 2 && (type.size == kUnknown || x.dim(1) == type.size);
  for (size_t i = 0; fits && !type.isSequence() && i < type.extent.size(); ++i) {
    fits = type.extent[i] == kUnknown || type.extent[i] == x.shape()[i + 2];
  }
  if (fits) return x;

  std::vector<std::string> sizes;
  for (const int64_t size : layoutOf(type))
    sizes.push_back(sizes.empty() ? "examples" : size == kUnknown ? "any" : str(size));
  nd::Shape expected = layoutOf(type);
  if (type.isSequence()) expected[type.channelsLast ? 1 : 2] = kUnknown;
  throw InputError(str("its features have shape ", given.shape(), ", but should have ", sizes, ": ",
                       shapeDifference(given.shape(), expected), '.'));
}

}  // namespace

Signal inputSignal(const std::string& name, const InputType& type, const Signal& given, nd::DataType maskType) {
  const auto place = [&](Error& error) {
    error.addContext("input " + quote(name));
    error.locate({.name = name});
  };
  return amendingErrors(place, [&]() -> Signal {
    const nd::Tensor x = shaped(given.value, type);
    if (!given.mask.defined()) return {x};
    const nd::Tensor aligned = alignMask(given.mask.castTo(maskType), x);
    if (type.isSequence() && aligned.dim(1) > 1) {
      throw InputError(str("its mask has shape ", given.mask.shape(), ", but should have [examples, steps]."));
    }
    nd::Tensor mask = aligned.reshape({x.dim(0), aligned.size() / std::max<int64_t>(x.dim(0), 1)});
    if (type.isSequence()) mask = mask.broadcastTo({x.dim(0), x.dim(2)});
    return {applyMask(x, aligned), mask};
  });
}

}  // namespace dl4cpp::nn
