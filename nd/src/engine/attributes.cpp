#include "dl4cpp/nd/attributes.h"

#include <algorithm>

#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd {
namespace {

bool isSame(const Attribute& a, const Attribute& b) {
  const auto sameValue = [&b]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      const auto& other = std::get<T>(b.value);
      return value.defined() && other.defined() && &value.impl() == &other.impl();
    } else {
      return value == std::get<T>(b.value);
    }
  };
  return a.name == b.name && a.value.index() == b.value.index() && std::visit(sameValue, a.value);
}

template <class T>
std::string describe(const T& value) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return value.defined() ? str(specOf(value)) : "absent";
  } else if constexpr (requires { value.get(); }) {
    return "{...}";
  } else {
    return str(value);
  }
}

}  // namespace

Attributes::Attributes() = default;
Attributes::Attributes(std::initializer_list<Attribute> items) : items_(items) {}
Attributes::Attributes(const Attributes&) = default;
Attributes::Attributes(Attributes&&) noexcept = default;
Attributes& Attributes::operator=(const Attributes&) = default;
Attributes& Attributes::operator=(Attributes&&) noexcept = default;
Attributes::~Attributes() = default;

template <class T>
const T& Attributes::get(std::string_view name) const {
  const auto item = std::ranges::find(items_, name, &Attribute::name);
  require(item != items_.end(), "attribute \"", name, "\" is missing");
  require(std::holds_alternative<T>(item->value), "attribute \"", name, "\" is of the wrong kind");
  return std::get<T>(item->value);
}

bool Attributes::has(std::string_view name) const { return std::ranges::count(items_, name, &Attribute::name) > 0; }
int64_t Attributes::integer(std::string_view name) const { return get<int64_t>(name); }
double Attributes::real(std::string_view name) const { return get<double>(name); }
const std::string& Attributes::text(std::string_view name) const { return get<std::string>(name); }
const Shape& Attributes::integers(std::string_view name) const { return get<Shape>(name); }
DataType Attributes::dtype(std::string_view name) const { return get<DataType>(name); }
const Tensor& Attributes::tensor(std::string_view name) const { return get<Tensor>(name); }
const Subgraph& Attributes::subgraph(std::string_view name) const {
  return *get<std::shared_ptr<const Subgraph>>(name);
}
const ScanBody& Attributes::scanBody(std::string_view name) const {
  return *get<std::shared_ptr<const ScanBody>>(name);
}

Attributes& Attributes::set(Attribute item) {
  const auto existing = std::ranges::find(items_, item.name, &Attribute::name);
  if (existing == items_.end()) {
    items_.push_back(std::move(item));
  } else {
    *existing = std::move(item);
  }
  return *this;
}

Attributes Attributes::with(Attribute item) const { return Attributes(*this).set(std::move(item)); }

bool Attributes::operator==(const Attributes& other) const { return std::ranges::equal(items_, other.items_, isSame); }

std::string toString(const Attributes& attributes) {
  std::vector<std::string> parts;
  for (const Attribute& item : attributes.items()) {
    parts.push_back(item.name + '=' + std::visit([](const auto& value) { return describe(value); }, item.value));
  }
  return join(parts, " ");
}

}  // namespace dl4cpp::nd
