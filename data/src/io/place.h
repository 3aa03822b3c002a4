#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::data {

/// A place in the user's data, with the word for what its `name` names.
struct DataPlace {
  /// Returns what goes between the place and a message, such as `column "mass": `.
  std::string subject() const {
    return str(place.name.empty() ? "" : str(noun, ' ', quote(place.name), ": "),
               example ? str("example ", *example, ": ") : "");
  }

  template <class Kind = InputError, class... Parts>
  Kind error(const Parts&... parts) const {
    return Kind(place, str(subject(), parts...));
  }

  template <class... Parts>
  std::string warning(const Parts&... parts) const {
    return str(place, ": ", subject(), parts...);
  }

  Place place;
  std::string_view noun = "column";
  std::optional<int64_t> example;  ///< An array has no lines, so this is an index along its axis 0.
};

}  // namespace dl4cpp::data
