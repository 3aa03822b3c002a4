#include "dl4cpp/nn/input_type.h"

#include <algorithm>

namespace dl4cpp::nn {

std::vector<std::string> enumNames(InputType::Kind /*kind*/) {
  return {"feed_forward", "recurrent", "convolutional", "convolutional3d"};
}

namespace {

using Kind = InputType::Kind;

/// An input type as a config spells it.
struct Spelling {
  using Size = std::optional<int64_t>;

  Kind kind = Kind::FeedForward;
  Size size;
  Size length;
  Size channels;
  Size depth;
  Size height;
  Size width;
  std::optional<bool> channelsLast;

  /// Gives the members that hold [size, extent...].
  std::vector<Size Spelling::*> axes() const {
    switch (kind) {
      case Kind::FeedForward:
        return {&Spelling::size};
      case Kind::Recurrent:
        return {&Spelling::size, &Spelling::length};
      case Kind::Convolutional:
        return {&Spelling::channels, &Spelling::height, &Spelling::width};
      default:
        return {&Spelling::channels, &Spelling::depth, &Spelling::height, &Spelling::width};
    }
  }

  void fields(Fields& f) {
    f("type", kind, "What kind of input it is.").required();
    f("size", size, "The features of a row, or of each step of a sequence.").atLeast(1);
    f("length", length, "The steps of a sequence, if that is fixed.").atLeast(1);
    f("channels", channels, "Of an image or a volume.").atLeast(1);
    f("depth", depth, "Of a volume, if that is fixed.").atLeast(1);
    f("height", height, "Of an image or a volume, if that is fixed.").atLeast(1);
    f("width", width, "Of an image or a volume, if that is fixed.").atLeast(1);
    f("channels_last", channelsLast, "Whether batches have the size or the channels as their last axis.");
  }

  void check() const {
    static const std::vector<std::string> kKeys{"size", "size and length", "channels, height and width",
                                                "channels, depth, height and width"};
    const auto members = axes();
    const auto given =
        std::ranges::count_if(std::array{size, length, channels, depth, height, width}, &Size::has_value);
    const auto fitting = std::ranges::count_if(members, [&](auto member) { return (this->*member).has_value(); });
    if (given != fitting) {
      throw InputError(
          str("a ", toNode(kind).asString(), " input is given by its ", kKeys[static_cast<size_t>(kind)], '.'));
    }
  }
};

Spelling spell(const InputType& type) {
  Spelling spelling{.kind = type.kind()};
  const nd::Shape shape = type.shape();
  const auto members = spelling.axes();
  if (shape.size() != members.size()) throw InputError(str("an input has at most 4 axes, but is ", type, '.'));
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] != kUnknown) spelling.*members[i] = shape[i];
  }
  if (type.channelsLast) spelling.channelsLast = true;
  return spelling;
}

}  // namespace

Kind InputType::kind() const { return static_cast<Kind>(std::min<size_t>(extent.size(), 3)); }

nd::Shape InputType::shape() const {
  nd::Shape result = extent;
  result.insert(result.begin(), size);
  return result;
}

int64_t InputType::elements() const {
  const nd::Shape sizes = shape();
  return std::ranges::count(sizes, kUnknown) > 0 ? kUnknown : nd::elementCount(sizes);
}

std::string toString(const InputType& type) {
  std::vector<std::string> sizes;
  for (const int64_t size : type.shape()) sizes.push_back(size == kUnknown ? "?" : str(size));
  return join(sizes, "x");
}

}  // namespace dl4cpp::nn

namespace dl4cpp {

void Codec<nn::InputType>::read(const Node& node, nn::InputType& type) {
  const auto spelling = fromNode<nn::Spelling>(node);
  nd::Shape shape;
  for (const auto member : spelling.axes()) shape.push_back((spelling.*member).value_or(nn::kUnknown));
  type = {shape[0], {shape.begin() + 1, shape.end()}, spelling.channelsLast.value_or(false)};
}

Node Codec<nn::InputType>::write(const nn::InputType& type) { return toNode(nn::spell(type)); }
void Codec<nn::InputType>::validate(const nn::InputType& type) { dl4cpp::validate(nn::spell(type)); }
Node Codec<nn::InputType>::schema() { return schemaOf<nn::Spelling>(); }

}  // namespace dl4cpp
