// The REST form of the Open Inference Protocol (KServe v2). An input is a column, and an output is one of `predict`'s.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "dl4cpp/core/internal/base64.h"
#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/run/json.h"
#include "serve/routes.h"

namespace dl4cpp::cli {
namespace {

using nd::DataType;
using Takes = Interface::Takes;

/// These are in the order of `DataType`.
const std::vector<std::string> kDataTypes{"BOOL",   "INT8",   "INT16", "INT32", "INT64", "UINT8", "UINT16",
                                          "UINT32", "UINT64", "FP16",  "BF16",  "FP32",  "FP64",  "BYTES"};

Node describe(const std::string& name, DataType dtype, const nd::Shape& shape) {
  return Node::map(
      {{"name", name}, {"datatype", kDataTypes[static_cast<size_t>(dtype)]}, {"shape", Node::listOf(shape)}});
}

/// A model that was trained elsewhere, and is not known to take anything else, takes and gives its own tensors.
bool takesTensors(const Batcher& batcher) {
  return batcher.interface.takes == Takes::Arrays && !batcher.model.signature().training;
}

void flatten(const Node& data, std::vector<const Node*>& values) {
  if (!data.isList()) return values.push_back(&data);
  for (const Node& item : data.items()) flatten(item, values);
}

std::string_view take(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) throw InputError("the binary data end early.");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

/// Each string has its length in front, in four bytes.
nd::Tensor stringsFrom(std::string_view bytes) {
  std::vector<std::string> strings;
  for (uint32_t length = 0; !bytes.empty(); strings.emplace_back(take(bytes, length))) {
    if (strings.size() == kMaxNodes) throw Refusal(413, "an input has too many strings.");
    std::memcpy(&length, take(bytes, sizeof length).data(), sizeof length);
  }
  return nd::array(strings);
}

nd::Tensor valuesFrom(std::string_view bytes, DataType dtype) {
  if (dtype == DataType::String) return stringsFrom(bytes);
  const auto size = static_cast<size_t>(nd::sizeOf(dtype));
  if (bytes.size() % size != 0) throw InputError("the binary data end within a value.");
  const nd::Tensor values =
      nd::empty({static_cast<int64_t>(bytes.size() / size)}, dtype == DataType::Bool ? DataType::UInt8 : dtype);
  std::ranges::copy(bytes, static_cast<char*>(values.rawData()));
  return values.castTo(dtype);
}

nd::Tensor valuesFrom(const Node& data, DataType dtype) {
  std::vector<const Node*> values;
  flatten(data, values);
  const auto each = [&](auto read) {
    std::vector<decltype(read(data))> all;
    for (const Node* value : values) all.push_back(read(*value));
    return nd::array(all);
  };
  if (dtype == DataType::String) return each([](const Node& value) { return value.asString(); });
  if (nd::isFloating(dtype))
    return each([](const Node& value) { return value.isNull() ? NAN : value.asDouble(); }).castTo(dtype);
  return each([&](const Node& value) -> int64_t { return dtype == DataType::Bool ? value.asBool() : value.asInt(); })
      .castTo(dtype);
}

Node headOf(std::string_view text) {
  try {
    return parseJson(text, {"<body>"});
  } catch (const InputError& error) {
    if (text.find("NaN") == std::string_view::npos) throw;
    throw InputError(error.place(), error.message() + " JSON has no NaN, so send null or binary data.");
  }
}

/// The data of an input are in its JSON, or are the next of the bytes that follow that.
nd::NamedTensors inputsOf(const Node& json, std::string_view binary) {
  nd::NamedTensors inputs;
  for (const Node& input : json.at("inputs").items()) {
    const std::string& name = input.at("name").asString();
    withContext([&] { return "input " + quote(name); },
                [&] {
                  const auto type = std::ranges::find(kDataTypes, input.at("datatype").asString());
                  if (type == kDataTypes.end())
                    throw InputError(unknownName("datatype", input.at("datatype").asString(), kDataTypes));
                  const auto dtype = static_cast<DataType>(type - kDataTypes.begin());
                  const Node* size =
                      input.find("parameters") != nullptr ? input.at("parameters").find("binary_data_size") : nullptr;
                  const nd::Tensor values = size != nullptr ? valuesFrom(take(binary, size->asUnsigned()), dtype)
                                                            : valuesFrom(input.at("data"), dtype);
                  if (values.size() == 0) throw InputError("it has no values.");
                  if (!inputs.emplace(name, values.reshape(fromNode<nd::Shape>(input.at("shape")))).second)
                    throw InputError("it is given twice.");
                });
  }
  if (inputs.empty()) throw InputError("there are no inputs.");
  return inputs;
}

data::Rows rowsOf(const nd::NamedTensors& columns, const Batcher& batcher) {
  const int64_t count = columns.begin()->second.size();
  requireFewRows(count, batcher);
  if (count * std::ssize(columns) > static_cast<int64_t>(kMaxNodes))
    throw Refusal(413, "the request has too many rows.");
  data::Rows rows(count);
  for (const auto& [name, given] : columns) {
    if (given.size() != count || (given.rank() > 0 && given.dim(0) != count))
      throw InputError(str("each input is a column, of the shape [", count, "] or [", count, ", 1], but ", quote(name),
                           " has ", given.shape(), '.'));
    const auto add = [&, &name = name](const auto& cells) {
      for (int64_t i = 0; i < count; ++i) rows[i].emplace_back(name, cells[i]);
    };
    if (given.dtype() == DataType::String) {
      add(given.toVector<std::string>());
    } else {
      nd::isFloating(given.dtype()) ? add(given.toVector<double>()) : add(given.toVector<int64_t>());
    }
  }
  return rows;
}

/// In JSON, an image's bytes come in Base64, whose digits no image file consists of.
data::Images imagesOf(const nd::Tensor& files) {
  data::Images images;
  for (std::string& file : files.toVector<std::string>()) {
    const auto decoded = fromBase64(std::string_view(file).substr(0, file.find_last_not_of('=') + 1));
    images.push_back({.encoded = decoded ? std::string(decoded->begin(), decoded->end()) : std::move(file)});
  }
  return images;
}

std::string answersFor(const nd::NamedTensors& inputs, Batcher& batcher) {
  const Takes takes = batcher.interface.takes;
  if (takes == Takes::Rows) return predictWithinLimits(rowsOf(inputs, batcher), batcher);
  const nd::Tensor& only = inputs.begin()->second;
  if (inputs.size() > 1 || (takes == Takes::Text && only.size() > 1)) throw InputError("this model takes one input.");
  if (only.dtype() != DataType::String) return predictArray(only, batcher);
  return predictWithinLimits(
      takes == Takes::Text ? data::Examples(data::Text{only.toVector<std::string>()[0]}) : imagesOf(only), batcher);
}

/// Turns the rows of answers into a tensor for each of their keys.
std::vector<Node> columnsOf(const Node& answers) {
  std::vector<Node> outputs;
  for (size_t key = 0; answers.size() > 0 && key < answers.items()[0].size(); ++key) {
    const Node& first = answers.items()[0].entries()[key];
    nd::Shape shape{std::ssize(answers.items())};
    for (const Node* inner = &first; inner->isList(); inner = &inner->items().at(0))
      shape.push_back(std::ssize(inner->items()));
    std::vector<const Node*> values;
    for (const Node& row : answers.items()) flatten(row.entries().at(key), values);
    Node& data =
        outputs.emplace_back(describe(first.key(), first.isString() ? DataType::String : DataType::Float64, shape))
            .set("data", Node::list());
    for (const Node* value : values) data.push(*value);
  }
  return outputs;
}

Node outputOf(const std::string& name, nd::Tensor values) {
  if (nd::isHalf(values.dtype())) values = values.castTo(DataType::Float32);
  Node output = describe(name, values.dtype(), values.shape());
  Node& data = output.set("data", Node::list());
  if (values.dtype() == DataType::String) {
    for (std::string& text : values.toVector<std::string>()) data.push(std::move(text));
  } else if (nd::isFloating(values.dtype())) {
    for (const double value : values.toVector<double>()) data.push(value);
  } else {
    for (const int64_t value : values.toVector<int64_t>())
      data.push(values.dtype() == DataType::Bool ? Node(value != 0) : Node(value));
  }
  return output;
}

}  // namespace

Node metadataOf(const std::string& name, const Batcher& batcher) {
  Node inputs = Node::list();
  Node outputs = Node::list();
  const Interface& interface = batcher.interface;
  for (const data::Column& column : interface.columns)
    inputs.push(describe(column.name, column.isNumber() ? DataType::Float64 : DataType::String, {-1}));
  if (interface.takes == Takes::Images) inputs.push(describe("image", DataType::String, {-1}));
  if (interface.takes == Takes::Text) inputs.push(describe("text", DataType::String, {1}));
  const data::Signature& signature = batcher.model.signature();
  const nd::Graph* graph = batcher.model.graph();
  const auto dtypeOf = [&](const std::string& value) {
    return graph != nullptr ? graph->dtypeOf(value).value_or(DataType::Float32) : DataType::Float32;
  };
  for (size_t i = 0; interface.takes == Takes::Arrays && i < batcher.model.inputs().size(); ++i) {
    const std::string own = batcher.model.inputs()[i];
    nd::Shape shape = i < signature.inputs.size() ? signature.inputs[i].shape : nd::Shape();
    shape.insert(shape.begin(), -1);
    inputs.push(describe(own, dtypeOf(own), graph != nullptr ? graph->shapeOf(own).value_or(shape) : shape));
  }
  if (takesTensors(batcher)) {
    for (const std::string& own : batcher.model.outputs())
      outputs.push(describe(own, dtypeOf(own),
                            graph != nullptr ? graph->shapeOf(own).value_or(nd::Shape{-1, -1}) : nd::Shape{-1, -1}));
  } else {
    for (const auto& [key, isText] : interface.answers)
      outputs.push(describe(key, isText ? DataType::String : DataType::Float64, {-1}));
  }
  return Node::map({{"name", name},
                    {"versions", Node::list({"1"})},
                    {"platform", "dl4cpp"},
                    {"inputs", inputs},
                    {"outputs", outputs}});
}

Response infer(const Request& request, const std::string& name, Batcher& batcher) {
  std::string_view body = request.body;
  uint64_t length = body.size();
  const std::string stated = request.header("Inference-Header-Content-Length");
  std::from_chars(stated.data(), stated.data() + stated.size(), length);
  const Node json = headOf(take(body, length));
  const nd::NamedTensors inputs = inputsOf(json, body);

  std::vector<Node> outputs;
  if (takesTensors(batcher)) {
    for (const auto& [own, values] : inputs) {
      if (values.rank() > 0) requireFewRows(values.dim(0), batcher);
    }
    for (const auto& [own, values] : batcher.run(inputs, {})) outputs.push_back(outputOf(own, values));
  } else {
    outputs = columnsOf(parseJson(answersFor(inputs, batcher)));
  }
  if (const Node* wanted = json.find("outputs"); wanted != nullptr && wanted->size() > 0) {
    std::vector<std::string> names;
    for (const Node& output : outputs) names.push_back(output.at("name").asString());
    const std::vector<Node> all = std::exchange(outputs, {});
    for (const Node& output : wanted->items()) {
      const auto found = std::ranges::find(names, output.at("name").asString());
      if (found == names.end()) throw InputError(unknownName("output", output.at("name").asString(), names));
      if (outputs.size() == all.size()) throw InputError("an output is asked for twice.");
      outputs.push_back(all[found - names.begin()]);
    }
  }
  Node answer = Node::map({{"model_name", name}, {"model_version", "1"}, {"outputs", Node::list(std::move(outputs))}});
  if (const Node* id = json.find("id")) answer.set("id", id->asString());
  return {toJsonLine(answer)};
}

}  // namespace dl4cpp::cli
