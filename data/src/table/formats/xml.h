#pragma once

#include <functional>
#include <string_view>

#include "dl4cpp/core/error.h"

namespace dl4cpp::data {

/// The start or the end of an element. Names are given without their namespaces.
struct XmlTag {
  /// Returns an attribute of a start tag, which is empty if it is absent.
  std::string_view operator[](std::string_view attribute) const;
  bool starts(std::string_view element) const { return attributes != nullptr && name == element; }
  bool ends(std::string_view element) const { return attributes == nullptr && name == element; }

  std::string_view name;
  const char** attributes = nullptr;
  std::string_view text;  ///< This came since the tag before.
};

/// Calls `visit` for each tag in turn. Throws an InputError at `place` unless the XML is well formed.
void readXml(std::string_view xml, const Place& place, const std::function<void(const XmlTag&)>& visit);

}  // namespace dl4cpp::data
