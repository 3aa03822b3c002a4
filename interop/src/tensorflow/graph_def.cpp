#include "tensorflow/graph_def.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "dl4cpp/core/internal/encoding.h"
#include "dl4cpp/nd/op.h"
#include "errors.h"
#include "tensorflow/attributes.h"
#include "tensorflow/budget.h"
#include "tensorflow/proto.h"

namespace dl4cpp::interop::tensorflow {
namespace {

using nd::DataType;
using nd::require;
using nd::Tensor;

/// Before this version of the format, a placeholder's empty shape meant an unknown one.
constexpr int kFirstWithScalarPlaceholders = 22;

std::string describeType(int type) {
  return "dtype " + (proto::DataType_IsValid(type) ? std::string(proto::DataType_Name(type)) : str("number ", type));
}

template <class T, class Field>
Tensor arrayOf(const Field& values) {
  return nd::array(std::vector<T>(values.begin(), values.end()));
}

/// Returns the values that are written one by one, as a vector.
Tensor listedValues(const proto::TensorProto& tensor, DataType dtype) {
  switch (dtype) {
    case DataType::Bool:
      return arrayOf<bool>(tensor.bool_val());
    case DataType::Int64:
      return arrayOf<int64_t>(tensor.int64_val());
    case DataType::UInt32:
      return arrayOf<uint32_t>(tensor.uint32_val());
    case DataType::UInt64:
      return arrayOf<uint64_t>(tensor.uint64_val());
    case DataType::Float32:
      return arrayOf<float>(tensor.float_val());
    case DataType::Float64:
      return arrayOf<double>(tensor.double_val());
    case DataType::String:
      return arrayOf<std::string>(tensor.string_val());
    case DataType::Float16:
    case DataType::BFloat16: {
      const Tensor bits = arrayOf<uint16_t>(tensor.half_val());
      return Tensor::wrap(bits.rawData(), dtype, bits.shape()).dup();
    }
    default:
      return arrayOf<int32_t>(tensor.int_val()).castTo(dtype);
  }
}

/// Returns what a tensor takes once its last value is repeated to fill its shape. It stops short of overflowing.
int64_t filledBytes(const proto::TensorProto& tensor, DataType dtype) {
  double count = 1;
  for (const auto& dim : tensor.tensor_shape().dim()) {
    count = std::clamp(count * static_cast<double>(dim.size()), 0.0, 0x1p62);
  }
  const auto& strings = tensor.string_val();
  double bytes = count * static_cast<double>(nd::sizeOf(dtype));
  for (const std::string& text : strings) bytes += static_cast<double>(text.size());
  if (!strings.empty()) bytes += std::max(count - strings.size(), 0.0) * static_cast<double>(strings.rbegin()->size());
  return static_cast<int64_t>(std::min(bytes, 0x1p62));
}

/// Throws past a limit, before any constant takes the time to be filled.
void checkSize(const proto::GraphDef& graph) {
  Budget budget;
  const auto count = [&](const proto::NodeDef& node) {
    budget.spend({.nodes = 1});
    for (const auto& entry : node.attr()) {
      const proto::TensorProto& tensor = entry.value().tensor();
      if (const auto dtype = findDataType(tensor.dtype())) budget.spend({.constantBytes = filledBytes(tensor, *dtype)});
    }
  };
  std::ranges::for_each(graph.node(), count);
  for (const proto::FunctionDef& function : graph.library().function())
    std::ranges::for_each(function.node_def(), count);
}

class Converter {
 public:
  explicit Converter(const proto::GraphDef& graph) : graph_(graph) {}

  GraphDef convert() {
    GraphDef graph;
    for (const proto::NodeDef& node : graph_.node()) graph.main.nodes.push_back(convert(node));
    for (const proto::FunctionDef& function : graph_.library().function()) {
      const std::string& name = function.signature().name();
      graph.library[name] = inPart("function", name, [&] { return convert(function); });
    }
    return graph;
  }

