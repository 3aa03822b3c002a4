#pragma once

#include "engine/backend.h"

namespace dl4cpp::nd::cpu {

struct Stretchwise;
class Guest;

/// A float32 implementation of an op. It is never given an empty input.
struct FastKernelDefinition {
  std::string_view op;

  /// Whether it takes these shapes and attributes; layouts are not yet known. Without this it takes all.
  bool (*accepts)(const Call&) = nullptr;

  /// As `backend::arrange`.
  void (*arrange)(Call&) = nullptr;

  /// As `backend::overwrite`.
  std::optional<Overwrite> (*overwrite)(const Call&) = nullptr;

  Kernel (*prepare)(const Call&) = nullptr;

  // As `prepare`, for kernels that can host a guest. They give nothing where the shapes do not suit that.
  std::optional<Kernel> (*withSequel)(const Call&, const Guest&) = nullptr;
  std::optional<Kernel> (*withPrequel)(const Call&, size_t input, const Guest&) = nullptr;

  // For kernels that can be guests, on stretches of their first input or of their one output.
  Stretchwise (*asSequel)(const Call&) = nullptr;
  Stretchwise (*asPrequel)(const Call&) = nullptr;
};

/// A registered fast kernel. Define each as a constant in its source file.
struct FastKernel : FastKernelDefinition {
  explicit FastKernel(const FastKernelDefinition& definition);
};

/// The order [batch, positions..., channels].
inline Axes channelsLast(int64_t rank) { return withInnermost(allAxes(rank), 1); }

/// The order that `argument` lies in, but with `axis` innermost. This is the least that a kernel over rows needs.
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
  struct Room {
    int64_t offset = 0;

    template <class T = float>
    T* in(const Buffers& buffers, int task) const {
      return reinterpret_cast<T*>(buffers.taskScratch + task * buffers.taskStride + offset);
    }
  };

  Shared floats(int64_t count, int64_t copies = 1);
  Room bytesEach(int64_t count, int tasks);
  Room floatsEach(int64_t count, int tasks) { return bytesEach(count * int64_t{sizeof(float)}, tasks); }

  const Scratch& needs() const { return needs_; }

 private:
  Scratch needs_;
};

}  // namespace dl4cpp::nd::cpu
