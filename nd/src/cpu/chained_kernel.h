#pragma once

#include "cpu/fast_kernel.h"
#include "cpu/simd/prefetch_queue.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {

/// A kernel that can run on one thread, on one tile of an input or output at a time. A tile is a range of that array's
/// elements, in the order that they lie in memory.
struct TiledKernel {
  std::string name;
  int64_t unit = 1;  ///< Tiles start and end at multiples of this many elements.
  int64_t scratchBytes = 0;

  /// Runs on the tile whose elements are at `values`. The array itself may have no address.
  std::function<void(const Buffers&, Range tile, float* values)> run;

  /// Queues what else it reads and writes for a tile. It may be left empty.
  std::function<void(const Buffers&, Range tile, const float* values, simd::PrefetchQueue&)> prefetch;

  /// A kernel that starts with a reduction over its whole input has this in place of `run`.
  struct Reduction {
    std::function<void(const Buffers&)> start;
    /// Adds a tile to the sums of a chunk. One task takes a chunk's tiles in order, so the sums can be repeated.
    std::function<void(const Buffers&, Range tile, int64_t chunk)> add;
    /// Does all the rest, on any number of threads. Its first output may lie where its first input does.
    std::function<void(const Buffers&)> finish;
  };
  std::optional<Reduction> reduction;
};

/// A kernel that an outer one runs tile by tile, so that the intermediate array between them stays in cache. It is
/// either the consumer of the outer kernel's first output, or the producer of one of its inputs. An empty one does
/// nothing.
class ChainedKernel {
 public:
  ChainedKernel() = default;

  /// Its inputs and outputs come after those of `outer`. A virtual intermediate array, to use cuDNN's word, has no
  /// memory but one tile for each task.
  ChainedKernel(const Call& outer, TiledKernel kernel, bool isVirtual)
      : kernel_(std::move(kernel)),
        outerInputs_(outer.inputs.size()),
        outerOutputs_(outer.outputs.size()),
        isVirtual_(isVirtual && !kernel_.reduction) {}

  explicit operator bool() const { return kernel_.run || kernel_.reduction; }

  /// Gives what to add to the outer kernel's name.
  std::string name() const { return *this ? " with " + kernel_.name : ""; }

  /// Whether a tile may be any multiple of this many elements.
  bool takes(int64_t elements) const { return takesInChunks(elements) && !kernel_.reduction; }
  /// This also admits a reduction, so it is for outer kernels that tell `run` the chunk of each tile.
  bool takesInChunks(int64_t elements) const { return elements % kernel_.unit == 0; }

  /// Gives the number of chunks for so many tiles.
  int64_t chunksOf(int tasks, int64_t tiles) const {
    return kernel_.reduction ? chunkCount(tasks, tiles, kWorkPerThread) : tiles;
  }

  /// Completes the outer kernel with what a reduction does before and after it.
  Kernel around(Kernel outer) const {
    if (!kernel_.reduction) return outer;
    outer.run = [self = *this, reduction = *kernel_.reduction, run = std::move(outer.run)](const Buffers& buffers) {
      reduction.start(self.innerBuffers(buffers, 0));
      run(buffers);
      reduction.finish(self.innerBuffers(buffers, 0));
    };
    return outer;
  }

  /// Reserves scratch memory for tiles of at most `maxTile` elements.
  void reserve(ScratchPlan& scratch, int tasks, int64_t maxTile) {
    tile_ = scratch.floatsEach(isVirtual_ ? maxTile : 0, tasks);
    scratch_ = scratch.bytesEach(kernel_.scratchBytes, tasks);
  }

  /// Gives the address of a tile of the intermediate array.
  float* placeOf(const Buffers& buffers, int task, Range tile) const {
    return isVirtual_ ? tile_.in(buffers, task) : buffers.out(0) + tile.begin;
  }

  void prefetch(const Buffers& buffers, int task, Range tile, simd::PrefetchQueue& ahead) const {
    if (kernel_.prefetch) kernel_.prefetch(innerBuffers(buffers, task), tile, placeOf(buffers, task, tile), ahead);
  }

  void run(const Buffers& buffers, int task, Range tile, int64_t chunk = 0) const {
    if (kernel_.reduction) kernel_.reduction->add(innerBuffers(buffers, task), tile, chunk);
    if (kernel_.run) kernel_.run(innerBuffers(buffers, task), tile, placeOf(buffers, task, tile));
  }

 private:
  Buffers innerBuffers(const Buffers& buffers, int task) const {
    return {buffers.inputs + outerInputs_, buffers.outputs + outerOutputs_, scratch_.in<std::byte>(buffers, task)};
  }

  TiledKernel kernel_;
  size_t outerInputs_ = 0;
  size_t outerOutputs_ = 0;
  bool isVirtual_ = false;
  ScratchPlan::PerTask tile_;
  ScratchPlan::PerTask scratch_;
};

}  // namespace dl4cpp::nd::cpu
