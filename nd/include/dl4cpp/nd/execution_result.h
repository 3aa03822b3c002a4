#pragma once

#include <concepts>
#include <map>
#include <variant>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// Tensors by name, as for the placeholders of a run.
using NamedTensors = std::map<std::string, Tensor>;

/// What a run of a `Graph` gives: named outputs in order, each a tensor, a list of tensors, or absent. Asking for the
/// wrong kind, or for an output that is not there, throws.
class ExecutionResult {
 public:
  using Value = std::variant<std::monostate, Tensor, Tensors>;

  /// An output's name or position.
  struct Key {
    Key(std::string name) : value(std::move(name)) {}
    Key(const char* name) : value(std::string(name)) {}
    template <std::integral T>
    Key(T index) : value(static_cast<int64_t>(index)) {}

    std::variant<std::string, int64_t> value;
  };

  ExecutionResult() = default;
  explicit ExecutionResult(std::vector<std::pair<std::string, Value>> outputs);

  /// The outputs come in the order of their names. An absent tensor becomes an absent output.
  [[nodiscard]] static ExecutionResult fromMap(const NamedTensors& tensors);
  [[nodiscard]] static ExecutionResult fromListMap(const std::map<std::string, Tensors>& lists);

  int64_t size() const { return static_cast<int64_t>(names_.size()); }
  const std::vector<std::string>& names() const { return names_; }
  bool contains(const std::string& name) const;

  const Value& value(const Key& key) const { return values_[indexOf(key)]; }
  bool isAbsent(const Key& key) const { return std::holds_alternative<std::monostate>(value(key)); }
  bool isList(const Key& key) const { return std::holds_alternative<Tensors>(value(key)); }

  [[nodiscard]] Tensor operator[](const Key& key) const;
  [[nodiscard]] Tensor at(const Key& key) const { return (*this)[key]; }
  [[nodiscard]] Tensors list(const Key& key) const;

  /// An absent output becomes an absent tensor. Throws if one is a list.
  [[nodiscard]] NamedTensors toMap() const;
  /// A tensor becomes a list of one, and an absent output an empty list.
  [[nodiscard]] std::map<std::string, Tensors> toListMap() const;

 private:
  size_t indexOf(const Key& key) const;
  template <class T>
  const T& as(const Key& key) const;

  std::vector<std::string> names_;
  std::vector<Value> values_;
};

}  // namespace dl4cpp::nd
