#include "tensorflow/proto.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include "dl4cpp/core/internal/memory.h"
#include "dl4cpp/nd/op.h"

namespace dl4cpp::interop::tensorflow {
namespace {

using nd::DataType;
using nd::require;

constexpr int kMaxNesting = 100;
/// Protobuf may allocate this much for a file, beyond four times its size.
constexpr uint64_t kMaxStructureBytes = uint64_t{256} << 20;
/// TensorFlow numbers a reference to a variable this much above the variable's type.
constexpr int kReferenceOffset = 100;

/// Keeps the first error, and keeps the warnings about fields that the schema lacks off the terminal.
class FirstError final : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view text) override { keep(line, column, std::string(text)); }
#else
  void AddError(int line, int column, const std::string& text) override { keep(line, column, text); }
#endif

  Place place;
  std::string message;

 private:
  void keep(int line, int column, const std::string& text) {
    if (!message.empty()) return;
    place.line = line + 1;
    place.column = column + 1;
    message = text;
  }
};

/// Hands a parser the bytes in blocks, and ends them early once what it has made of them is too large. Two bytes can be
/// a message that takes a hundred.
class MemoryLimitedStream final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  MemoryLimitedStream(std::string_view bytes, const google::protobuf::Arena& arena)
      : source_(bytes.data(), static_cast<int>(bytes.size()), 1 << 18),
        arena_(arena),
        maxBytes_(std::min<uint64_t>(memoryLimit() / 4, kMaxStructureBytes + 4 * bytes.size())) {}

  bool Next(const void** data, int* size) override { return !isSpent() && source_.Next(data, size); }
  void BackUp(int count) override { source_.BackUp(count); }
  bool Skip(int count) override { return source_.Skip(count); }
  int64_t ByteCount() const override { return source_.ByteCount(); }

  void check() const { require(!isSpent(), "its nodes are past the limit of ", maxBytes_ >> 20, " MiB of memory"); }

 private:
  bool isSpent() const { return arena_.SpaceAllocated() > maxBytes_; }

  google::protobuf::io::ArrayInputStream source_;
  const google::protobuf::Arena& arena_;
  uint64_t maxBytes_;
};

}  // namespace

bool parseProto(std::string_view bytes, bool isText, google::protobuf::Message& message,
                const std::filesystem::path& file) {
  MemoryLimitedStream stream(bytes, *message.GetArena());
  google::protobuf::TextFormat::Parser parser;
  FirstError error;
  error.place.file = file;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxNesting);
  const bool isParsed = isText ? parser.Parse(&stream, &message) : message.ParseFromZeroCopyStream(&stream);
  stream.check();
  if (!isParsed && isText) throw InputError(error.place, error.message);
  return isParsed;
}

std::optional<DataType> findDataType(int type) {
  using enum DataType;
  static const std::map<int, DataType> kTypes{
      {proto::DT_BOOL, Bool},      {proto::DT_INT8, Int8},         {proto::DT_INT16, Int16},
      {proto::DT_INT32, Int32},    {proto::DT_INT64, Int64},       {proto::DT_UINT8, UInt8},
      {proto::DT_UINT16, UInt16},  {proto::DT_UINT32, UInt32},     {proto::DT_UINT64, UInt64},
      {proto::DT_HALF, Float16},   {proto::DT_BFLOAT16, BFloat16}, {proto::DT_FLOAT, Float32},
      {proto::DT_DOUBLE, Float64}, {proto::DT_STRING, String}};
  const auto found = kTypes.find(type > kReferenceOffset ? type - kReferenceOffset : type);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

nd::Shape shapeOf(const proto::TensorShapeProto& shape) {
  nd::Shape sizes;
  for (const auto& dim : shape.dim()) sizes.push_back(dim.size());
  return sizes;
}

}  // namespace dl4cpp::interop::tensorflow
