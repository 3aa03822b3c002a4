#pragma once

#include <functional>
#include <optional>

#include "dl4cpp/nd/internal/op.h"
#include "engine/elementwise.h"

// All that the engine asks of a device, besides memory.
namespace dl4cpp::nd {

/// An input or output of a kernel. The layout's offset is already added to the pointer that the kernel gets.
struct Argument {
  bool present = false;
  DataType dtype = DataType::Float32;
  Layout layout;
  bool settled = false;  ///< The same from call to call, so work on it alone is as good as free.

  const Shape& shape() const { return layout.shape; }
  int64_t rank() const { return std::ssize(layout.shape); }
  int64_t dim(size_t axis) const { return layout.shape[axis]; }
  int64_t stride(size_t axis) const { return layout.strides[axis]; }
  int64_t size() const { return elementCount(layout.shape); }

  /// Asks for a layout without gaps whose axes nest in `order`, unless it already is one.
  void makeDense(const Axes& order);
  void makeRowMajor() { makeDense(allAxes(rank())); }
};

/// One use of an op, or of several elementwise ops fused into a program.
struct Call {
  const Op* op = nullptr;
  Attributes attributes;
  Program program;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
};

/// The addresses for one run of a kernel; null for an absent argument.
struct Buffers {
  std::byte* const* inputs;
  std::byte* const* outputs;
  std::byte* scratch = nullptr;
  std::byte* taskScratch = nullptr;  ///< That of task 0.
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

/// Puts an input into a form that only its kernel reads. The caller runs it, and passes the result in the input's
/// place.
struct Packing {
  std::string form;  ///< Packings of one input that have the same form give the same bytes.
  size_t input = 0;
  int64_t bytes = 0;
  std::function<void(const Buffers&)> run;  ///< From input 0 to output 0.
};

/// The bytes that a kernel needs while it runs.
struct Scratch {
  int64_t shared = 0;

  /// A plan gives a task the same memory in every kernel, so that it stays in that core's cache.
  int64_t eachTask = 0;
  int tasks = 0;

  /// All of it in one piece, the shared part first.
  int64_t total() const { return shared + tasks * eachTask; }
};

/// A call made ready: every choice has been made, and only addresses are missing. One thread runs it at a time.
struct Kernel {
  std::string name;
  Scratch scratch;
  std::function<void(const Buffers&)> run;
  std::optional<Packing> packing;
};

/// An output that may take the memory of an input, if the two lie alike.
struct Overwrite {
  size_t output = 0;
  size_t input = 0;
};

namespace backend {

/// Whether a fused op stays whole on these inputs.
bool hasKernel(const Op& op, const Tensors& inputs, const Attributes& attributes);

/// Chooses layouts. The inputs arrive as they lie and the outputs row-major; the caller copies each input whose
/// layout this changes.
void arrange(Call& call);

/// For an op that is not elementwise.
std::optional<Overwrite> overwrite(const Call& call);

Kernel prepare(const Call& call);

// One kernel for two calls, which takes the inputs of `host`, those of the other, and then their outputs likewise.
// Nothing if the backend would rather keep them apart. An array that only passes between them has a null address.

/// `sequel` reads all of the host's one output, in the order that it lies in.
std::optional<Kernel> prepareWithSequel(const Call& host, const Call& sequel, bool onlyPasses);

/// The one output of `prequel` only passes to the host, as the whole of its `input`.
std::optional<Kernel> prepareWithPrequel(const Call& host, size_t input, const Call& prequel);

}  // namespace backend

// Running one op at once, on arrays.

/// Takes inputs that are already promoted.
Tensors compute(const Op& op, Tensors inputs, const Attributes& attributes);

/// An elementwise op into `target`, which may also be the first input.
void computeInto(const Op& op, const Tensors& inputs, const Tensor& target);

/// Converts between arrays of one shape that do not overlap.
void copyElements(const Tensor& source, const Tensor& target);

/// The dtype that `operands` are promoted to. Literals count only where they are of a higher kind than the rest.
DataType commonType(const Tensors& operands);

/// Runs `action`, and puts the op's name before any error. Of nested ops, the outermost is the one the user knows.
Tensors naming(const Op& op, const std::function<Tensors()>& action);

/// Checks and promotes the inputs and expands a composite; hands anything else to `primitive`.
Tensors resolve(const Op& op, Tensors inputs, const Attributes& attributes,
                const std::function<Tensors(Tensors)>& primitive);

}  // namespace dl4cpp::nd
