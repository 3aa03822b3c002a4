#include "dl4cpp/nd/execution_result.h"

#include <algorithm>
#include <array>

#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd {

ExecutionResult::ExecutionResult(std::vector<std::pair<std::string, Value>> outputs) {
  for (auto& [name, value] : outputs) {
    const auto* tensor = std::get_if<Tensor>(&value);
    names_.push_back(std::move(name));
    values_.push_back(tensor != nullptr && !tensor->defined() ? Value() : std::move(value));
  }
}

ExecutionResult ExecutionResult::fromMap(const NamedTensors& tensors) {
  return ExecutionResult({tensors.begin(), tensors.end()});
}

ExecutionResult ExecutionResult::fromListMap(const std::map<std::string, Tensors>& lists) {
  return ExecutionResult({lists.begin(), lists.end()});
}

bool ExecutionResult::contains(const std::string& name) const { return std::ranges::count(names_, name) > 0; }

size_t ExecutionResult::indexOf(const Key& key) const {
  if (const auto* index = std::get_if<int64_t>(&key.value)) {
    require(*index >= -size() && *index < size(), "there is no output ", *index, " among the ", size(), " of ", names_);
    return *index < 0 ? *index + size() : *index;
  }
  const auto& name = std::get<std::string>(key.value);
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) throw InputError(unknownName("output", name, names_));
  return found - names_.begin();
}

template <class T>
const T& ExecutionResult::as(const Key& key) const {
  static constexpr std::array kKinds{"absent", "a tensor", "a list"};
  const size_t index = indexOf(key);
  require(std::holds_alternative<T>(values_[index]), "output ", quote(names_[index]), " is ",
          kKinds[values_[index].index()], ", not ", kKinds[Value(T()).index()]);
  return std::get<T>(values_[index]);
}

Tensor ExecutionResult::operator[](const Key& key) const { return as<Tensor>(key); }
Tensors ExecutionResult::list(const Key& key) const { return as<Tensors>(key); }

NamedTensors ExecutionResult::toMap() const {
  NamedTensors tensors;
  for (int64_t i = 0; i < size(); ++i) tensors[names_[i]] = isAbsent(i) ? Tensor() : as<Tensor>(i);
  return tensors;
}

std::map<std::string, Tensors> ExecutionResult::toListMap() const {
  std::map<std::string, Tensors> lists;
  for (int64_t i = 0; i < size(); ++i) {
    lists[names_[i]] = isAbsent(i) ? Tensors() : isList(i) ? list(i) : Tensors{as<Tensor>(i)};
  }
  return lists;
}

}  // namespace dl4cpp::nd
