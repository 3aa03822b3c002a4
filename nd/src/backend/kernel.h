#pragma once

#include <functional>
#include <optional>

#include "dl4cpp/nd/op.h"
#include "engine/elementwise.h"

// What the engine asks a backend to compute, and what it gets back.
namespace dl4cpp::nd {

/// An input or output of a kernel. The layout's offset is already added to the pointer that the kernel gets.
struct Argument {
  bool present = false;
  DataType dtype = DataType::Float32;
  Layout layout;
  bool isConstant = false;  ///< It is the same from call to call, so work on it alone is done once and cached.

  const Shape& shape() const { return layout.shape; }
  int64_t rank() const { return std::ssize(layout.shape); }
  int64_t dim(size_t axis) const { return layout.shape[axis]; }
  int64_t stride(size_t axis) const { return layout.strides[axis]; }
  int64_t size() const { return elementCount(layout.shape); }

  /// Asks for a layout without gaps whose axes nest in `order`, unless it already is one.
  void makeDense(const Axes& order);
  void makeRowMajor() { makeDense(allAxes(rank())); }

  bool operator==(const Argument&) const = default;
};

/// Describes an array as it lies in memory. An absent tensor gives an absent argument.
Argument argumentOf(const Tensor& array);

/// Describes a row-major array.
Argument argumentOf(const Spec& spec);

/// What a kernel does to its first output y before it stores it, in the order of these fields. The two operands have
/// y's shape. In a node of the compiler they are numbers of values, and in a `Call` they are indices of its inputs.
///
/// On the gradient of batch normalisation, `relu` and `clampMax` say that the forward pass had that epilogue.
struct Epilogue {
  std::optional<int> addend;      ///< y + addend
  bool relu = false;              ///< max(y, 0)
  std::optional<float> clampMax;  ///< min(y, clampMax), which only follows a ReLU
  std::optional<int> reluMask;    ///< reluMask > 0 ? y : 0, which is the gradient of a ReLU
};

/// One use of an op, or of several elementwise ops fused into a program.
struct Call {
  const Op* op = nullptr;
  Attributes attributes;
  Program program;
  std::vector<Argument> inputs;  ///< The op's own come first, and then the operands of the epilogue.
  std::vector<Argument> outputs;
  Epilogue epilogue;
  double density = 1;  ///< Of the activations or gradients that it multiplies, at most this share should not be zero.

  bool isSparse() const { return density <= 0.5; }

  /// Whether it only changes the layout or dtype of its one input.
  bool isCopy() const { return op == &castOp() && program.instructions.size() <= 1; }

  /// Whether it is computed by `program`. Elementwise ops on strings have kernels instead.
  bool isProgram() const { return op->elementwise && inputs[0].dtype != DataType::String; }
};

/// The addresses for one run of a kernel. That of an absent argument is null.
struct Buffers {
  std::byte* const* inputs = nullptr;
  std::byte* const* outputs = nullptr;
  std::byte* scratch = nullptr;
  std::byte* taskScratch = nullptr;  ///< Task i has its own scratch memory at `taskScratch + i * taskStride`.
  int64_t taskStride = 0;

  template <class T = float>
  const T* in(size_t index) const {
    return reinterpret_cast<const T*>(inputs[index]);
  }
  template <class T = float>
  T* out(size_t index) const {
    return reinterpret_cast<T*>(outputs[index]);
  }
};

/// Identifies how an input is packed. Packing one input to equal formats must give equal bytes.
struct PackedFormat {
  std::string_view scheme;
  std::vector<int64_t> parameters;

  bool operator==(const PackedFormat&) const = default;
};

/// Puts an input into a format that only its kernel reads. The caller runs it, and passes the result in the input's
/// place.
struct Packing {
  std::string name;
  PackedFormat format;
  size_t input = 0;
  int64_t bytes = 0;
  std::function<void(const Buffers&)> run;  ///< It reads input 0 and writes output 0.
};

/// The bytes that a kernel needs while it runs.
struct Scratch {
  int64_t shared = 0;
  int64_t eachTask = 0;  ///< A plan gives a task the same memory in every kernel.
  int tasks = 0;

  /// The size of one block that holds the shared part and then each task's.
  int64_t total() const { return shared + tasks * eachTask; }
};

/// A call made ready: every choice has been made, and only addresses are missing. One thread runs it at a time.
struct Kernel {
  std::string name;  ///< Profiles and logs show this, and nothing else depends on it.
  Scratch scratch;
  std::function<void(const Buffers&)> run;
  std::optional<Packing> packing;
};

/// An output that may take the memory of an input, if the two have the same layout.
struct Overwrite {
  size_t output = 0;
  size_t input = 0;
};

}  // namespace dl4cpp::nd