 private:
  FunctionDef convert(const proto::FunctionDef& source) {
    FunctionDef function;
    for (const auto& argument : source.signature().input_arg()) function.arguments.push_back(argument.name());
    for (const proto::NodeDef& node : source.node_def()) function.nodes.push_back(convert(node));
    std::map<std::string, std::string> results;
    for (const auto& entry : source.ret()) results[entry.key()] = entry.value();
    for (const auto& result : source.signature().output_arg()) {
      require(results.contains(result.name()), "nothing gives its result ", quote(result.name()));
      function.resultNames.push_back(result.name());
      function.results.push_back(results[result.name()]);
    }
    for (const auto& entry : source.control_ret()) function.results.push_back("^" + entry.value());
    return function;
  }

  NodeDef convert(const proto::NodeDef& source) {
    NodeDef node{.name = source.name(), .op = source.op(), .inputs = {source.input().begin(), source.input().end()}};
    inPart("node", node.name, [&] {
      require(source.attr_size() <= kMaxAttributes, "it has more than ", kMaxAttributes, " attributes");
      for (const auto& entry : source.attr()) {
        const std::string& name = entry.key();
        const bool isUsed = isRead(node.op, name);
        if (!isUsed && !isHarmless(node.op, name)) node.unsupported = str("attribute ", quote(name), " of ", node.op);
        if (isUsed || !name.starts_with('_')) addAttribute(name, entry.value(), node);
      }
    });
    return node;
  }

  void addAttribute(const std::string& name, const proto::AttrValue& value, NodeDef& node) {
    nd::Attributes& attributes = node.attributes;
    if (value.has_s()) attributes.set({name, value.s()});
    if (value.has_i()) attributes.set({name, value.i()});
    if (value.has_f()) attributes.set({name, static_cast<double>(value.f())});
    if (value.has_b()) attributes.set({name, value.b()});
    if (value.has_func()) node.functions[name] = {value.func().name()};
    if (value.has_placeholder()) node.unsupported = "an attribute left for the function's caller to choose";
    if (value.has_list()) addList(name, value.list(), node);
    if (value.has_type()) {
      if (const auto dtype = checkedType(name, value.type(), node)) attributes.set({name, *dtype});
    }
    if (value.has_shape() && !value.shape().unknown_rank()) {
      const bool isOld = node.op == "Placeholder" && graph_.versions().producer() < kFirstWithScalarPlaceholders;
      if (!isOld || value.shape().dim_size() > 0) attributes.set({name, shapeOf(value.shape())});
    }
    if (value.has_tensor()) {
      const auto dtype = checkedType(name, value.tensor().dtype(), node);
      if (!dtype) return;
      node.constantBytes += filledBytes(value.tensor(), *dtype);
      attributes.set({name, convert(value.tensor(), *dtype)});
    }
  }

  static void addList(const std::string& name, const proto::AttrValue::ListValue& list, NodeDef& node) {
    for (const int type : list.type()) checkedType(name, type, node);
    for (const auto& function : list.func()) node.functions[name].push_back(function.name());
    if (list.type_size() > 0) {
      node.attributes.set({name, list.type_size()});
    } else if (list.f_size() > 0) {
      node.attributes.set({name, arrayOf<float>(list.f())});
    } else if (list.i_size() > 0) {
      node.attributes.set({name, nd::Shape(list.i().begin(), list.i().end())});
    }
  }

  /// Lists have types of their own, which may pass through a node but not be made by one that is not a list op.
  static std::optional<DataType> checkedType(const std::string& attribute, int type, NodeDef& node) {
    const auto dtype = findDataType(type);
    const bool passesList = attribute.starts_with('T') && (type == proto::DT_VARIANT || type == proto::DT_RESOURCE);
    if (!dtype && !passesList) node.unsupported = describeType(type);
    return dtype;
  }

  static Tensor convert(const proto::TensorProto& tensor, DataType dtype) {
    const nd::Shape shape = shapeOf(tensor.tensor_shape());
    const int64_t count = nd::elementCount(shape);
    if (const std::string& content = tensor.tensor_content(); !content.empty()) {
      if (dtype == DataType::String) throw UnsupportedError("its strings are packed into tensor_content");
      require(std::ssize(content) == count * nd::sizeOf(dtype), "it has ", content.size(), " bytes for ",
              nd::Spec{dtype, shape});
      const Tensor array = nd::empty(shape, dtype == DataType::Bool ? DataType::UInt8 : dtype);
      std::memcpy(array.rawData(), content.data(), content.size());
      return array.castTo(dtype);
    }
    // A short list repeats its last value, and an empty one means zeros.
    const Tensor listed = listedValues(tensor, dtype);
    require(listed.size() <= count || count == 0, "it has ", listed.size(), " values for ", nd::Spec{dtype, shape});
    if (listed.size() == count) return listed.reshape(shape);
    const Tensor last = listed.size() > 0           ? listed[-1]
                        : dtype == DataType::String ? nd::empty({}, dtype)
                                                    : nd::zeros({}, dtype);
    if (listed.size() <= 1 || count == 0) return last.broadcastTo(shape);
    const Tensor array = last.broadcastTo({count}).dup();
    array.slice(0, 0, listed.size()).assign(listed);
    return array.reshape(shape);
  }

