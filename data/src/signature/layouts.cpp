#include "signature/layouts.h"

#include <algorithm>

namespace dl4cpp::data {
namespace {

template <class Hint>
Hint findHint(const std::vector<Hint>& hints, size_t index, const std::string& name) {
  if (const auto named = std::ranges::find(hints, name, &Hint::name); !name.empty() && named != hints.end()) {
    return *named;
  }
  return index < hints.size() ? hints[index] : Hint{};
}

nd::Shape withoutOnes(nd::Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

ModelHints::Input ModelHints::input(size_t index, const std::string& name) const {
  return findHint(inputs, index, name);
}

ModelHints::Output ModelHints::output(size_t index, const std::string& name) const {
  return findHint(outputs, index, name);
}

bool trainedChannelsFirst(const Signature& signature) {
  if (!signature.training) return false;
  const TrainingData& training = *signature.training;
  return signature.sequence || signature.window || training.channelsLast || training.format == "images" ||
         training.format == "text";
}

nd::Shape toChannelsFirst(nd::Shape shape, std::optional<Layout> layout) {
  if (layout == Layout::ChannelsLast && shape.size() > 1) std::ranges::rotate(shape, shape.end() - 1);
  return shape;
}

nd::Shape fromChannelsFirst(nd::Shape shape, std::optional<Layout> layout) {
  if (layout == Layout::ChannelsLast && shape.size() > 1) std::ranges::rotate(shape, shape.begin() + 1);
  return shape;
}

nd::Shape adaptShape(const nd::Shape& actual, const nd::Shape& wanted) {
  const auto isKnown = [](const nd::Shape& shape) { return std::ranges::count(shape, -1) == 0; };
  if (wanted.empty() || !isKnown(actual)) return actual;
  if (!isKnown(wanted)) {
    // A flat row is a sequence of single values, such as token numbers.
    return actual.size() == 1 && wanted == nd::Shape{1, -1} ? nd::Shape{1, actual[0]} : actual;
  }
  if (nd::elementCount(actual) != nd::elementCount(wanted)) return actual;
  return actual.size() == 1 || wanted.size() == 1 || withoutOnes(actual) == withoutOnes(wanted) ? wanted : actual;
}

bool ModelHints::holdsIndices(size_t index, const std::string& name) const {
  const std::string known = inputs.empty() ? name : input(index, name).name;
  return std::ranges::any_of(indexInputs, [&](const std::string& each) { return each.empty() || each == known; });
}

}  // namespace dl4cpp::data
