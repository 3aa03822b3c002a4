#pragma once

#include <cstdint>
#include <iosfwd>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dl4cpp/core/error.h"
#include "dl4cpp/nd/dtype.h"

namespace dl4cpp::nd {

using Shape = std::vector<int64_t>;
using Strides = std::vector<int64_t>;  ///< Strides count elements, and may be zero or negative.
using Axes = std::vector<int64_t>;     ///< Wherever an axis or an index is taken, -1 is the last.

/// C order is row-major, and F order is column-major.
enum class Order : char { C = 'c', F = 'f' };

inline constexpr int64_t kMaxRank = 32;

/// As the `stop` of a slice, this takes it through the last element in the direction of the step.
inline constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();

/// Returns the product of the sizes. Throws if one is negative or the product overflows.
int64_t elementCount(const Shape& shape);

class Operand;

/// An n-dimensional array. A Tensor is a handle: copies and views share its elements, and `dup` makes new ones.
///
/// A Tensor may also be symbolic, standing for a value in a `Graph` or a `Function`. Every op takes both kinds: on
/// arrays it computes at once, and on a symbolic tensor it adds a node.
class Tensor {
 public:
  /// Makes an absent tensor, as for a mask or a bias that is not there.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;

  /// `=` points a handle elsewhere, so `a[0] = b` would do nothing and does not compile. Write `a[0].assign(b)`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  /// Makes a view of the caller's memory, starting `offset` elements in. It is row-major if `strides` is empty. The
  /// memory must outlive every view, so each view holds on to `owner`.
  [[nodiscard]] static Tensor wrap(void* data, DataType dtype, Shape shape, Strides strides = {}, int64_t offset = 0,
                                   std::shared_ptr<void> owner = {});

  bool defined() const { return impl_ != nullptr; }
  bool isSymbolic() const;

  DataType dtype() const;
  const Shape& shape() const;
  int64_t rank() const;
  int64_t dim(int64_t axis) const;
  int64_t size() const;  ///< Returns the number of elements.
  const Strides& strides() const;
  bool isContiguous(Order order = Order::C) const;

  /// Gives the elements, in row-major order, a new shape in which one size may be -1. The result is a view where
  /// strides can express it, as they always can for a row-major tensor without gaps, and is otherwise a copy.
  [[nodiscard]] Tensor reshape(Shape shape) const;

  // These return views, which share elements with this tensor.

  [[nodiscard]] Tensor permute(Axes axes) const;
  [[nodiscard]] Tensor transpose(int64_t first = -2, int64_t second = -1) const;
  [[nodiscard]] Tensor moveAxis(int64_t from, int64_t to) const;
  /// Takes elements `start`, `start + step`, ... before `stop` along `axis`. Bounds past either end are clamped.
  [[nodiscard]] Tensor slice(int64_t axis, int64_t start, int64_t stop = kEnd, int64_t step = 1) const;
  /// Takes the elements at `index` along `axis`, and drops that axis.
  [[nodiscard]] Tensor select(int64_t axis, int64_t index) const;
  [[nodiscard]] Tensor operator[](int64_t index) const { return select(0, index); }
  [[nodiscard]] Tensor expandDims(int64_t axis) const;
  /// Drops the given axes, which must have size 1, or all axes of size 1.
  [[nodiscard]] Tensor squeeze(Axes axes = {}) const;
  [[nodiscard]] Tensor broadcastTo(Shape shape) const;

  // These return copies.

  [[nodiscard]] Tensor dup(Order order = Order::C) const;
  /// Returns this tensor if it is already row-major without gaps, and otherwise a copy that is.
  [[nodiscard]] Tensor contiguous() const;
  /// Returns this tensor if it has `dtype`, and otherwise a converted copy. docs/tensors.md has the rounding rules.
  [[nodiscard]] Tensor castTo(DataType dtype) const;

  // These writes change every view of the same elements, and are right when the operands overlap.

  /// Copies `source` in, broadcasting it and converting its dtype.
  const Tensor& assign(const Operand& source) const;
  const Tensor& operator+=(const Operand& other) const;
  const Tensor& operator-=(const Operand& other) const;
  const Tensor& operator*=(const Operand& other) const;
  const Tensor& operator/=(const Operand& other) const;

  // These reach the elements.

  /// Computes the value of a symbolic tensor. An array returns itself.
  [[nodiscard]] Tensor eval() const;

  /// Points at the first element, from which `strides()` lead to the others. `T` must match the dtype.
  template <class T>
  T* data() const {
    return static_cast<T*>(checkedData(dataTypeOf<std::remove_const_t<T>>()));
  }
  void* rawData() const;
  /// Gives the elements in place. `T` must match the dtype, and they must be row-major without gaps.
  template <class T>
  std::span<T> span() const {
    if (!isContiguous()) throw InputError("span: the elements have gaps or another order. Call contiguous() first.");
    return {data<T>(), static_cast<size_t>(size())};
  }

  /// Returns the element at `index`, converted to `T`.
  template <class T = double>
  T at(const std::vector<int64_t>& index) const {
    T value{};
    read(index, dataTypeOf<T>(), &value);
    return value;
  }
  template <class T>
  void set(const std::vector<int64_t>& index, const T& value) const {
    write(index, dataTypeOf<T>(), &value);
  }

  /// Returns the only element, converted to `T`.
  template <class T = double>
  T item() const {
    T value{};
    readAll(dataTypeOf<T>(), &value, 1);
    return value;
  }

