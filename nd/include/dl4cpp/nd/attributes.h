#pragma once

#include <initializer_list>
#include <variant>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// A body of ops that a control-flow op runs.
struct Subgraph;

/// The ops of one step of a `scan`.
struct ScanBody;

/// One named setting of an op. Flags and enums are stored as integers.
struct Attribute {
  using Value = std::variant<int64_t, double, std::string, Shape, DataType, Tensor, std::shared_ptr<const Subgraph>,
                             std::shared_ptr<const ScanBody>>;

  template <class T>
  Attribute(std::string_view name, T setting) : name(name) {
    if constexpr (std::is_integral_v<T> || (std::is_enum_v<T> && !std::is_same_v<T, DataType>)) {
      value = static_cast<int64_t>(setting);
    } else {
      value = std::move(setting);
    }
  }

  std::string name;
  Value value;
};

/// The settings of one application of an op. They are plain data, so graphs are listed, compared and saved without
/// any help from the op. A getter throws if the attribute is missing or of another kind.
class Attributes {
 public:
  Attributes();
  Attributes(std::initializer_list<Attribute> items);
  Attributes(const Attributes&);
  Attributes(Attributes&&) noexcept;
  Attributes& operator=(const Attributes&);
  Attributes& operator=(Attributes&&) noexcept;
  ~Attributes();

  bool has(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  bool flag(std::string_view name) const { return integer(name) != 0; }
  double real(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const Shape& integers(std::string_view name) const;
  DataType dtype(std::string_view name) const;
  const Tensor& tensor(std::string_view name) const;
  const Subgraph& subgraph(std::string_view name) const;
  const ScanBody& scanBody(std::string_view name) const;

  template <class Enum>
  Enum choice(std::string_view name) const {
    return static_cast<Enum>(integer(name));
  }

  /// Adds `item`, or replaces the one of that name.
  Attributes& set(Attribute item);
  Attributes with(Attribute item) const;

  const std::vector<Attribute>& items() const { return items_; }

  /// Tensors and bodies are compared by identity.
  bool operator==(const Attributes& other) const;

 private:
  template <class T>
  const T& get(std::string_view name) const;

  std::vector<Attribute> items_;
};

/// `axes=[0, 1] keep_dims=1`
std::string toString(const Attributes& attributes);

}  // namespace dl4cpp::nd
