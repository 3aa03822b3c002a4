#pragma once

#include "dl4cpp/nd/tensor.h"

// A reduction that is given no axes reduces all of them. `keepDims` leaves the reduced ones in place with size 1.
namespace dl4cpp::nd {

[[nodiscard]] Tensor sum(const Tensor& x, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor mean(const Tensor& x, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor prod(const Tensor& x, Axes axes = {}, bool keepDims = false);
/// Ties share the gradient equally.
[[nodiscard]] Tensor min(const Tensor& x, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor max(const Tensor& x, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor all(const Tensor& x, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor any(const Tensor& x, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor logSumExp(const Tensor& x, Axes axes = {}, bool keepDims = false);

/// The squared deviations are divided by n - 1 for a sample, and by n for a population.
enum class Estimate : uint8_t { Sample, Population };
[[nodiscard]] Tensor variance(const Tensor& x, Axes axes = {}, Estimate estimate = Estimate::Sample,
                              bool keepDims = false);
[[nodiscard]] Tensor standardDeviation(const Tensor& x, Axes axes = {}, Estimate estimate = Estimate::Sample,
                                       bool keepDims = false);

[[nodiscard]] Tensor norm1(const Tensor& x, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor norm2(const Tensor& x, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor normMax(const Tensor& x, Axes axes = {}, bool keepDims = false);

/// These return the position of the first extreme, counted in row-major order over the reduced axes.
[[nodiscard]] Tensor argMax(const Tensor& x, Axes axes = {}, bool keepDims = false,
                            DataType indexType = DataType::Int64);
[[nodiscard]] Tensor argMin(const Tensor& x, Axes axes = {}, bool keepDims = false,
                            DataType indexType = DataType::Int64);
[[nodiscard]] Tensor argAbsMax(const Tensor& x, Axes axes = {}, bool keepDims = false,
                               DataType indexType = DataType::Int64);
[[nodiscard]] Tensor argAbsMin(const Tensor& x, Axes axes = {}, bool keepDims = false,
                               DataType indexType = DataType::Int64);

[[nodiscard]] Tensor manhattanDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor euclideanDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor cosineSimilarity(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
[[nodiscard]] Tensor cosineDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
/// Returns the fraction of elements that differ.
[[nodiscard]] Tensor hammingDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
/// Returns 1 - sum(min(a, b)) / sum(max(a, b)).
[[nodiscard]] Tensor jaccardDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);

struct ScanOptions {
  bool exclusive = false;  ///< A total leaves out the element at its own position.
  bool reversed = false;   ///< Totals start at the end of the axis.
};

/// These return the running totals along `axis`.
[[nodiscard]] Tensor cumsum(const Tensor& x, int64_t axis, ScanOptions options = {});
[[nodiscard]] Tensor cumprod(const Tensor& x, int64_t axis, ScanOptions options = {});

}  // namespace dl4cpp::nd
