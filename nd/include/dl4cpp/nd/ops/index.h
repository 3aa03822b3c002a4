#pragma once

#include "dl4cpp/nd/tensor.h"

// These ops take or give indices. An index outside its axis throws.
namespace dl4cpp::nd {

/// Casts `values` to int64. One that is not a whole number in [0, count) throws, with `place` at the head of the
/// message.
[[nodiscard]] Tensor toIndices(const Tensor& values, int64_t count, const std::string& place);

/// Returns the slices of `x` at `indices` along `axis`; the shape of `indices` takes the place of that axis.
[[nodiscard]] Tensor gather(const Tensor& x, const Tensor& indices, int64_t axis = 0);

/// Computes out[i, j] = x[i, indices[i, j]] for axis 1, and likewise for any other. `indices` has the rank of `x`.
[[nodiscard]] Tensor gatherElements(const Tensor& x, const Tensor& indices, int64_t axis);

/// This says how `scatter` combines an update with what is there. Under Update, the last of repeated indices wins.
enum class ScatterMode : uint8_t { Update, Add, Sub, Mul, Div, Min, Max };

/// Returns a copy of `x` with `updates` combined into the slices that `gather(x, indices, axis)` reads.
[[nodiscard]] Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates,
                             ScatterMode mode = ScatterMode::Update, int64_t axis = 0);

/// Puts 1 at each index along a new axis of size `depth`. An index outside [0, depth) gives all zeros.
[[nodiscard]] Tensor oneHot(const Tensor& indices, int64_t depth, int64_t axis = -1,
                            DataType dtype = defaultFloatingType());

/// Returns the index of each element that is not zero, in row-major order, as int64 [count, rank].
[[nodiscard]] Tensor nonZero(const Tensor& x);

struct TopK {
  Tensor values;
  Tensor indices;
};

/// Returns the `k` largest along `axis`, largest first. Of equal values, the earlier comes first.
[[nodiscard]] TopK topK(const Tensor& x, int64_t k, int64_t axis = -1, DataType indexType = DataType::Int64);

enum class SortOrder : uint8_t { Ascending, Descending };

/// Sorts `x` along `axis`. Equal values keep their order, NaN is above every number, and strings go by their bytes.
[[nodiscard]] Tensor sort(const Tensor& x, int64_t axis = -1, SortOrder order = SortOrder::Ascending);
/// Returns the positions from which `sort` takes its elements, for `gatherElements`.
[[nodiscard]] Tensor argSort(const Tensor& x, int64_t axis = -1, SortOrder order = SortOrder::Ascending,
                             DataType indexType = DataType::Int64);

struct Unique {
  Tensor values;   ///< They are in order of first appearance.
  Tensor indices;  ///< Each element of the input has its position in `values` here.
  Tensor counts;   ///< Only `uniqueWithCounts` sets this.
};

[[nodiscard]] Unique unique(const Tensor& x, DataType indexType = DataType::Int64);
[[nodiscard]] Unique uniqueWithCounts(const Tensor& x, DataType indexType = DataType::Int64);

/// Counts how often each of 0, 1, ... occurs in `x`, or sums its `weights`. There are at least `minLength` bins.
[[nodiscard]] Tensor bincount(const Tensor& x, const Tensor& weights = {}, int64_t minLength = 0);

}  // namespace dl4cpp::nd