  /// Returns all elements in row-major order, converted to `T`.
  template <class T = double>
  std::vector<T> toVector() const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> values(size());
    readAll(dataTypeOf<T>(), values.data(), size());
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  /// Tells whether the shapes, dtypes and elements are the same. NaN equals NaN.
  bool equals(const Tensor& other) const;
  /// Tells whether the shapes are the same and no two elements differ by more than `eps`, whatever the dtypes.
  bool equalsWithEps(const Tensor& other, double eps = 1e-5) const;

  struct Impl;
  explicit Tensor(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  /// This is for the library's own use. Throws if the tensor is absent.
  const Impl& impl() const;

 private:
  void* checkedData(DataType expected) const;
  void read(const std::vector<int64_t>& index, DataType dtype, void* value) const;
  void write(const std::vector<int64_t>& index, DataType dtype, const void* value) const;
  void readAll(DataType dtype, void* values, int64_t count) const;

  std::shared_ptr<const Impl> impl_;
};

/// A symbolic tensor. The name only documents intent.
using Variable = Tensor;
using Tensors = std::vector<Tensor>;

/// A tensor or a plain number. A number takes the dtype of the tensor it meets, so `x * 0.5` keeps a half `x` half.
class Operand : public Tensor {
 public:
  Operand(Tensor tensor) : Tensor(std::move(tensor)) {}

  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : Tensor(literal(dataTypeOf<T>(), &number)) {}

 private:
  static Tensor literal(DataType dtype, const void* number);
};

/// Formats the elements as ND4J prints them. Large tensors are elided.
std::string toString(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

// These create tensors.

/// Makes a tensor whose elements are not yet set.
[[nodiscard]] Tensor empty(Shape shape, DataType dtype = defaultDataType(), Order order = Order::C);
[[nodiscard]] Tensor full(Shape shape, const Operand& value, DataType dtype = defaultDataType(),
                          Order order = Order::C);
[[nodiscard]] Tensor zeros(Shape shape, DataType dtype = defaultDataType(), Order order = Order::C);
[[nodiscard]] Tensor ones(Shape shape, DataType dtype = defaultDataType(), Order order = Order::C);
[[nodiscard]] Tensor scalar(const Operand& value, DataType dtype = defaultDataType());

[[nodiscard]] Tensor fullLike(const Tensor& like, const Operand& value);
[[nodiscard]] Tensor zerosLike(const Tensor& like);
[[nodiscard]] Tensor onesLike(const Tensor& like);

/// Returns `count` evenly spaced values, with both ends included.
[[nodiscard]] Tensor linspace(double first, double last, int64_t count, DataType dtype = defaultFloatingType());
/// Returns `start`, `start + step`, ... before `stop`.
[[nodiscard]] Tensor arange(double start, double stop, double step = 1, DataType dtype = defaultDataType());
[[nodiscard]] Tensor eye(int64_t size, DataType dtype = defaultDataType());
[[nodiscard]] Tensor eye(int64_t rows, int64_t columns, DataType dtype = defaultDataType());

/// Makes a vector that holds a copy of `values`, with the dtype of `T`.
template <class T>
[[nodiscard]] Tensor array(const std::vector<T>& values) {
  Tensor result = empty({static_cast<int64_t>(values.size())}, dataTypeOf<T>());
  T* next = result.data<T>();
  for (const auto& value : values) *next++ = value;
  return result;
}

template <class T>
[[nodiscard]] Tensor array(std::initializer_list<T> values) {
  return array(std::vector<T>(values));
}

/// Takes a `std::span`, a `std::array` or any other container of numbers.
template <class Values>
  requires std::is_arithmetic_v<typename Values::value_type>
[[nodiscard]] Tensor array(const Values& values) {
  return array<typename Values::value_type>(std::vector<typename Values::value_type>(values.begin(), values.end()));
}

/// Makes a matrix of rows that have one length.
template <class Row>
  requires std::is_arithmetic_v<typename Row::value_type> && (!std::is_same_v<Row, std::string>)
[[nodiscard]] Tensor array(const std::vector<Row>& rows) {
  using T = Row::value_type;
  std::vector<T> values;
  for (const Row& row : rows) {
    if (row.size() != rows[0].size()) throw InputError("array: the rows differ in length.");
    values.insert(values.end(), row.begin(), row.end());
  }
  return array(values).reshape({std::ssize(rows), rows.empty() ? 0 : std::ssize(rows[0])});
}

template <class T>
  requires std::is_arithmetic_v<T>
[[nodiscard]] Tensor array(std::initializer_list<std::initializer_list<T>> rows) {
  return array(std::vector<std::vector<T>>(rows.begin(), rows.end()));
}

/// These make a tensor of `shape` that holds a copy of `values` in row-major order.
template <class T>
[[nodiscard]] Tensor array(const std::vector<T>& values, Shape shape) {
  return array(values).reshape(std::move(shape));
}

template <class T>
[[nodiscard]] Tensor array(std::initializer_list<T> values, Shape shape) {
  return array(values).reshape(std::move(shape));
}

template <class Values>
  requires std::is_arithmetic_v<typename Values::value_type>
[[nodiscard]] Tensor array(const Values& values, Shape shape) {
  return array(values).reshape(std::move(shape));
}

}  // namespace dl4cpp::nd

namespace dl4cpp {
// A Shape is a vector of the standard library, so its operator is not found through its argument.
using nd::operator<<;  // NOLINT(misc-unused-using-decls)
}  // namespace dl4cpp
