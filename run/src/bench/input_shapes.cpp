#include "bench/input_shapes.h"

#include <algorithm>

#include "dl4cpp/run/benchmark.h"

namespace dl4cpp::run {
namespace {

void applyShape(Named<nn::InputType>& inputs, const std::string& name, const nd::Shape& shape) {
  const auto input = std::ranges::find_if(
      inputs, [&](const auto& one) { return name.empty() ? isOpen(one.second) : one.first == name; });
  if (input == inputs.end() && name.empty()) throw InputError(str("no input is left open for the shape ", shape, '.'));
  if (input == inputs.end()) {
    std::vector<std::string> known;
    for (const auto& one : inputs) known.push_back(one.first);
    throw InputError({.name = name}, unknownName("input", name, known));
  }

  nn::InputType& type = input->second;
  const auto fills = [](int64_t given, int64_t own) { return own == nn::kUnknown ? given > 0 : given == own; };
  if (!std::ranges::equal(shape, type.shape(), fills)) {
    throw InputError({.name = input->first},
                     str("the input ", quote(input->first), " is ", type, ". Give that with a number for each ?."));
  }
  type.size = shape.front();
  type.extent.assign(shape.begin() + 1, shape.end());
}

}  // namespace

bool isOpen(const nn::InputType& type) { return std::ranges::count(type.shape(), nn::kUnknown) > 0; }

nn::GraphConfig withInputShapes(nn::GraphConfig config, Named<nd::Shape> shapes) {
  std::ranges::stable_partition(shapes, [](const auto& shape) { return !shape.first.empty(); });
  for (const auto& [name, shape] : shapes) applyShape(config.model.inputs, name, shape);
  return config;
}

nn::GraphConfig withAssumedShapes(nn::GraphConfig config) {
  for (auto& [name, type] : config.model.inputs) std::ranges::replace(type.extent, nn::kUnknown, kAssumedExtent);
  return config;
}

}  // namespace dl4cpp::run
