#include "pipeline/sources.h"

#include <algorithm>
#include <utility>

#include "io/files.h"
#include "io/memory.h"
#include "io/text_file.h"
#include "signature/layouts.h"
#include "table/formats/converted.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuseSplit() { throw InputError("a split cannot be opened on its own."); }

/// Returns the files in `a.npy,b.npy`. A path that exists is one file, whatever its name holds.
std::vector<fs::path> splitAtCommas(const fs::path& data) {
  if (std::error_code ignored; exists(data, ignored)) return {data};
  std::vector<fs::path> files;
  const std::string& text = data.native();
  for (size_t start = 0; start <= text.size(); start += files.back().native().size() + 1) {
    files.emplace_back(text.substr(start, text.find(',', start) - start));
  }
  return std::ranges::all_of(files, &fs::path::has_filename) ? files : std::vector{data};
}

}  // namespace

std::optional<std::string> ReadContext::encodingOf(const fs::path& file,
                                                   const std::optional<std::string>& stated) const {
  if (stated || !signature().training) return stated;
  if (signature().training->encoding && isBinaryTable(file)) return std::nullopt;
  std::optional<std::string> inherited = inheritedEncoding(file, signature().training->encoding);
  // A config's held-out files were named beside the encoding, but a later file may come from anywhere.
  if (inherited && hints == nullptr) {
    warn("encoding",
         DataPlace{{file}}.warning("the file is not UTF-8, so it is read as ", *inherited,
                                   ", as the training file was. Set `encoding` to confirm or change that."));
  }
  return inherited;
}

ExampleKeys IndexedExamples::keys() const {
  constexpr int64_t kExamplesAtOnce = 64;
  ExampleKeys keys{strata()};
  for (int64_t first = 0; first < size(); first += kExamplesAtOnce) {
    keys.fingerprints.add(get(indexRange(first, std::min(size(), first + kExamplesAtOnce))));
  }
  return keys;
}

Stream::Pass Stream::checkedPass() const {
  return [stamps = files, pass = files.checked(start)] { return stamps.checked(std::cref(pass)); };
}

ExampleKeys LoadedSource::takeKeys() { return keys ? *std::exchange(keys, std::nullopt) : examples->keys(); }

bool shouldStream(const Streaming& streaming, double bytes, const DataPlace& source) {
  if (streaming.stream == false) requireMemory(bytes, source, "Leave out `stream: false`.");
  return streaming.stream.value_or(exceedsMemory(bytes));
}

FittedSource fitSource(const Source& source, const ReadContext& context, const TrainingSplit& split) {
  if (const auto* table = dynamic_cast<const CsvSource*>(&source)) return fitTable(*table, context, split);
  if (const auto* arrays = dynamic_cast<const ArraySource*>(&source)) return fitArrays(*arrays, context);
  if (const auto* images = dynamic_cast<const ImageSource*>(&source)) return fitImages(*images, context);
  if (const auto* text = dynamic_cast<const TextSource*>(&source)) return fitText(*text, context, split);
  refuseSplit();
}

LoadedSource loadSource(const Source& source, ReadContext& context) {
  if (const auto* table = dynamic_cast<const CsvSource*>(&source)) {
    if (context.compiled->input(0).vocabulary.empty()) return loadTable(*table, context);
    // A later text is given by its path alone, which passes for a table's.
    TextSource text(table->path);
    text.encoding = table->encoding;
    return loadText(text, context);
  }
  if (const auto* arrays = dynamic_cast<const ArraySource*>(&source)) return loadArrays(*arrays, context);
  if (const auto* images = dynamic_cast<const ImageSource*>(&source)) return loadImages(*images, context);
  if (const auto* text = dynamic_cast<const TextSource*>(&source)) return loadText(*text, context);
  refuseSplit();
}

std::unique_ptr<Source> sourceAt(const fs::path& path, const CompiledSignature& compiled) {
  const std::vector<fs::path> files = splitAtCommas(path);
  const std::string format = formatOf(files[0]);
  if (format == "idx" || format == "npy") {
    auto source = std::make_unique<ArraySource>(format == "idx" ? ArrayFormat::Idx : ArrayFormat::Npy);
    // The features come first, then the labels, then their masks, as many of each as the model has.
    auto& parts = source->files;
    auto next = files.begin();
    for (std::vector<fs::path>* part : {&parts.features, &parts.labels, &parts.featuresMask, &parts.labelsMask}) {
      const size_t count =
          part == &parts.features || part == &parts.featuresMask ? compiled.inputs.size() : compiled.outputs.size();
      while (next != files.end() && part->size() < std::max<size_t>(count, 1)) part->push_back(*next++);
    }
    if (next != files.end()) throw InputError({*next}, "the model has no use for so many arrays.");
    return source;
  }
  if (files.size() > 1) throw InputError({path}, "only IDX and npy files can be listed with commas.");
  if (format == "images") return std::make_unique<ImageSource>(path);
  if (format == "csv") return std::make_unique<CsvSource>(path);
  auto source = std::make_unique<ArraySource>(format == "npz" ? ArrayFormat::Npz : ArrayFormat::Hdf5);
  source->path = path;
  return source;
}

bool differsInLength(const nd::Shape& actual, const nd::Shape& wanted) {
  if (wanted.size() != 2) return false;
  const nd::Shape adapted = adaptShape(actual, wanted);
  return adapted.size() == 2 && adapted[0] == wanted[0] && adapted[1] != wanted[1];
}

void checkInputs(LoadedSource& source, const CompiledSignature& compiled) {
  source.channelsFirst = source.channelsFirst || trainedChannelsFirst(compiled.signature);
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    const auto& [shape, from] = source.inputs[i];
    compiled.inputScaling(i);
    const nd::Shape wanted = compiled.readShape(i, source.channelsFirst);
    // Whether a network takes sequences of another length, or a model from elsewhere another shape, is for it to say.
    if (!compiled.signature.training || wanted.empty() || shape == wanted) continue;
    if (adaptShape(shape, wanted) == wanted || differsInLength(shape, wanted)) continue;
    throw from.error("examples have the shape ", shape, ", but the training examples had ", wanted, ".");
  }
}

}  // namespace dl4cpp::data
