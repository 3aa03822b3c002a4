#include "dl4cpp/nn/layers/vertices.h"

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

MappedLayers reshape(const Object& vertex, const Form& /*from*/) {
  if (vertex.text("reshapeOrder") == "f") vertex.refuse("column-major order");
  const auto shape = vertex.get<nd::Shape>("newShape");
  if (shape.size() < 2) vertex.refuse(str("the shape ", shape));
  return {reshapeTo({shape.begin() + 1, shape.end()})};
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
