#include "tensorflow/mapper.h"

#include <algorithm>
#include <map>

#include "tensorflow/attributes.h"

namespace dl4cpp::interop::tensorflow {
namespace {

constexpr int64_t kBytesPerWindowCell = 64;

/// This passes on a result whose gradient was a Python function, which no file holds.
const Op kWithCustomGradient({
    .name = "tf_custom_gradient",
    .infer = likeInput,
    .view = [](const Layout& input, const Attributes&) { return std::optional(input); },
    .gradient = [](const Backward& backward) -> Tensors {
      throw UnsupportedError(str("this graph runs, but the attribute ", quote(kCustomGradient),
                                 " gives a node the gradient ", quote(backward.attributes.text(kCustomGradient)),
                                 ", which is not in the file."));
    },
});

struct Entry {
  explicit Entry(const Mapper& row)
      : name(str(kOpPrefix, row.name)),
        op({.name = name,
            .inputs = std::max(row.inputs, kAnyInputs),
            .optionalInputs = row.inputs == kAnyPresentInputs ? std::numeric_limits<int>::max() : 0,
            .outputs = row.outputs.starts_with('*') ? -1 : static_cast<int>(std::ranges::count(row.outputs, ' ')) + 1,
            .expand = row.expand}),
        mapper(row) {
    mapper.op = &op;
  }

  std::string name;
  Op op;
  Mapper mapper;
};

/// The first call fills the table, and so registers the ops with nd.
const std::map<std::string_view, Entry>& table() {
  static const auto kEntries = [] {
    std::map<std::string_view, Entry> entries;
    for (const auto rows :
         {boxesMappers, colourMappers, controlMappers, createMappers, indexMappers, listsMappers, mathMappers,
          matricesMappers, neuralMappers, rearrangeMappers, recurrentMappers, reduceMappers, resizeMappers}) {
      for (const Mapper& row : rows()) {
        if (!entries.try_emplace(row.name, row).second) throw Error(str("two mappers are named ", quote(row.name)));
      }
    }
    return entries;  // Moving a map leaves its entries where nd's registry knows them.
  }();
  return kEntries;
}

const bool kHasOps = nd::defineOpsOnDemand(kOpPrefix, [] { table(); });

}  // namespace

int Mapper::outputIndex(std::string_view output) const {
  if (outputs.empty() || outputs.starts_with('*')) return 0;
  const size_t place = str(' ', outputs, ' ').find(str(' ', output, ' '));
  require(place != std::string::npos, name, " has no output named ", quote(output));
  return static_cast<int>(std::ranges::count(outputs.substr(0, place), ' '));
}

Tensors Mapper::checkedOutputs(Tensors outputs, const Attributes& attributes) {
  for (Tensor& output : outputs) {
    if (!output.defined()) continue;
    requireComputable(output);
    if (attributes.has(kCustomGradient) && output.isSymbolic() && isFloating(output.dtype())) {
      output = kWithCustomGradient({output}, {{kCustomGradient, attributes.text(kCustomGradient)}});
    }
  }
  return outputs;
}

Tensors Mapper::checkedOutputs(Tensor output, const Attributes& attributes) {
  return checkedOutputs(Tensors{std::move(output)}, attributes);
}

const Mapper* findMapper(std::string_view name) {
  const auto found = table().find(name);
  return found == table().end() ? nullptr : &found->second.mapper;
}

std::vector<const Mapper*> allMappers() {
  std::vector<const Mapper*> mappers;
  for (const auto& [name, entry] : table()) mappers.push_back(&entry.mapper);
  return mappers;
}

bool isChannelsFirst(In c) { return c.choice("data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}).starts_with("NC"); }

Shape Windows::spatialPart(In c, const Shape& values, size_t rank) {
  if (values.empty()) return Shape(rank, 1);
  const bool isFirst = isChannelsFirst(c);
  require(values.size() == rank + 2 && std::ranges::min(values) > 0 && std::ranges::max(values) < 1 << 30, values,
          " must be ", rank + 2, " positive sizes");
  if (values[0] != 1 || values[isFirst ? 1 : rank + 1] != 1) {
    throw UnsupportedError(str("a window cannot span or skip examples or channels, as ", values, " does"));
  }
  return {values.begin() + (isFirst ? 2 : 1), values.end() - (isFirst ? 0 : 1)};
}

Windows::Windows(In c, const Shape& sizes, const Shape& kernel, const Shape& strides, const Shape& dilations) {
  const size_t rank = sizes.size();
  checkedForMemory(elementCount(kernel), kBytesPerWindowCell, "cells of a window");
  sliding.stride = spatialPart(c, strides, rank);
  sliding.dilation = spatialPart(c, dilations, rank);
  const std::string_view padding = c.choice("padding", {"VALID", "SAME", "EXPLICIT"});
  const Shape given = c.integers("explicit_paddings");
  require(padding != "EXPLICIT" || given.size() == 2 * rank + 4, "explicit_paddings needs two amounts for each axis");
  for (size_t i = 0; i < rank; ++i) {
    int64_t before = 0;
    int64_t after = 0;
    if (padding == "SAME") {
      // The padding is enough for ceil(size / stride) positions, with the odd cell at the end.
      const int64_t last = (sizes[i] - 1) / sliding.stride[i] * sliding.stride[i];
      const int64_t total = std::max<int64_t>(last + (kernel[i] - 1) * sliding.dilation[i] + 1 - sizes[i], 0);
      before = total / 2;
      after = total - before;
    } else if (padding == "EXPLICIT") {
      const size_t axis = i + (isChannelsFirst(c) ? 2 : 1);
      before = given[2 * axis];
      after = given[2 * axis + 1];
    }
    sliding.padBefore.push_back(before);
    sliding.padAfter.push_back(after);
  }
}

}  // namespace dl4cpp::interop::tensorflow
