#include "dl4j/release.h"

#include "dl4cpp/interop/dl4j.h"
#include "dl4j/object.h"

namespace dl4cpp::interop::dl4j {
namespace {

constexpr std::string_view kVersion = "1.0.0-";
const std::vector<std::string> kNames{"alpha", "beta",  "beta2", "beta3", "beta4", "beta5",
                                      "beta6", "beta7", "M1",    "M1.1",  "M2",    "M2.1"};

nd::Tensor fromColumnMajor(const nd::Tensor& w) {
  return w.reshape({w.dim(2), w.dim(1), w.dim(0)}).permute({2, 1, 0}).dup();
}

}  // namespace

std::string toString(Release release) { return str(kVersion, kNames[static_cast<size_t>(release)]); }

Releases::Releases(const Node& configuration, const std::function<int64_t()>& parameterRank) {
  narrow(Release::Beta4, configuration.find("dataType") != nullptr);
  inspect(configuration);
  if (dependsOnM1_ && parameterRank() == 1) narrow(Release::M2Point1, true);
}

void Releases::inspect(const Node& node) {
  if (!node.isList() && !node.isMap()) return;
  for (const Node& part : node.isList() ? node.items() : node.entries()) inspect(part);
  const Node* name = node.find("@class");
  if (name == nullptr || !name->asString().starts_with("org.deeplearning4j.")) return;
  const auto is = [&](std::string_view kind) { return name->asString().ends_with(str('.', kind)); };
  dependsOnM1_ |= is("Convolution1DLayer") || is("LocallyConnected2D");
  if (is("MergeVertex")) narrow(Release::M1, node.find("mergeAxis") != nullptr);
  if (is("Convolution1DLayer")) narrow(Release::Beta7, node.find("rnnDataFormat") != nullptr);
  if (is("LocallyConnected2D")) {
    narrow(Release::Beta7, node.find("format") != nullptr);
    // Earlier releases fail on an oblong output of several rows.
    const auto sides = fromNode<nd::Shape>(node.at("outputSize"));
    if (sides.size() == 2 && sides[0] > 1 && sides[0] != sides[1]) narrow(Release::M1, true);
  }
}

void Releases::narrow(Release release, bool isSince) {
  if (release <= earliest_ || release > latest_) return;
  if (isSince) {
    earliest_ = release;
  } else {
    latest_ = static_cast<Release>(static_cast<int>(release) - 1);
  }
}

void Releases::state(std::string_view name) {
  if (name.starts_with(kVersion)) name.remove_prefix(kVersion.size());
  const auto found = std::ranges::find_if(kNames, [&](const std::string& known) { return alike(known, name); });
  if (found == kNames.end()) throw InputError(unknownName("DL4J release", name, kNames));
  const auto stated = static_cast<Release>(found - kNames.begin());
  if (stated < earliest_ || stated > latest_) {
    throw InputError(str("DL4J ", stated, " cannot have written this file. Its content is that of ", earliest_,
                         earliest_ == latest_ ? "" : str(" to ", latest_), '.'));
  }
  earliest_ = latest_ = stated;
}

void Releases::writtenOn(std::chrono::year_month_day date) {
  // Only files like beta7's are in doubt. A date from before its year is a tool's constant, such as 1980.
  if (date >= std::chrono::January / 1 / 2020 && date < std::chrono::May / 1 / 2021) narrow(Release::M1, false);
}

bool Releases::isSince(Release release, std::string_view layer) const {
  if (release <= earliest_ || release > latest_) return release <= earliest_;
  throw UnknownDl4jRelease(str("DL4J ", release, " changed what ", layer,
                               " computes, and this file may be of any release from ", earliest_, " to ", latest_,
                               ". State the release that wrote it."));
}

void reorderConv1dWeights(nn::ComputationGraph& net, const std::vector<std::string>& layers) {
  if (layers.empty()) return;
  nn::NamedTensors state = net.updaterStateTable();
  for (const std::string& layer : layers) {
    const std::string name = layer + "_W";
    net.setParam(name, fromColumnMajor(net.getParam(name)));
    for (auto& [key, values] : state) {
      if (key.substr(0, key.rfind('_')) == name) values = fromColumnMajor(values);
    }
  }
  net.setUpdaterStateTable(state);
}

}  // namespace dl4cpp::interop::dl4j
