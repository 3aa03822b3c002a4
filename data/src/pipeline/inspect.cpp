#include "dl4cpp/data/inspect.h"

#include "images/image_folder.h"
#include "pipeline/sources.h"
#include "table/inspect/findings.h"

namespace dl4cpp::data {

Findings inspect(const Source& source) {
  Fields::of(source).validate();
  if (dynamic_cast<const SplitSource*>(&source) != nullptr) throw InputError("a split cannot be inspected on its own.");
  Findings findings{.format = source.typeName()};
  if (const auto* table = dynamic_cast<const CsvSource*>(&source)) inspectTable(*table, findings);
  if (const auto* images = dynamic_cast<const ImageSource*>(&source)) inspectImages(*images, findings);
  return findings;
}

Findings inspect(const std::filesystem::path& path) { return inspect(*sourceAt(path, CompiledSignature(Signature()))); }

}  // namespace dl4cpp::data