  static constexpr int kMaxAttributes = 256;

  const proto::GraphDef& graph_;
};

/// Takes the start of a nested message or a string with this tag off `bytes`, and gives its length.
std::optional<size_t> takeHeader(std::string_view& bytes, char tag) {
  if (!bytes.starts_with(tag)) return std::nullopt;
  size_t length = 0;
  for (size_t i = 1; i < std::min<size_t>(bytes.size(), 6); ++i) {
    length |= static_cast<size_t>(bytes[i] & 0x7F) << (7 * (i - 1));
    if ((bytes[i] & 0x80) != 0) continue;
    bytes.remove_prefix(i + 1);
    return length;
  }
  return std::nullopt;
}

/// Looks for a first node, its name, and then its op.
bool startsAsBinary(std::string_view bytes) {
  const auto node = takeHeader(bytes, '\x0A');
  const auto name = node ? takeHeader(bytes, '\x0A') : std::nullopt;
  return name && *name < *node && *name < bytes.size() && bytes[*name] == '\x12';
}

/// Looks for a field of GraphDef that opens a message.
bool startsAsText(std::string_view text) {
  const auto skip = [&](std::string_view characters) {
    text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  };
  for (skip(" \t\r\n"); text.starts_with('#'); skip(" \t\r\n"))
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  for (const std::string_view field : {"node", "library", "versions"}) {
    if (!text.starts_with(field)) continue;
    text.remove_prefix(field.size());
    skip(" \t\r\n:[");
    return text.starts_with('{') || text.starts_with('<');
  }
  return false;
}

/// Returns the text at the start of a file, as far as that is valid.
std::string decodedStart(std::string_view bytes) {
  std::string text;
  std::ignore = Decoder().decode(bytes.substr(0, kStartBytes), text, /*last=*/false);
  return text;
}

}  // namespace

Encoding encodingOf(std::string_view start) {
  if (startsAsBinary(start)) return Encoding::Binary;
  if (startsAsText(decodedStart(start))) return Encoding::Text;
  const bool isSavedModel = start.starts_with("\x08\x01\x12") || start.starts_with("saved_model_schema_version");
  return isSavedModel ? Encoding::SavedModel : Encoding::Unknown;
}

GraphDef parseGraphDef(std::string_view bytes, const std::filesystem::path& file) {
  require(bytes.size() <= kMaxFileBytes, "it is longer than the 2 GiB that a GraphDef can be");
  const Encoding encoding = encodingOf(bytes);
  require(encoding != Encoding::SavedModel,
          "this is the graph of a SavedModel, whose variables lie beside it. Name its folder");
  // Without a mark the text goes to protobuf as it is, since a string constant may hold any bytes.
  std::string decoded;
  if (encoding == Encoding::Text && markedEncoding(bytes)) {
    decoded = decodeText(bytes, file);
    bytes = decoded;
    require(bytes.size() <= kMaxFileBytes, "its text is longer than the 2 GiB that a GraphDef can be");
  }

  google::protobuf::Arena arena;
  proto::GraphDef& graph = *proto::GraphDef::default_instance().New(&arena);
  require(parseProto(bytes, encoding == Encoding::Text, graph, file),
          encoding == Encoding::Binary ? "this GraphDef is cut short or damaged" : "this is not a TensorFlow GraphDef");
  return convertGraph(graph);
}

GraphDef convertGraph(const proto::GraphDef& graph) {
  require(graph.node_size() > 0, "this is not a TensorFlow GraphDef, or is one without nodes");
  checkSize(graph);
  return Converter(graph).convert();
}

}  // namespace dl4cpp::interop::tensorflow
