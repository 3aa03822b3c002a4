#pragma once

#include "console.h"
#include "dl4cpp/run/hub.h"

namespace dl4cpp::cli {

/// Makes one request, and returns its HTTP status. The plug-in that links libcurl exports this as `dl4cppPlugin`.
using MakeRequest = int(const run::HttpRequest& request, Console& console);

}  // namespace dl4cpp::cli
