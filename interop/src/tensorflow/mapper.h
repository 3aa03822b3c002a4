#pragma once

#include "mapping/op_context.h"

namespace dl4cpp::interop::tensorflow {

using namespace mapping;

/// The op of a node is named like "tf.Reshape".
inline constexpr std::string_view kOpPrefix = "tf.";

inline constexpr int kAnyInputs = -1;
/// The mapper takes any number of inputs, and runs even if some are absent.
inline constexpr int kAnyPresentInputs = -2;

/// This is a row of the table of ops.
struct Mapper {
  /// `outputs` names them as a function's nodes refer to them, if there are several. `*N` is a list of as many as the
  /// attribute N says.
  template <class Function>
  Mapper(std::string_view name, int inputs, Function /*function*/, std::string_view outputs = {})
      : name(name), inputs(inputs), outputs(outputs), expand([](const Tensors& tensors, const Attributes& attributes) {
          return checkedOutputs(Function()(OpContext(tensors, attributes)), attributes);
        }) {}

  /// Returns the position of the first output of that name.
  int outputIndex(std::string_view output) const;

  std::string_view name;
  int inputs;
  std::string_view outputs;
  Tensors (*expand)(const Tensors&, const Attributes&);
  const Op* op = nullptr;

 private:
  static Tensors checkedOutputs(Tensors outputs, const Attributes& attributes);
  static Tensors checkedOutputs(Tensor output, const Attributes& attributes);
};

using Mappers = std::vector<Mapper>;

// Each file of ops/ returns its rows of the table.
Mappers boxesMappers();
Mappers colourMappers();
Mappers controlMappers();
Mappers createMappers();
Mappers indexMappers();
Mappers listsMappers();
Mappers mathMappers();
Mappers matricesMappers();
Mappers neuralMappers();
Mappers rearrangeMappers();
Mappers recurrentMappers();
Mappers reduceMappers();
Mappers resizeMappers();

/// Returns null if there is none.
const Mapper* findMapper(std::string_view name);
/// Returns the mappers in the order of their names.
std::vector<const Mapper*> allMappers();

/// Returns whether `data_format` puts the channels before the spatial axes.
bool isChannelsFirst(In c);

/// This is the window of a convolution or a pooling.
struct Windows {
  /// `sizes` and `kernel` are of the spatial axes. The attributes have a value for every axis, in the node's layout.
  Windows(In c, const Shape& sizes, const Shape& kernel, const Shape& strides, const Shape& dilations = {});

  /// Returns the spatial part of a value that is given for every axis.
  static Shape spatialPart(In c, const Shape& values, size_t rank);

  Sliding sliding;
};

}  // namespace dl4cpp::interop::tensorflow
