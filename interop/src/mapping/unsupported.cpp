#include "mapping/unsupported.h"

#include <algorithm>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::interop::mapping {

void Unsupported::throwIfAny(std::string_view advice) const {
  constexpr ptrdiff_t kMaxNamesShown = 3;
  if (nodes_.empty()) return;
  std::string message = "this graph needs what dl4cpp does not support:";
  for (const auto& [thing, nodes] : nodes_) {
    const ptrdiff_t shown = std::min(std::ssize(nodes), kMaxNamesShown);
    message += str("\n  ", thing, ", in ", join({nodes.begin(), nodes.begin() + shown}));
    if (shown < std::ssize(nodes)) message += str(" and ", std::ssize(nodes) - shown, " more");
  }
  throw UnsupportedError(advice.empty() ? message : str(message, '\n', advice));
}

}  // namespace dl4cpp::interop::mapping
