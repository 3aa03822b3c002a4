// DL4J turns a sequence into one row or image for each step. Here it stays a sequence: dense layers map it step by
// step, and the layers on its images are time-distributed.

#include "dl4j/layers/mappers.h"

namespace dl4cpp::interop::dl4j {
namespace {

using Preprocessor = MappedLayers (*)(const Object& preprocessor, const Form& from, const std::string& source);

/// Returns [channels, depth?, height, width].
nd::Shape imageShape(const Object& preprocessor) {
  nd::Shape shape{preprocessor["numChannels"].asInt()};
  if (preprocessor.find("inputDepth")) shape.push_back(preprocessor["inputDepth"].asInt());
  for (const char* key : {"inputHeight", "inputWidth"}) shape.push_back(preprocessor[key].asInt());
  return shape;
}

bool isChannelsLast(const Object& preprocessor) {
  return preprocessor.text("format") == "NHWC" || !preprocessor.get("ncdhw", true);
}

MappedLayers rowsToImages(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  nd::Shape shape = imageShape(preprocessor);
  const bool channelsLast = isChannelsLast(preprocessor);
  if (from.axes != 0 && !from.size) {
    // An input that is declared as an image takes rows too.
    MappedLayer declaration = assumeShape(shape, channelsLast);
    declaration.layer = {};
    return {declaration};
  }
  if (channelsLast) std::ranges::rotate(shape, shape.begin() + 1);
  return {reshapeTo(shape)};
}

MappedLayers flatten(const Object& preprocessor, const Form& from) {
  const nd::Shape shape = imageShape(preprocessor);
  MappedLayer declaration{.in = assumeShape(shape, isChannelsLast(preprocessor)).in};
  // The layer before knows best: M2.1 writes the wrong layout for volumes.
  if (from.channelsLast) declaration.in.channelsLast.reset();
  return {declaration, reshapeTo({nd::elementCount(shape)})};
}

/// Rows that are no sequence's steps become sequences of one step. Without a layout, DL4J keeps them as rows.
MappedLayer toSequence(const Form& from, std::optional<bool> channelsLast) {
  MappedLayer mapped = !from.foldedFrom.empty() ? maskOf(from.foldedFrom)
                       : from.axes == 0         ? reshapeTo({-1, 1})
                                                : MappedLayer();
  mapped.in = {.axes = 1};
  mapped.out = {.axes = 1, .channelsLast = channelsLast, .stepsAreRows = !channelsLast.has_value()};
  mapped.keeps = Keeps::Size;
  return mapped;
}

MappedLayers imagesToRows(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  MappedLayers chain = flatten(preprocessor, from);
  if (!from.foldedFrom.empty()) chain.push_back(toSequence(from, std::nullopt));
  return chain;
}

MappedLayers imagesToSequences(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  MappedLayers chain = flatten(preprocessor, from);
  chain.push_back(toSequence({.axes = 0, .foldedFrom = from.foldedFrom}, layoutOf(preprocessor, 1).channelsLast));
  return chain;
}

MappedLayers rowsToSequences(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  return {toSequence(from, layoutOf(preprocessor, 1).channelsLast)};
}

MappedLayers sequencesToRows(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  const Form layout = layoutOf(preprocessor, 1);
  if (from.axes == 0) return {MappedLayer()};
  return {{.in = layout, .out = {.axes = 1, .stepsAreRows = true}, .keeps = Keeps::Size}};
}

MappedLayers sequencesToImages(const Object& preprocessor, const Form& /*from*/, const std::string& source) {
  const nd::Shape shape = imageShape(preprocessor);
  MappedLayer mapped = reshapeTo(shape);
  mapped.in = layoutOf(preprocessor, 1);
  mapped.in.size = nd::elementCount(shape);
  mapped.out.foldedFrom = source;
  mapped.out.stepsAreRows = false;
  return {mapped};
}

MappedLayers composed(const Object& preprocessor, const Form& from, const std::string& source) {
  MappedLayers all{MappedLayer{.out = from}};
  for (const Object& part : preprocessor.children("inputPreProcessors", "PreProcessor")) {
    const MappedLayers chain = mapPreprocessor(part, all.back().out, source);
    all.insert(all.end(), chain.begin(), chain.end());
  }
  return all;
}

}  // namespace

MappedLayers mapPreprocessor(const Object& preprocessor, const Form& from, const std::string& source) {
  static const Table<Preprocessor> kMappers{
      {"FeedForwardToCnn", rowsToImages},    {"FeedForwardToCnn3D", rowsToImages},
      {"CnnToFeedForward", imagesToRows},    {"Cnn3DToFeedForward", imagesToRows},
      {"FeedForwardToRnn", rowsToSequences}, {"RnnToFeedForward", sequencesToRows},
      {"RnnToCnn", sequencesToImages},       {"CnnToRnn", imagesToSequences},
      {"ComposableInput", composed},
  };
  return preprocessor.in(kMappers)(preprocessor, from, source);
}

}  // namespace dl4cpp::interop::dl4j
