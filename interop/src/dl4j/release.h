#pragma once

#include <chrono>
#include <functional>
#include <string_view>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop::dl4j {

enum class Release : uint8_t { Alpha, Beta, Beta2, Beta3, Beta4, Beta5, Beta6, Beta7, M1, M1Point1, M2, M2Point1 };

/// Returns a name such as `1.0.0-beta7`.
std::string toString(Release release);

/// These are the releases of DL4J that may have written a file. No file names its own, but a few layers changed their
/// meaning from one to the next.
class Releases {
 public:
  /// Works out what the configuration tells and, if a layer depends on it, the rank of the array of parameters.
  Releases(const Node& configuration, const std::function<int64_t()>& parameterRank);

  /// Takes a name such as `beta7` or `1.0.0-M2.1`. Throws if the content rules it out.
  void state(std::string_view name);
  /// Rules out the releases that did not exist yet.
  void writtenOn(std::chrono::year_month_day date);

  /// Throws an UnknownDl4jRelease, which says that `layer` depends on the answer, if there is none.
  bool isSince(Release release, std::string_view layer) const;

 private:
  void inspect(const Node& node);
  /// Notes that the file is from `release` on, or else from before it. What contradicts earlier findings is ignored.
  void narrow(Release release, bool isSince);

  Release earliest_ = Release::Alpha;
  Release latest_ = Release::M2Point1;
  bool dependsOnM1_ = false;
};

/// Rereads the weights of these 1D convolutions, and their updater state, in column-major order, as M1 stores them.
void reorderConv1dWeights(nn::ComputationGraph& net, const std::vector<std::string>& layers);

}  // namespace dl4cpp::interop::dl4j
