#include "dl4cpp/core/error.h"

#include "dl4cpp/core/text.h"

namespace dl4cpp {

std::string toString(const Place& place) {
  std::string text = place.file.string();
  if (place.line > 0) text += str(':', place.line);
  if (place.line > 0 && place.column > 0) text += str(':', place.column);
  return text;
}

Error::Error(Place place, const std::string& message)
    : std::runtime_error(place.file.empty() ? message : str(place, ": ", message)),
      details_(std::make_shared<const Details>(Details{std::move(place), message})) {}

void Error::locate(const Place& outer) {
  const Place& own = place();
  if (!own.file.empty() && (outer.file.empty() || outer.file == own.file)) return;
  const std::string& name = own.name.empty() ? outer.name : own.name;
  *this = Error({outer.file, outer.line, outer.column, name}, what());
}

void Error::addContext(const std::string& context) { *this = Error(place(), str(context, ": ", message())); }

}  // namespace dl4cpp
