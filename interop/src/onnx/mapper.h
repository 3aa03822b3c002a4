#pragma once

#include "mapping/op_context.h"

namespace dl4cpp::interop::onnx {

using namespace mapping;

/// This is a row of the table of ops. The op is named like "onnx.Reshape". Besides the node's own attributes, it has
/// "opset", and "outputs" with their number. ONNX's schema has checked the node, and has filled in the defaults.
struct Mapper {
  template <class Function>
  Mapper(std::string_view name, Function /*function*/)
      : name(name), expand([](const Tensors& tensors, const Attributes& attributes) {
          return checkedOutputs(Function()(OpContext(tensors, attributes)), attributes);
        }) {}

  std::string_view name;
  Tensors (*expand)(const Tensors&, const Attributes&);

 private:
  static Tensors checkedOutputs(Tensors outputs, const Attributes& attributes);
  static Tensors checkedOutputs(Tensor output, const Attributes& attributes);
};

using Mappers = std::vector<Mapper>;

// Each file of ops/ returns its rows of the table.
Mappers convolutionMappers();
Mappers createMappers();
Mappers indexMappers();
Mappers mathMappers();
Mappers neuralMappers();
Mappers quantizeMappers();
Mappers rearrangeMappers();
Mappers recurrentMappers();
Mappers reduceMappers();
Mappers resizeMappers();
Mappers sampleMappers();
Mappers sequenceMappers();
Mappers signalMappers();

/// Returns the op for nodes of this type, or null. The first call registers all with nd.
const Op* findOpFor(std::string_view type);
/// Also counts the nodes that shape a graph rather than compute, and so have no mapper.
bool isSupported(std::string_view type);

// Mappers share these helpers.

inline int64_t opsetOf(In c) { return c.attributes.integer("opset"); }
inline int64_t outputCount(In c) { return c.attributes.integer("outputs"); }
/// Returns a list that older opsets give as an attribute, and newer ones as an input. It is empty if neither does.
Shape integersOf(In c, std::string_view attribute, size_t input);
/// Returns the dtype that an attribute gives by its number, or else `fallback`.
DataType dataTypeOf(In c, std::string_view attribute, DataType fallback);
/// Returns the values of a list of floats that is an attribute, or none.
std::vector<double> realsOf(In c, std::string_view attribute);
/// Returns a vector as a tensor of `rank` that lies along `axis`, so that it broadcasts.
Tensor alongAxis(const Tensor& vector, int64_t axis, int64_t rank);

/// Reads the strides, dilations and padding of a window of `kernel` over the spatial axes of `input`.
Sliding slidingOf(In c, const Shape& input, const Shape& kernel);

}  // namespace dl4cpp::interop::onnx
