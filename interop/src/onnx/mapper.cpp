#include "onnx/mapper.h"

#include <map>

#include "onnx/model_def.h"

namespace dl4cpp::interop::onnx {
namespace {

struct Entry {
  explicit Entry(const Mapper& row)
      : name(str("onnx.", row.name)),
        op({.name = name,
            .inputs = -1,
            .optionalInputs = std::numeric_limits<int>::max(),
            .outputs = -1,
            .expand = row.expand}) {}

  std::string name;
  Op op;
};

const std::map<std::string_view, Entry>& table() {
  static const auto kEntries = [] {
    std::map<std::string_view, Entry> entries;
    for (const auto rows : {convolutionMappers, createMappers, indexMappers, mathMappers, neuralMappers,
                            quantizeMappers, rearrangeMappers, recurrentMappers, reduceMappers, resizeMappers,
                            sampleMappers, sequenceMappers, signalMappers}) {
      for (const Mapper& row : rows()) entries.try_emplace(row.name, row);
    }
    return entries;  // Moving a map leaves its entries where nd's registry knows them.
  }();
  return kEntries;
}

const bool kHasOps = nd::defineOpsOnDemand("onnx.", [] { table(); });

}  // namespace

Tensors Mapper::checkedOutputs(Tensors outputs, const Attributes& attributes) {
  outputs.resize(attributes.integer("outputs"));
  for (const Tensor& output : outputs) {
    if (output.defined()) requireComputable(output);
  }
  return outputs;
}

Tensors Mapper::checkedOutputs(Tensor output, const Attributes& attributes) {
  return checkedOutputs(Tensors{std::move(output)}, attributes);
}

const Op* findOpFor(std::string_view type) {
  const auto found = table().find(type);
  return found == table().end() ? nullptr : &found->second.op;
}

bool isSupported(std::string_view type) {
  return findOpFor(type) != nullptr || type == "Constant" || type == "If" || type == "Loop" || type == "Scan";
}

Shape integersOf(In c, std::string_view attribute, size_t input) {
  return c.has(input) ? c.integersAt(input) : c.integers(attribute);
}

DataType dataTypeOf(In c, std::string_view attribute, DataType fallback) {
  return findDataType(c.integer(attribute, 0)).value_or(fallback);
}

std::vector<double> realsOf(In c, std::string_view attribute) {
  return c.attributes.has(attribute) ? c.attributes.tensor(attribute).toVector() : std::vector<double>();
}

Tensor alongAxis(const Tensor& vector, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[checkedAxis(axis, rank)] = vector.size();
  return vector.reshape(shape);
}

Sliding slidingOf(In c, const Shape& input, const Shape& kernel) {
  constexpr int64_t kBytesPerCell = 64;
  const size_t rank = kernel.size();
  require(rank > 0 && input.size() == rank + 2, "a kernel of ", kernel, " does not suit an input of shape ", input);
  checkedForMemory(elementCount(kernel), kBytesPerCell, "cells of a window");
  const auto listed = [&](std::string_view name, size_t count, int64_t least) {
    Shape values = c.integers(name, Shape(count, least));
    require(values.size() == count && std::ranges::min(values) >= least && std::ranges::max(values) < 1 << 30, name,
            " must be ", count, " numbers from ", least, " on, not ", values);
    return values;
  };
  const Shape pads = listed("pads", 2 * rank, 0);
  const auto middle = pads.begin() + std::ssize(kernel);
  Sliding sliding{
      listed("strides", rank, 1), listed("dilations", rank, 1), {pads.begin(), middle}, {middle, pads.end()}};
  const std::string_view padding = c.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""});
  for (size_t i = 0; padding.starts_with("SAME") && i < rank; ++i) {
    // The padding is enough for ceil(size / stride) positions.
    const int64_t last = (input[i + 2] - 1) / sliding.stride[i] * sliding.stride[i];
    const int64_t total = std::max<int64_t>(last + (kernel[i] - 1) * sliding.dilation[i] + 1 - input[i + 2], 0);
    sliding.padBefore[i] = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
    sliding.padAfter[i] = total - sliding.padBefore[i];
  }
  return sliding;
}

}  // namespace dl4cpp::interop::onnx
