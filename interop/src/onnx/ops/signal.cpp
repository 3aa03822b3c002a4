// These ops make features of signals and of sequences of tokens. A last axis of size 2 holds complex numbers.
#include <cmath>
#include <map>
#include <numbers>

#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

/// Returns the first `count` frequencies of x [..., length, 1 or 2], as a product with the matrix of the transform.
Tensor fourier(const Tensor& x, int64_t count, bool inverse) {
  const int64_t length = x.dim(-2);
  require(length > 0 && (x.dim(-1) == 1 || x.dim(-1) == 2), "a signal cannot have shape ", x.shape());
  const Tensor turns = mod(positions(length).expandDims(1) * positions(count), length).castTo(DataType::Float64);
  const Tensor angles = turns * ((inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length));
  const auto times = [&](int64_t part, const Tensor& waves) {
    return matmul(x.select(-1, part), waves.castTo(x.dtype()));
  };
  Tensor real = times(0, cos(angles));
  Tensor imaginary = times(0, sin(angles));
  if (x.dim(-1) == 2)
    std::tie(real, imaginary) = std::pair(real - times(1, sin(angles)), imaginary + times(1, cos(angles)));
  const Tensor y = stack({real, imaginary}, -1);
  return inverse ? y / length : y;
}

/// Cuts x [..., length, parts] to another length, or pads it with zeros.
Tensor withLength(const Tensor& x, int64_t length) {
  Shape after(x.rank());
  after[x.rank() - 2] = std::max<int64_t>(elementCount({length}) - x.dim(-2), 0);
  return pad(x.slice(-2, 0, length), Shape(x.rank()), after);
}

Tensor transform(In c) {
  const int64_t axis = c.has(2) ? c.integerAt(2) : c.integer("axis", -2);
  const Tensor x = c[0].moveAxis(axis, -2);
  const bool inverse = c.flag("inverse");
  const bool fromHalf = inverse && c.flag("onesided");
  const int64_t length = c.has(1) ? c.integerAt(1) : fromHalf ? 2 * (x.dim(-2) - 1) : x.dim(-2);
  if (!fromHalf)
    return fourier(withLength(x, length), c.flag("onesided") ? length / 2 + 1 : length, inverse).moveAxis(-2, axis);
  // The spectrum of a real signal mirrors itself, so each frequency that has a mirror image counts twice.
  const Tensor at = positions(length).expandDims(1);
  const Tensor times = (less(2 * at, length).castTo(x.dtype()) + lessEqual(2 * at, length)) - equal(at, 0);
  return fourier(withLength(x, length) * times, length, inverse).slice(-1, 0, 1).moveAxis(-2, axis);
}

Tensor shortTimeTransform(In c) {
  const Tensor signal = withRank(c[0], 3, "the signal").transpose();
  const int64_t length = c.has(3) ? c.integerAt(3) : c.has(2) ? c[2].size() : signal.dim(2);
  Tensor frames =
      patches(signal, {length}, {.stride = {c.integerAt(1)}}).transpose(1, 3);  // [B, frames, length, parts]
  if (c.has(2)) frames = frames * c[2].expandDims(1);
  return fourier(frames, c.flag("onesided") ? length / 2 + 1 : length, /*inverse=*/false);
}

/// Each band is a triangle over the frequencies, whose corners lie evenly on the mel scale.
Tensor melWeights(In c) {
  const int64_t bands = c.integerAt(0);
  const double length = c.realAt(1);
  const auto mel = [](double hertz) { return std::log10(1 + hertz / 700); };
  const double step = (mel(c.realAt(4)) - mel(c.realAt(3))) / (static_cast<double>(bands) + 2);
  const Tensor mels = mel(c.realAt(3)) + positions(elementCount({bands}) + 2).castTo(DataType::Float64) * step;
  const Tensor corners = floor((length + 1) * 700 * (pow(10, mels) - 1) / c.realAt(2));
  const Tensor at = positions(c.integerAt(1) / 2 + 1).expandDims(1);
  const Tensor centre = corners.slice(0, 1, -1);
  const Tensor foot = where(less(at, centre), corners.slice(0, 0, -2), corners.slice(0, 2));
  const Tensor weights = maximum(1 - abs(at - centre) / maximum(abs(centre - foot), 1), 0);
  return weights.castTo(dataTypeOf(c, "output_datatype", DataType::Float32));
}

/// Counts in each row the n-grams of a pool, which may skip tokens evenly.
Tensor countNgrams(In c) {
  const Tensor pool =
      c.attributes.has("pool_strings") ? c.attributes.tensor("pool_strings") : array(c.integers("pool_int64s"));
  const Tensor given = c[0].eval().reshape({c[0].size()});
  const Shape tokens = unique(concat({pool, given}, 0)).indices.toVector<int64_t>();
  const Shape starts = joined(c.attributes.integers("ngram_counts"), {pool.size()});
  const Shape& columns = c.attributes.integers("ngram_indexes");
  require(!columns.empty() && std::ranges::min(columns) >= 0 && starts[0] >= 0 && std::ranges::is_sorted(starts),
          "the pool is damaged");
  std::map<Shape, int64_t> columnOf;
  for (int64_t n = 1, count = 0; n < std::ssize(starts); ++n) {
    for (int64_t at = starts[n - 1]; at + n <= starts[n] && count < std::ssize(columns); at += n)
      columnOf.emplace(Shape(tokens.begin() + at, tokens.begin() + at + n), columns[count++]);
  }
  const int64_t length = c[0].dim(-1);
  const Tensor counts =
      zeros({elementCount(sizesOf(c[0], 0, -1)), std::min(std::ranges::max(columns), kEnd - 1) + 1}, DataType::Float32);
  const size_t longest = std::min<size_t>(c.attributes.integer("max_gram_length"), starts.size() - 1);
  for (int64_t start = 0; start < given.size(); ++start) {
    for (int64_t skip = 0; skip <= std::min(c.attributes.integer("max_skip_count"), length); ++skip) {
      Shape gram;
      for (int64_t at = start; at / length == start / length && gram.size() < longest; at += skip + 1) {
        gram.push_back(tokens[pool.size() + at]);
        const bool counted =
            std::ssize(gram) >= c.attributes.integer("min_gram_length") && (gram.size() > 1 || skip == 0);
        if (counted && columnOf.contains(gram)) counts[start / length][columnOf[gram]] += 1;
      }
    }
  }
  const std::string_view mode = c.choice("mode", {"TF", "IDF", "TFIDF"});
  Tensor y = mode == "IDF" ? minimum(counts, 1) : counts;
  if (mode != "TF" && c.attributes.has("weights")) y = y * c.attributes.tensor("weights");
  return y.reshape(joined(sizesOf(c[0], 0, -1), {y.dim(1)}));
}

}  // namespace

Mappers signalMappers() {
  return {
      {"DFT", kUse<transform>},
      {"MelWeightMatrix", kUse<melWeights>},
      {"STFT", kUse<shortTimeTransform>},
      {"TfIdfVectorizer", kUse<countNgrams>},
  };
}

}  // namespace dl4cpp::interop::onnx
