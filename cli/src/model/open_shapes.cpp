#include "model/open_shapes.h"

#include <algorithm>
#include <charconv>

namespace dl4cpp::cli {
namespace {

/// Empty unless `text` is positive numbers with an `x` between them.
nd::Shape parseShape(std::string_view text) {
  nd::Shape shape;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data();; ++at) {
    int32_t size = 0;
    at = std::from_chars(at, end, size).ptr;
    if (size < 1 || (at != end && *at != 'x')) return {};
    shape.push_back(size);
    if (at == end) return shape;
  }
}

void applyShape(Named<nn::InputType>& inputs, const std::string& argument) {
  const auto refuse = [&](const auto&... parts) { throw InputError(str("--input-shape ", argument, ": ", parts...)); };
  const size_t equals = argument.rfind('=');
  const bool named = equals != std::string::npos;
  const std::string name = named ? argument.substr(0, equals) : "";
  const auto input =
      std::ranges::find_if(inputs, [&](auto& one) { return named ? one.first == name : isOpen(one.second); });
  if (input == inputs.end()) {
    std::vector<std::string> known;
    for (const auto& one : inputs) known.push_back(one.first);
    refuse(named ? unknownName("input", name, known) : "no input is left whose shape is open.");
  }

  nn::InputType& type = input->second;
  const nd::Shape shape = parseShape(std::string_view(argument).substr(named ? equals + 1 : 0));
  const auto fills = [](int64_t given, int64_t own) { return own == nn::kUnknown || given == own; };
  if (!std::ranges::equal(shape, type.shape(), fills)) {
    refuse("the input ", quote(input->first), " is ", type, ". Give that with a number for each ?.");
  }
  type.size = shape.front();
  type.extent.assign(shape.begin() + 1, shape.end());
}

}  // namespace

bool isOpen(const nn::InputType& type) { return std::ranges::count(type.shape(), nn::kUnknown) > 0; }

nn::GraphConfig withInputShapes(nn::GraphConfig config, const std::vector<std::string>& shapes) {
  std::vector<std::string> namedFirst = shapes;
  std::ranges::stable_partition(namedFirst,
                                [](const std::string& shape) { return shape.find('=') != std::string::npos; });
  for (const std::string& shape : namedFirst) applyShape(config.model.inputs, shape);
  return config;
}

nn::GraphConfig withAssumedShapes(nn::GraphConfig config) {
  for (auto& [name, type] : config.model.inputs) std::ranges::replace(type.extent, nn::kUnknown, kAssumedExtent);
  return config;
}

}  // namespace dl4cpp::cli
