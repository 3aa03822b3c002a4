#include "nd/ops/op_cases.h"

#include <gtest/gtest.h>

#include <sstream>

#include "dl4cpp/nd/random.h"

namespace dl4cpp::nd::test {
namespace {

OpCases& table() {
  static OpCases cases;
  return cases;
}

}  // namespace

Tensors OpCase::operator()(const Tensors& tensors) const {
  Arguments arguments;
  std::ranges::copy(tensors, arguments.begin());
  return function(arguments);
}

Tensors OpCase::drawInputs() const {
  Random random(1);
  Tensors tensors;
  for (const auto& [shape, low, high, dtype] : inputs) {
    const Tensor drawn =
        isFloating(dtype) ? random.uniform(shape, low, high, DataType::Float32) : random.integers(shape, low, high);
    // Flags are never all alike.
    if (dtype == DataType::Bool && drawn.size() > 1) drawn.reshape({-1}).slice(0, 0, 2).assign(arange(0, 2));
    tensors.push_back(drawn.castTo(dtype));
  }
  return tensors;
}

std::string OpCase::description() const {
  std::string text = numpy + " on";
  for (const auto& [shape, low, high, dtype] : inputs) text += str(' ', dtype, shape, " in ", low, "..", high);
  return text;
}

std::string OpCase::key() const {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : description()) hash = (hash ^ letter) * 0x100000001b3;
  return (std::ostringstream() << std::hex << (hash >> 24)).str();
}

AddCases::AddCases(void (*add)(OpCases&)) { add(table()); }

const OpCases& opCases() { return table(); }

void forEachCase(const std::function<void(const OpCase&)>& check) {
  for (const OpCase& opCase : opCases()) {
    SCOPED_TRACE(opCase.description());
    EXPECT_NO_THROW(check(opCase));
  }
}

std::vector<Axes> axisSets() { return {{}, {0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}}; }

}  // namespace dl4cpp::nd::test
