#include "pipeline/sources.h"

namespace dl4cpp::data {

Opened openSource(const Source& source, Opening& opening) {
  if (const auto* table = dynamic_cast<const CsvSource*>(&source)) {
    // A held-out text is given by its path alone, which passes for a table's.
    if (opening.schema->format != "text") return openTable(*table, opening);
    return openText(TextSource(table->path), opening);
  }
  if (const auto* arrays = dynamic_cast<const ArraySource*>(&source)) return openArrays(*arrays, opening);
  if (const auto* images = dynamic_cast<const ImageSource*>(&source)) return openImages(*images, opening);
  if (const auto* text = dynamic_cast<const TextSource*>(&source)) return openText(*text, opening);
  throw InputError("a split cannot be opened on its own.");
}

std::unique_ptr<Feed> openWhole(const Source& source, Opening& opening) {
  const Opened opened = openSource(source, opening);
  if (opened.examples) return feedOf(opened.examples, indexRange(0, opened.examples->size()));
  if (opened.stream->size == 0) throw InputError(str(nameOf(source), ": no example is left."));
  return feedOf(opened.stream, [](int64_t) { return true; });
}

std::string nameOf(const Source& source) {
  const Node settings = Fields::of(source).write();
  if (const Node* path = settings.find("path")) return path->asString();
  for (const char* key : {"labels", "features"}) {
    if (const Node* files = settings.find(key); files != nullptr && files->size() > 0)
      return files->items()[0].asString();
  }
  return source.typeName();
}

}  // namespace dl4cpp::data
