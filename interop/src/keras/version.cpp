#include "keras/version.h"

#include <sstream>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::interop::keras {

Version::Version(const std::string& text) : inTensorFlow_(text.ends_with("-tf")) {
  char dot = 0;
  std::istringstream(text) >> numbers_.first >> dot >> numbers_.second;
  if (!atLeast(2, 0)) throw UnsupportedError(str("Keras ", text, " wrote it, and only files of Keras 2 and 3 open."));
}

}  // namespace dl4cpp::interop::keras
