#include "dl4j/export/layers.h"

namespace dl4cpp::interop::dl4j {
namespace {

void requireAlike(const LayerWriter& w) {
  const auto isAlike = [&](const nn::InputType& other) { return other.shape() == w.input().shape(); };
  if (!std::ranges::all_of(w.placed.inputs, isAlike)) w.keys.refuse("inputs of different shapes");
}

Node writeElementWise(LayerWriter& w) {
  static const Table<const char*> kOps{
      {"add", "Add"}, {"subtract", "Subtract"}, {"product", "Product"}, {"average", "Average"}, {"max", "Max"}};
  const std::string op = w.keys.type() == "add" ? "add" : w.keys["op"].asString();
  const auto* name = lookUp(kOps, op);
  if (name == nullptr) w.keys.refuse("the op " + op);
  requireAlike(w);
  return confObject("graph.ElementWiseVertex", {{"op", *name}});
}

Node writeReshape(LayerWriter& w) {
  w.keys.ignore("shape");
  const nn::InputType& output = w.placed.info.output;
  if (output.shape() == w.input().shape())
    return confObject("layers.ActivationLayer", {{"activationFn", javaActivation({})}});
  // The preprocessor also tells an importer the size of the images.
  if (output.extent.empty() && w.axes() > 1 && w.input().elements() != nn::kUnknown) {
    return confObject("graph.PreprocessorVertex", {{"preProcessor", flattening(w.input())}});
  }
  if (output.elements() == nn::kUnknown) w.keys.refuse("a size that is unknown");
  nd::Shape shape = output.shape();
  shape.insert(shape.begin(), -1);
  return confObject("graph.ReshapeVertex", {{"newShape", toNode(shape)}, {"reshapeOrder", "c"}});
}

Node writeDuplicate(LayerWriter& w) {
  if (w.placed.sequence.empty()) w.keys.refuse("a length that is not that of an input");
  return confObject("graph.rnn.DuplicateToTimeSeriesVertex", {{"inputName", w.placed.sequence}});
}

Node writeReversal(LayerWriter& w) {
  const bool isMasked = w.keys["moves_padding"] == false && !w.placed.sequence.empty();
  return confObject("graph.rnn.ReverseTimeSeriesVertex",
                    {{"maskArrayInputName", isMasked ? w.placed.sequence : Node()}});
}

}  // namespace

const Table<WriteLayer>& vertexWriters() {
  using W = LayerWriter;
  static const Table<WriteLayer> kWriters{
      {"merge", [](W&) { return confObject("graph.MergeVertex", {{"mergeAxis", 1}}); }},
      {"add", writeElementWise},
      {"element_wise", writeElementWise},
      {"subset",
       [](W& w) { return confObject("graph.SubsetVertex", {{"from", w.keys["from"]}, {"to", w.keys["to"]}}); }},
      {"stack",
       [](W& w) {
         requireAlike(w);
         return confObject("graph.StackVertex");
       }},
      {"unstack",
       [](W& w) {
         return confObject("graph.UnstackVertex", {{"from", w.keys["from"]}, {"stackSize", w.keys["stack_size"]}});
       }},
      {"scale", [](W& w) { return confObject("graph.ScaleVertex", {{"scaleFactor", w.keys["factor"]}}); }},
      {"shift", [](W& w) { return confObject("graph.ShiftVertex", {{"shiftFactor", w.keys["offset"]}}); }},
      {"l2", [](W& w) { return confObject("graph.L2Vertex", {{"eps", w.keys["epsilon"]}}); }},
      {"l2_normalize",
       [](W& w) {
         const Node axes = w.keys["axes"];
         if (axes.size() > 0 && w.placed.followsTrained)
           w.notes.insert("DL4J fails to train through an l2_normalize with axes.");
         return confObject("graph.L2NormalizeVertex",
                           {{"dimension", axes.size() > 0 ? axes : Node()}, {"eps", w.keys["epsilon"]}});
       }},
      {"reshape", writeReshape},
      {"flatten", writeReshape},
      {"duplicate_to_time_series", writeDuplicate},
      {"reverse_time_series", writeReversal},
  };
  return kWriters;
}

}  // namespace dl4cpp::interop::dl4j
