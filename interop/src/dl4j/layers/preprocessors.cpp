// DL4J turns a sequence into one row or image for each step. Here it stays a sequence: dense layers map it step by
// step, and the layers on its images are time-distributed.

#include "dl4j/layers/mappers.h"

namespace dl4cpp::interop::dl4j {
namespace {

using Preprocessor = Steps (*)(const Object& preprocessor, const Form& from, const std::string& source);

/// [channels, depth?, height, width]
nd::Shape imageShape(const Object& preprocessor) {
  nd::Shape shape{preprocessor["numChannels"].asInt()};
  if (preprocessor.find("inputDepth")) shape.push_back(preprocessor["inputDepth"].asInt());
  for (const char* key : {"inputHeight", "inputWidth"}) shape.push_back(preprocessor[key].asInt());
  return shape;
}

bool isChannelsLast(const Object& preprocessor) {
  return preprocessor.text("format") == "NHWC" || !preprocessor.get("ncdhw", true);
}

Steps rowsToImages(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  nd::Shape shape = imageShape(preprocessor);
  const bool channelsLast = isChannelsLast(preprocessor);
  if (from.axes != 0 && !from.size) {
    // An input that is declared as an image takes rows too.
    Step declaration = assumeShape(shape, channelsLast);
    declaration.layer = {};
    return {declaration};
  }
  if (channelsLast) std::ranges::rotate(shape, shape.begin() + 1);
  return {reshapeTo(shape)};
}

Steps flatten(const Object& preprocessor, const Form& from) {
  const nd::Shape shape = imageShape(preprocessor);
  Step declaration{.in = assumeShape(shape, isChannelsLast(preprocessor)).in};
  // The layer before knows best: M2.1 writes the wrong layout for volumes.
  if (from.channelsLast) declaration.in.channelsLast.reset();
  return {declaration, reshapeTo({nd::elementCount(shape)})};
}

/// Rows that are no sequence's steps become sequences of one step.
Step toSequence(const Form& from, std::optional<bool> channelsLast) {
  Step step = !from.foldedFrom.empty() ? maskOf(from.foldedFrom) : from.axes == 0 ? reshapeTo({-1, 1}) : Step();
  step.in = {.axes = 1};
  step.out = {.axes = 1, .channelsLast = channelsLast};
  step.keeps = Keeps::Size;
  return step;
}

Steps imagesToRows(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  Steps steps = flatten(preprocessor, from);
  if (!from.foldedFrom.empty()) steps.push_back(toSequence(from, std::nullopt));
  return steps;
}

Steps imagesToSequences(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  Steps steps = flatten(preprocessor, from);
  steps.push_back(toSequence({.axes = 0, .foldedFrom = from.foldedFrom}, layoutOf(preprocessor, 1).channelsLast));
  return steps;
}

Steps rowsToSequences(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  return {toSequence(from, layoutOf(preprocessor, 1).channelsLast)};
}

Steps sequencesToRows(const Object& preprocessor, const Form& from, const std::string& /*source*/) {
  if (from.axes == 0) return {Step()};
  return {{.in = layoutOf(preprocessor, 1), .out = {.axes = 1}, .keeps = Keeps::Size}};
}

Steps sequencesToImages(const Object& preprocessor, const Form& /*from*/, const std::string& source) {
  const nd::Shape shape = imageShape(preprocessor);
  Step step = reshapeTo(shape);
  step.in = layoutOf(preprocessor, 1);
  step.in.size = nd::elementCount(shape);
  step.out.foldedFrom = source;
  return {step};
}

Steps composed(const Object& preprocessor, const Form& from, const std::string& source) {
  Steps all{Step{.out = from}};
  for (const Node& part : preprocessor["inputPreProcessors"].items()) {
    const Steps steps = preprocessorSteps({part, "PreProcessor"}, all.back().out, source);
    all.insert(all.end(), steps.begin(), steps.end());
  }
  return all;
}

}  // namespace

Steps preprocessorSteps(const Object& preprocessor, const Form& from, const std::string& source) {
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
