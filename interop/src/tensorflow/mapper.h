#pragma once

#include <algorithm>
#include <functional>

#include "dl4cpp/nd/internal/op.h"
#include "dl4cpp/nd/ops.h"

// A TensorFlow node becomes a composite op named like "tf.Reshape", which keeps the node's attributes and expands into
// nd's ops once shapes are known. Saved graphs hold these names and attributes, so their meaning is TensorFlow's for
// good, while an expansion is free to change.
namespace dl4cpp::interop::tensorflow {

// A mapper is written in tensor ops and little else.
using namespace nd;

inline constexpr std::string_view kOpPrefix = "tf.";

/// This holds a node's inputs and attributes, as its mapper sees them.
class OpContext {
 public:
  OpContext(const Tensors& inputs, const Attributes& attributes) : inputs(inputs), attributes(attributes) {}

  const Tensor& operator[](size_t index) const;
  /// Returns the inputs from `first` on, without the last `dropped`.
  Tensors from(size_t first, size_t dropped = 0) const;

  // These return the value of an input. Unless it follows from constants and shapes, the run is interpreted.
  Shape integersAt(size_t index) const;
  int64_t integerAt(size_t index) const;
  double realAt(size_t index) const;

  // These return an attribute, or TensorFlow's default for it.
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }
  int64_t integer(std::string_view name, int64_t fallback) const;
  double real(std::string_view name, double fallback) const;
  Shape integers(std::string_view name, Shape fallback = {}) const;
  DataType dtype(std::string_view name, DataType fallback) const;
  /// Returns a text attribute, which must be one of `choices`. The first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices) const;

  const Tensors& inputs;
  const Attributes& attributes;
};

using In = const OpContext&;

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

template <auto kFunction>
inline constexpr auto kUse = [](In c) { return kFunction(c); };
template <auto kFunction>
inline constexpr auto kUnary = [](In c) { return kFunction(c[0]); };
template <auto kFunction>
inline constexpr auto kBinary = [](In c) { return kFunction(c[0], c[1]); };

using Mappers = std::vector<Mapper>;

// Each file of ops/ returns its rows of the table.
Mappers boxesMappers();
Mappers colourMappers();
Mappers controlMappers();
Mappers createMappers();
Mappers einsumMappers();
Mappers indexMappers();
Mappers listsMappers();
Mappers mathMappers();
Mappers matricesMappers();
Mappers neuralMappers();
Mappers rearrangeMappers();
Mappers recurrentMappers();
Mappers reduceMappers();
Mappers resizeMappers();

/// Registers each mapper's op with nd, unless that has been done.
void registerOps();

/// Returns null if there is none.
const Mapper* findMapper(std::string_view name);
/// Returns the mappers in the order of their names.
std::vector<const Mapper*> allMappers();

// Mappers share these helpers.

/// Returns axes `first` up to `end` of a shape.
Shape sizesOf(const Tensor& x, int64_t first, int64_t end = kEnd);
Shape joined(Shape first, const Shape& second);
/// Returns `x`, which must have that rank.
Tensor withRank(const Tensor& x, int64_t rank, std::string_view what = "the input");
/// Returns zeros, or empty strings, that take no memory.
Tensor blank(const Shape& shape, DataType dtype);
/// Returns `count`, or throws if that many things of `bytes` each would not fit in memory. A broadcast value can claim
/// any number of them.
int64_t checkedForMemory(int64_t count, int64_t bytes, std::string_view things);
/// Does the same for things that each become many ops of their own.
int64_t unrolled(int64_t count, std::string_view things);
/// Returns 0, 1, ... as int64.
Tensor positions(int64_t count);
/// Returns the lowest or highest finite value of a dtype, as a scalar.
Tensor limitOf(DataType dtype, bool highest);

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
