#include "mapping/op_context.h"

#include <atomic>

#include "dl4cpp/core/internal/memory.h"

namespace dl4cpp::interop::mapping {
namespace {

/// Broadcast views take no memory, so without a limit a few bytes of a file could ask for years of arithmetic.
constexpr int64_t kMaxElements = int64_t{1} << 34;
constexpr int64_t kBytesPerInteger = 512;
constexpr int64_t kBytesPerUnrolled = 16 << 10;
constexpr int64_t kMaxUnrolled = 20'000;

/// This joins the graph's seed and a number that is new every time that it runs.
const Op kFreshKey({
    .name = "fresh_key",
    .infer = [](const Tensors&, const Attributes&) { return Specs{{DataType::Int64, {2}}}; },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes&) {
          static std::atomic<int64_t> draws = 0;
          outputs[0].data<int64_t>()[0] = inputs[0].item<int64_t>();
          outputs[0].data<int64_t>()[1] = draws++;
        },
    .gradient = zeroGradient,
});

}  // namespace

const Tensor& OpContext::operator[](size_t index) const {
  require(index < inputs.size(), "needs more than ", inputs.size(), " inputs");
  return inputs[index];
}

Tensors OpContext::from(size_t first, size_t dropped) const {
  require(first + dropped <= inputs.size(), "needs more than ", inputs.size(), " inputs");
  return {inputs.begin() + first, inputs.end() - dropped};
}

Shape OpContext::integersAt(size_t index) const {
  const Tensor& input = (*this)[index];
  require(isInteger(input.dtype()), "input ", index, " must hold integers, not ", input.dtype());
  checkedForMemory(input.size(), kBytesPerInteger, "sizes or indices");  // Each is copied many times, or becomes an op.
  return input.eval().castTo(DataType::Int64).contiguous().toVector<int64_t>();
}

int64_t OpContext::integerAt(size_t index) const {
  require((*this)[index].size() == 1, "input ", index, " must be one integer, not ", specOf(inputs[index]));
  return integersAt(index)[0];
}

double OpContext::realAt(size_t index) const {
  require((*this)[index].size() == 1, "input ", index, " must be one number, not ", specOf(inputs[index]));
  return inputs[index].eval().item();
}

int64_t OpContext::integer(std::string_view name, int64_t fallback) const {
  return attributes.has(name) ? attributes.integer(name) : fallback;
}

double OpContext::real(std::string_view name, double fallback) const {
  return attributes.has(name) ? attributes.real(name) : fallback;
}

Shape OpContext::integers(std::string_view name, Shape fallback) const {
  if (attributes.has(name)) return attributes.integers(name);
  return fallback;
}

DataType OpContext::dtype(std::string_view name, DataType fallback) const {
  return attributes.has(name) ? attributes.dtype(name) : fallback;
}

std::string_view OpContext::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  if (!attributes.has(name)) return *choices.begin();
  const auto* found = std::ranges::find(choices, attributes.text(name));
  if (found != choices.end()) return *found;
  throw UnsupportedError(str(name, " is ", quote(attributes.text(name)), ", and not one of ", choices));
}

Shape sizesOf(const Tensor& x, int64_t first, int64_t end) {
  const int64_t rank = x.rank();
  if (first < 0) first += rank;
  end = end == kEnd ? rank : end < 0 ? end + rank : end;
  require(first >= 0 && first <= end && end <= rank, "shape ", x.shape(), " has too few axes: it needs at least ",
          std::max({first, end, rank - first, rank + first - end}));
  return {x.shape().begin() + first, x.shape().begin() + end};
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Tensor withRank(const Tensor& x, int64_t rank, std::string_view what) {
  require(x.rank() == rank, what, " must have rank ", rank, ", not shape ", x.shape());
  return x;
}

Tensor blank(const Shape& shape, DataType dtype) {
  return (dtype == DataType::String ? empty({}, dtype) : zeros({}, dtype)).broadcastTo(shape);
}

int64_t checkedForMemory(int64_t count, int64_t bytes, std::string_view things) {
  require(count <= memoryLimit() / bytes, count, ' ', things, " are too many for the memory");
  return count;
}

int64_t unrolled(int64_t count, std::string_view things) {
  require(count <= kMaxUnrolled, count, ' ', things, " are past the limit of ", kMaxUnrolled);
  return checkedForMemory(count, kBytesPerUnrolled, things);
}

Tensor positions(int64_t count) { return arange(0, static_cast<double>(count), 1, DataType::Int64); }

Tensor limitOf(DataType dtype, bool highest) {
  const double largest = dtype == DataType::Float16    ? 65504
                         : dtype == DataType::BFloat16 ? 0x1.FEp127
                         : dtype == DataType::Float32  ? std::numeric_limits<float>::max()
                                                       : std::numeric_limits<double>::max();
  return scalar(highest ? largest : -largest, DataType::Float64).castTo(dtype);  // Integers stop at their own limits.
}

void requireComputable(const Tensor& output) {
  if (output.size() <= kMaxElements) return;
  throw InputError(str(specOf(output), " is past the limit of ", kMaxElements, " elements"));
}

bool isTrue(const Tensor& condition) {
  require(condition.dtype() == DataType::Bool && condition.size() == 1, "the condition must be a single bool, not ",
          specOf(condition));
  return condition.eval().item<bool>();
}

Tensor seedOf(Graph& graph) {
  constexpr const char* kName = "random#seed";
  return graph.contains(kName) ? graph[kName] : graph.variable(kName, zeros({}, DataType::Int64));
}

Random randomOf(In c) {
  static std::atomic<int64_t> uses = 0;  // Keeps the compiler from taking two draws for one.
  return Random(kFreshKey({c.inputs.back()}, {{"use", uses++}}));
}

}  // namespace dl4cpp::interop::mapping
