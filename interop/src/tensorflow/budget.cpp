#include "tensorflow/budget.h"

#include <algorithm>

#include "dl4cpp/core/internal/memory.h"
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

constexpr int64_t kMaxNodeBytes = int64_t{1} << 30;
constexpr int64_t kMaxConstantBytes = int64_t{1} << 32;

constexpr int64_t kBytesPerInput = 64;
constexpr int64_t kBytesPerOutput = 512;

int64_t outputCount(const NodeDef& node) {
  const Mapper* mapper = findMapper(node.op);
  if (mapper == nullptr || !mapper->outputs.starts_with('*')) return 1;
  // A count that is missing or of another kind gets its error when the node is added.
  for (const Attribute& attribute : node.attributes.items()) {
    const auto* count = std::get_if<int64_t>(&attribute.value);
    if (count != nullptr && attribute.name == mapper->outputs.substr(1)) {
      return std::clamp<int64_t>(*count, 1, kMaxNodeBytes);
    }
  }
  return 1;
}

std::string inBinaryUnits(int64_t bytes) {
  return bytes % (int64_t{1} << 30) == 0 ? str(bytes >> 30, " GiB") : str(bytes >> 20, " MiB");
}

}  // namespace

Cost costOf(const NodeDef& node) {
  int64_t bytes = outputCount(node) * (kBytesPerOutput + std::ssize(node.name));
  bytes += kBytesPerInput * std::ssize(node.inputs);
  for (const Attribute& attribute : node.attributes.items()) {
    bytes += sizeof(Attribute) + attribute.name.size();
    if (const auto* text = std::get_if<std::string>(&attribute.value)) bytes += text->size();
    if (const auto* integers = std::get_if<Shape>(&attribute.value)) bytes += sizeof(int64_t) * integers->size();
  }
  return {.nodes = 1, .nodeBytes = bytes, .constantBytes = node.constantBytes};
}

Budget::Budget()
    : most_{.nodes = kMaxNodes,
            .nodeBytes = std::min(kMaxNodeBytes, memoryLimit() / 4),
            .constantBytes = std::min(kMaxConstantBytes, memoryLimit() / 2)} {}

void Budget::spend(const Cost& cost) {
  require(cost.nodes <= most_.nodes - spent_.nodes, "the graph is past the limit of ", most_.nodes, " nodes");
  if (cost.nodeBytes > most_.nodeBytes - spent_.nodeBytes) {
    throw InputError(str("with every call and output written out, the nodes are past the limit of ",
                         inBinaryUnits(most_.nodeBytes), " of memory"));
  }
  if (cost.constantBytes > most_.constantBytes - spent_.constantBytes) {
    throw InputError("the constants are past the limit of " + inBinaryUnits(most_.constantBytes));
  }
  spent_.nodes += cost.nodes;
  spent_.nodeBytes += cost.nodeBytes;
  spent_.constantBytes += cost.constantBytes;
}

}  // namespace dl4cpp::interop::tensorflow
