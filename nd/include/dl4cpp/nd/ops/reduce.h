#pragma once

#include "dl4cpp/nd/tensor.h"

// A reduction that is given no axes reduces all of them. `keepDims` leaves the reduced ones in place with size 1.
namespace dl4cpp::nd {

Tensor sum(const Tensor& x, Axes axes = {}, bool keepDims = false);
Tensor mean(const Tensor& x, Axes axes = {}, bool keepDims = false);
Tensor prod(const Tensor& x, Axes axes = {}, bool keepDims = false);
/// Ties share the gradient equally.
Tensor min(const Tensor& x, Axes axes = {}, bool keepDims = false);
Tensor max(const Tensor& x, Axes axes = {}, bool keepDims = false);
Tensor all(const Tensor& x, Axes axes = {}, bool keepDims = false);
Tensor any(const Tensor& x, Axes axes = {}, bool keepDims = false);
Tensor logSumExp(const Tensor& x, Axes axes = {}, bool keepDims = false);

/// The squared deviations are divided by n - 1 for a sample, and by n for a population.
enum class Estimate : uint8_t { Sample, Population };
Tensor variance(const Tensor& x, Axes axes = {}, Estimate estimate = Estimate::Sample, bool keepDims = false);
Tensor standardDeviation(const Tensor& x, Axes axes = {}, Estimate estimate = Estimate::Sample, bool keepDims = false);

Tensor norm1(const Tensor& x, Axes axes = {}, bool keepDims = false);
Tensor norm2(const Tensor& x, Axes axes = {}, bool keepDims = false);
Tensor normMax(const Tensor& x, Axes axes = {}, bool keepDims = false);

/// These return the position of the first extreme, counted in row-major order over the reduced axes.
Tensor argMax(const Tensor& x, Axes axes = {}, bool keepDims = false, DataType indexType = DataType::Int64);
Tensor argMin(const Tensor& x, Axes axes = {}, bool keepDims = false, DataType indexType = DataType::Int64);
Tensor argAbsMax(const Tensor& x, Axes axes = {}, bool keepDims = false, DataType indexType = DataType::Int64);
Tensor argAbsMin(const Tensor& x, Axes axes = {}, bool keepDims = false, DataType indexType = DataType::Int64);

Tensor manhattanDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
Tensor euclideanDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
Tensor cosineSimilarity(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
Tensor cosineDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
/// Returns the fraction of elements that differ.
Tensor hammingDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);
/// Returns 1 - sum(min(a, b)) / sum(max(a, b)).
Tensor jaccardDistance(const Tensor& a, const Tensor& b, Axes axes = {}, bool keepDims = false);

struct ScanOptions {
  bool exclusive = false;  ///< A total leaves out the element at its own position.
  bool reversed = false;   ///< Totals start at the end of the axis.
};

/// These return the running totals along `axis`.
Tensor cumsum(const Tensor& x, int64_t axis, ScanOptions options = {});
Tensor cumprod(const Tensor& x, int64_t axis, ScanOptions options = {});

}  // namespace dl4cpp::nd
