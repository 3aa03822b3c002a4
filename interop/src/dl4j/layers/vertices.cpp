#include "dl4cpp/nn/layers/vertices.h"

#include <numeric>

#include "dl4j/layers/mappers.h"

namespace dl4cpp::interop::dl4j {
namespace {

const Form kChannelsFirst{.channelsLast = false};
const Form kSequence{.axes = 1, .channelsLast = false};

MappedLayers merge(const Object& vertex, const Form& from) {
  MappedLayer mapped{makeLayer("merge"), {}, {}, Keeps::SumOfSizes};
  vertex.ignore("modified");  // It tells DL4J's builder that the user chose the axis.
  // Releases without the field merge the channels, wherever they are.
  if (vertex.find("mergeAxis")) {
    const int64_t axis = vertex["mergeAxis"].asInt();
    if (axis != 1 && axis != -1 && from.axes && axis != *from.axes + 1) vertex.refuse(str("axis ", axis));
    mapped.in.channelsLast = mapped.out.channelsLast = axis != 1;
  }
  return {mapped};
}

MappedLayers elementWise(const Object& vertex, const Form& /*from*/) {
  return {{makeLayer("element_wise", {{"op", enumAt<nn::ElementWise::Op>(vertex, "op")}})}};
}

MappedLayers subset(const Object& vertex, const Form& /*from*/) {
  const int64_t size = int64_t{vertex.get<int32_t>("to")} - vertex.get<int32_t>("from") + 1;
  return {{makeLayer("subset", {{"from", vertex["from"]}, {"to", vertex["to"]}}),
           kChannelsFirst,
           {.size = size, .channelsLast = false},
           Keeps::Axes}};
}

MappedLayers unstack(const Object& vertex, const Form& /*from*/) {
  return {{makeLayer("unstack", {{"from", vertex["from"]}, {"stack_size", vertex["stackSize"]}})}};
}

/// Reverses the axes of each example, which has these besides its channels.
MappedLayer reversedAxes(int axes) {
  nd::Axes order(axes + 1);
  std::iota(order.rbegin(), order.rend(), 1);
  const Form form{.axes = axes, .channelsLast = false};
  return {makeLayer("permute", {{"axes", toNode(order)}}), form, form, Keeps::Nothing};
}

MappedLayers reshape(const Object& vertex, const Form& from) {
  const auto shape = vertex.get<nd::Shape>("newShape");
  if (shape.size() < 2) vertex.refuse(str("the shape ", shape));
  if (vertex.text("reshapeOrder") != "f") return {reshapeTo({shape.begin() + 1, shape.end()})};
  if (!from.axes) vertex.refuse("column-major order, on an input of unknown rank");
  return {reversedAxes(*from.axes), reshapeTo({shape.rbegin(), shape.rend() - 1}),
          reversedAxes(static_cast<int>(shape.size()) - 2)};
}

MappedLayers attention(const Object& vertex, const Form& /*from*/) {
  vertex.ignore("dataType name ninKeys ninValues nout vertexParams");
  Keys keys = headsOf(vertex);
  keys.emplace_back("n_in", vertex["ninQueries"]);
  const Node& size = vertex[vertex.get<bool>("projectInput") ? "nout" : "ninValues"];
  keys.emplace_back("n_out", size);
  MappedLayer mapped = withTraining(
      {makeLayer("multi_head_attention", keys), kSequence, {1, size.asInt(), false}, Keeps::Nothing}, vertex);
  for (const char* key : {"ninQueries", "ninKeys", "ninValues"}) mapped.inputSizes.push_back(vertex[key].asInt());
  vertex.ignore("biasUpdater gradientNormalizationThreshold regularization regularizationBias updater");
  return {mapped};
}

MappedLayers l2(const Object& vertex, const Form& /*from*/) {
  return {{makeLayer("l2", {{"epsilon", vertex.copy("eps")}}), {}, {.axes = 0, .size = 1}, Keeps::Nothing}};
}

MappedLayers l2Normalize(const Object& vertex, const Form& from) {
  auto axes = vertex.get<nd::Axes>("dimension", {});
  const Form layout = axes.empty() ? Form() : kChannelsFirst;
  if (axes.empty() && from.stepsAreRows == true) axes = {1};
  return {{makeLayer("l2_normalize", {{"axes", toNode(axes)}, {"epsilon", vertex.copy("eps")}}), layout, layout}};
}

/// Drops the first row and column, to turn Caffe's pooling into DL4J's.
MappedLayers poolHelper(const Object& vertex, const Form& /*from*/) {
  const Form image = layoutOf(vertex, 2);
  return {{makeLayer("cropping2d", {{"cropping", Node::list({1, 0, 1, 0})}}), image, image}};
}

MappedLayers lastTimeStepVertex(const Object& vertex, const Form& /*from*/) {
  return {maskOf(vertex.text("maskArrayInputName")), {makeLayer("last_time_step"), kSequence, kRows, Keeps::Size}};
}

MappedLayers duplicateToTimeSeries(const Object& vertex, const Form& /*from*/) {
  return {{makeLayer("duplicate_to_time_series"), kRows, kSequence, Keeps::Size, vertex["inputName"].asString()}};
}

MappedLayers reverseTimeSeries(const Object& vertex, const Form& /*from*/) {
  const std::string masked = vertex.text("maskArrayInputName");
  const MappedLayer reversal{makeLayer("reverse_time_series", {{"moves_padding", masked.empty()}}), kSequence,
                             kSequence};
  return masked.empty() ? MappedLayers{reversal} : MappedLayers{maskOf(masked), reversal};
}

}  // namespace

MappedLayers mapVertex(const Object& vertex, const Form& from) {
  static const Table<Mapper> kMappers{
      {"Merge", merge},
      {"ElementWise", elementWise},
      {"Subset", subset},
      {"Stack", [](const Object&, const Form&) { return MappedLayers{{makeLayer("stack")}}; }},
      {"Unstack", unstack},
      {"Scale",
       [](const Object& v, const Form&) { return MappedLayers{{makeLayer("scale", {{"factor", v["scaleFactor"]}})}}; }},
      {"Shift",
       [](const Object& v, const Form&) { return MappedLayers{{makeLayer("shift", {{"offset", v["shiftFactor"]}})}}; }},
      {"Reshape", reshape},
      {"Attention", attention},
      {"L2", l2},
      {"L2Normalize", l2Normalize},
      {"PoolHelper", poolHelper},
      {"LastTimeStep", lastTimeStepVertex},
      {"DuplicateToTimeSeries", duplicateToTimeSeries},
      {"ReverseTimeSeries", reverseTimeSeries},
  };
  return vertex.in(kMappers)(vertex, from);
}

}  // namespace dl4cpp::interop::dl4j
