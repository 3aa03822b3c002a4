#include <algorithm>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/encoding.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/run/json.h"
#include "serve/memory_file.h"
#include "serve/routes.h"

namespace dl4cpp::cli {
namespace {

constexpr const char* kBody = "<body>";

/// Tables and arrays go through the readers of files, so that they mean what they do to `dl4cpp predict`.
std::string predictFile(std::string_view bytes, Batcher& batcher) {
  const MemoryFile file(bytes, kBody);
  try {
    return file.renamedIn(batcher.predict(file.path()));
  } catch (const Error& error) {
    Place place = error.place();
    if (place.file.empty()) throw;
    place.file = kBody;
    throw InputError(place, file.renamedIn(error.message()));
  }
}

std::string predictTable(std::string_view body, Batcher& batcher) {
  // Only text goes on, since an archive could unpack to any size.
  const std::string text = decodeText(body, kBody);
  if (text.find('\0') != std::string::npos) throw InputError("the body is not text.");
  requireFewRows(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')) - 1, batcher);
  return predictFile(text, batcher);
}

}  // namespace

void requireFewRows(int64_t count, const Batcher& batcher) {
  if (count > batcher.interface.maxRows)
    throw Refusal(413, str("a request to this model may have ", counted(batcher.interface.maxRows, "row"), '.'));
}

std::string predictWithinLimits(const data::Examples& examples, Batcher& batcher) {
  if (const auto* rows = std::get_if<data::Rows>(&examples.value())) requireFewRows(std::ssize(*rows), batcher);
  if (const auto* images = std::get_if<data::Images>(&examples.value())) requireFewRows(std::ssize(*images), batcher);
  if (const auto* whole = std::get_if<data::Text>(&examples.value());
      whole != nullptr && whole->text.size() > batcher.interface.maxTextBytes)
    throw Refusal(413, str("a text may have ", byteSize(static_cast<double>(batcher.interface.maxTextBytes)), '.'));
  // A pretrained model knows no name for its column, and would take any.
  const data::Signature& signature = batcher.model.signature();
  const auto* rows = std::get_if<data::Rows>(&examples.value());
  if (rows == nullptr || batcher.interface.columns.empty() || !signature.inputs[0].columns.empty())
    return batcher.predict(examples);
  data::Rows texts = *rows;
  for (int64_t number = 1; data::Row& row : texts) {
    std::erase_if(row, [](const auto& cell) { return cell.first != "text"; });
    if (row.empty()) throw InputError({"<rows>", number, 0, "text"}, "the row has no cell named \"text\".");
    ++number;
  }
  return batcher.predict(texts);
}

std::string predictArray(const nd::Tensor& array, Batcher& batcher) {
  requireFewRows(array.rank() > 0 ? array.dim(0) : 1, batcher);
  return predictFile(nd::encodeNpy(array), batcher);
}

Response predict(const Request& request, Batcher& batcher) {
  const auto answers = [&]() -> std::string {
    const std::string_view type = request.type;
    const Interface::Takes takes = batcher.interface.takes;
    if ((type == "text/csv" || type == "application/json") &&
        (takes == Interface::Takes::Images || takes == Interface::Takes::Text))
      throw Refusal(415, str("this model takes ", toNode(takes), ", and no table."));
    if (type == "text/csv") return predictTable(request.body, batcher);
    if (type == "application/x-npy") return predictArray(nd::decodeNpy(request.body, kBody), batcher);
    if (type == "text/plain")
      return predictWithinLimits(run::examplesFromText(batcher.model.signature(), decodeText(request.body, kBody)),
                                 batcher);
    // curl calls any body a form, unless it is told otherwise.
    const bool isUnstated =
        type.empty() || type == "application/x-www-form-urlencoded" || type == "application/octet-stream";
    if (type.starts_with("image/") || (isUnstated && takes == Interface::Takes::Images))
      return predictWithinLimits(data::Image{.encoded = std::string(request.body)}, batcher);
    if (type == "application/json" || isUnstated)
      return predictWithinLimits(run::rowsFromJson(parseJson(request.body, {kBody})), batcher);
    throw Refusal(415, "the body must be application/json, text/csv, text/plain, application/x-npy or an image.");
  };
  return {str("{\"predictions\":", answers(), '}')};
}

}  // namespace dl4cpp::cli
