#pragma once

#include <concepts>
#include <memory>

#include "dl4cpp/core/registry.h"

namespace dl4cpp::nn {

/// Holds any member of a registered family, such as an updater, as an immutable value.
template <class Base>
class Handle {
 public:
  using Family = Base;

  template <std::derived_from<Base> Member>
  Handle(Member member) : member_(std::make_shared<const Member>(std::move(member))) {}
  Handle(std::shared_ptr<const Base> member = nullptr) : member_(std::move(member)) {}

  explicit operator bool() const { return member_ != nullptr; }
  const Base& operator*() const { return *member_; }
  const Base* operator->() const { return member_.get(); }
  const std::shared_ptr<const Base>& pointer() const { return member_; }

  /// Gives the name under which its class is registered.
  std::string name() const { return Base::registry().nameOf(*member_); }

 private:
  std::shared_ptr<const Base> member_;
};

}  // namespace dl4cpp::nn

namespace dl4cpp {

template <class T>
  requires std::derived_from<T, nn::Handle<typename T::Family>>
struct Codec<T> {
  using Pointer = std::shared_ptr<const typename T::Family>;

  static void read(const Node& node, T& handle) { handle = T(fromNode<Pointer>(node)); }
  static Node write(const T& handle) { return toNode(handle.pointer()); }
  static void validate(const T& handle) { dl4cpp::validate(handle.pointer()); }
  static Node schema() { return schemaOf<Pointer>(); }
};

}  // namespace dl4cpp
