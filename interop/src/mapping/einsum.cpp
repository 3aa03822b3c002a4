#include <algorithm>

#include "mapping/shared_ops.h"

namespace dl4cpp::interop::mapping {
namespace {

/// The axes that `...` stands for take the labels 1, 2, ..., counted from the last, which no letter has.
std::string spelledOut(std::string labels, int64_t unnamed) {
  const size_t place = labels.find("...");
  if (place == std::string::npos) return labels;
  labels.erase(place, 3);
  for (int64_t label = 1; label <= unnamed; ++label) labels.insert(place, 1, static_cast<char>(label));
  return labels;
}

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

/// Returns those of `labels` that are, or are not, among `others`.
std::string among(std::string labels, const std::string& others, bool wanted = true) {
  std::erase_if(labels, [&](char label) { return has(others, label) != wanted; });
  return labels;
}

/// This is a tensor with a different label for each axis.
struct Term {
  Term(Tensor tensor, std::string written) : x(std::move(tensor)), labels(std::move(written)) {
    require(std::ssize(labels) == x.rank(), "the equation names ", labels.size(), " axes of an input, but its shape ",
            x.shape(), " has ", x.rank());
    // A label that comes twice takes a diagonal.
    for (int64_t axis = std::ssize(labels) - 1; axis > 0; --axis) {
      const auto earlier = static_cast<int64_t>(labels.find(labels[axis]));
      if (earlier == axis) continue;
      require(x.dim(axis) == x.dim(earlier), "axis ", axis, " of shape ", x.shape(), " must have size ", x.dim(earlier),
              ", since axis ", earlier, " has the same label");
      Shape shape(x.rank(), 1);
      shape[earlier] = x.dim(axis);
      Shape result = x.shape();
      result[axis] = 1;
      x = gatherElements(x, positions(x.dim(axis)).reshape(shape).broadcastTo(result), axis).squeeze({axis});
      labels.erase(axis, 1);
    }
  }

  Axes axesOf(const std::string& some) const {
    Axes axes;
    for (const char label : some) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }

  Shape sizes(const std::string& some) const {
    Shape shape = axesOf(some);
    for (int64_t& size : shape) size = x.dim(size);
    return shape;
  }

  /// Sums over the axes that are not `needed`.
  Term keeping(const std::string& needed) const {
    const Axes summed = axesOf(among(labels, needed, false));
    return summed.empty() ? *this : Term(sum(x, summed).castTo(x.dtype()), among(labels, needed));
  }

  Tensor matrices(const std::string& batch, const std::string& rows, const std::string& columns) const {
    return x.permute(axesOf(batch + rows + columns))
        .reshape(joined(sizes(batch), {elementCount(sizes(rows)), elementCount(sizes(columns))}));
  }

  Tensor x;
  std::string labels;
};

Term contracted(const Term& a, const Term& b, const std::string& result) {
  const std::string shared = among(a.labels, b.labels);
  const std::string batch = among(shared, result);
  const std::string inner = among(shared, result, false);
  const std::string rows = among(a.labels, shared, false);
  const std::string columns = among(b.labels, shared, false);
  const Tensor y = matmul(a.matrices(batch, rows, inner), b.matrices(batch, inner, columns));
  return {y.reshape(joined(joined(sizesOf(y, 0, -2), a.sizes(rows)), b.sizes(columns))), batch + rows + columns};
}

/// Without an arrow, the result has the unnamed axes and then, in alphabetical order, the labels that come once.
std::string impliedResult(std::string operands) {
  std::ranges::sort(operands);
  std::string result = "...";
  std::ranges::copy_if(operands, std::back_inserter(result),
                       [&](char label) { return label != ',' && std::ranges::count(operands, label) == 1; });
  return result;
}

}  // namespace

Tensor einsum(In c) {
  std::string equation = c.attributes.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string operands = equation.substr(0, arrow);
  const int64_t count = std::ranges::count(operands, ',') + 1;
  require(std::ssize(c.inputs) == count, "the equation ", quote(equation), " takes ", count, " inputs, not ",
          c.inputs.size());
  std::vector<Term> terms;
  int64_t maxUnnamed = 0;
  for (size_t start = 0; const Tensor& input : c.inputs) {
    const std::string labels = operands.substr(start, operands.find(',', start) - start);
    const int64_t unnamed = labels.find("...") == std::string::npos ? 0 : input.rank() + 3 - std::ssize(labels);
    maxUnnamed = std::max(maxUnnamed, unnamed);
    terms.emplace_back(input, spelledOut(labels, unnamed));
    start += labels.size() + 1;
  }
  const std::string result =
      spelledOut(arrow == std::string::npos ? impliedResult(operands) : equation.substr(arrow + 2), maxUnnamed);
  const auto neededFrom = [&](size_t first) {
    std::string labels = result;
    for (size_t i = first; i < terms.size(); ++i) labels += terms[i].labels;
    return labels;
  };
  Term last = terms[0].keeping(neededFrom(1));
  for (size_t i = 1; i < terms.size(); ++i) {
    last = contracted(last, terms[i].keeping(neededFrom(i + 1) + last.labels), neededFrom(i + 1));
  }
  require(std::ranges::is_permutation(result, last.labels), "the result of ", quote(equation),
          " must have each label once, and only those of the inputs");
  return last.x.permute(last.axesOf(result));
}

}  // namespace dl4cpp::interop::mapping
