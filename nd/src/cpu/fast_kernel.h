#pragma once

#include "backend/kernel.h"

namespace dl4cpp::nd::cpu {

struct TiledKernel;
class ChainedKernel;

/// Says which parts of an `Epilogue` a kernel can apply.
struct EpilogueSupport {
  bool addend = false;
  bool relu = false;
  bool clampMax = false;
  bool reluMask = false;
};

/// An implementation of an op, for float32 unless it says otherwise. It is never given an empty input or output.
struct FastKernelDefinition {
  std::string_view op;
  bool takesAnyNumbers = false;  ///< It is not limited to float32.
  EpilogueSupport epilogue;
  std::optional<size_t> sparseInput;  ///< It can skip the zeros of this input, if the call is marked as sparse.

  /// Whether it takes these shapes and attributes; layouts are not yet known. Without this it takes all.
  bool (*accepts)(const Call&) = nullptr;

  // These three implement `chooseLayouts`, `inPlace` and `prepare` of `Backend`. The second may be left out.
  void (*arrange)(Call&) = nullptr;
  std::optional<Overwrite> (*overwrite)(const Call&) = nullptr;
  Kernel (*prepare)(const Call&) = nullptr;

  // These prepare it with another kernel chained to it. They give nothing where the shapes do not allow that.
  std::optional<Kernel> (*withConsumer)(const Call&, const ChainedKernel&) = nullptr;
  std::optional<Kernel> (*withProducer)(const Call&, size_t input, const ChainedKernel&) = nullptr;

  // These prepare it to be chained to another kernel, on tiles of its first input or of its one output.
  TiledKernel (*asConsumer)(const Call&) = nullptr;
  TiledKernel (*asProducer)(const Call&) = nullptr;
};

/// A registered fast kernel. Define each as a constant in its source file.
struct FastKernel : FastKernelDefinition {
  explicit FastKernel(const FastKernelDefinition& definition);
};

/// Gives the fast kernel of an op, or null if it has none.
const FastKernel* findFastKernel(const Op& op);

/// Gives that kernel if it takes this call, and otherwise null.
const FastKernel* fastKernelFor(const Call& call);

/// A plan gives a task the same scratch memory in every kernel, so that it stays in that core's cache. This moves
/// what is too large for that, or would be reserved for many threads that the kernel does not use, into its shared
/// scratch memory, which other buffers can reuse.
Kernel withScratchPlaced(Kernel kernel);

/// Gives the order [batch, positions..., channels].
inline Axes channelsLast(int64_t rank) { return withInnermost(allAxes(rank), 1); }

/// Gives the order that `argument` lies in, but with `axis` innermost, which is all that a kernel over rows needs.
inline Axes rowsAlong(const Argument& argument, int64_t axis) {
  return withInnermost(axisOrder(argument.layout), axis);
}

/// Makes every argument of the first input's rank dense in `order`, and all others row-major.
void arrangeAll(Call& call, const Axes& order);

/// Makes the first `inputs` inputs and `outputs` outputs channels-last, and all others row-major.
void arrangeChannelsLast(Call& call, size_t inputs, size_t outputs);

/// Cuts a kernel's scratch memory into regions as the kernel is prepared.
class ScratchPlan {
 public:
  /// Memory that all tasks see.
  struct Shared {
    int64_t offset = 0;
    int64_t bytesEach = 0;

    float* in(const Buffers& buffers, int64_t copy = 0) const {
      return reinterpret_cast<float*>(buffers.scratch + offset + copy * bytesEach);
    }

    /// Sums the copies into `total`, which may be the first of them.
    void addUp(const Buffers& buffers, int64_t copies, int64_t count, float* total) const;
  };

  /// Memory that each task has to itself.
  struct PerTask {
    int64_t offset = 0;

    template <class T = float>
    T* in(const Buffers& buffers, int task) const {
      return reinterpret_cast<T*>(buffers.taskScratch + task * buffers.taskStride + offset);
    }
  };

  Shared floats(int64_t count, int64_t copies = 1);
  PerTask bytesEach(int64_t count, int tasks);
  PerTask floatsEach(int64_t count, int tasks) { return bytesEach(count * int64_t{sizeof(float)}, tasks); }

  const Scratch& needs() const { return needs_; }

 private:
  Scratch needs_;
};

}  // namespace dl4cpp::nd::cpu
