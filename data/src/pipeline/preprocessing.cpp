#include "dl4cpp/data/preprocessing.h"

#include <algorithm>

#include "io/files.h"
#include "pipeline/labels.h"
#include "pipeline/prepare.h"
#include "pipeline/sources.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

/// The files in `a.npy,b.npy`. A path that exists is one file, whatever its name holds.
std::vector<fs::path> splitAtCommas(const fs::path& data) {
  if (std::error_code ignored; exists(data, ignored)) return {data};
  std::vector<fs::path> files;
  const std::string& text = data.native();
  for (size_t start = 0; start <= text.size(); start += files.back().native().size() + 1) {
    files.emplace_back(text.substr(start, text.find(',', start) - start));
  }
  return std::ranges::all_of(files, &fs::path::has_filename) ? files : std::vector{data};
}

std::unique_ptr<Source> sourceFor(const fs::path& data, const Schema& schema) {
  const std::vector<fs::path> files = splitAtCommas(data);
  const std::string format = formatOf(files[0]);
  if (format == "idx" || format == "npy") {
    auto source = std::make_unique<ArraySource>(fromNode<ArrayFormat>(Node(format)));
    // Features, labels, then their masks, as many of each as the model has.
    auto& parts = source->files;
    auto next = files.begin();
    for (std::vector<fs::path>* part : {&parts.features, &parts.labels, &parts.featuresMask, &parts.labelsMask}) {
      const size_t count =
          part == &parts.features || part == &parts.featuresMask ? schema.inputs.size() : schema.outputs.size();
      while (next != files.end() && part->size() < std::max<size_t>(count, 1)) part->push_back(*next++);
    }
    if (next != files.end()) throw InputError(str(*next, ": the model has no use for so many arrays."));
    return source;
  }
  if (files.size() > 1) throw InputError(str(data, ": only IDX and npy files can be listed with commas."));
  if (format == "images") return std::make_unique<ImageSource>(data);
  if (format == "csv") return std::make_unique<CsvSource>(data);
  auto source = std::make_unique<ArraySource>(fromNode<ArrayFormat>(Node(format)));
  source->path = data;
  return source;
}

}  // namespace

Preprocessing::Preprocessing(std::vector<InputInfo> inputs, std::vector<OutputInfo> outputs, Normalizer normalizer) {
  for (OutputInfo& output : outputs) {
    if (output.size == 0) output.size = std::ssize(output.names);
    const bool twoClasses = output.task == Task::Classification && output.size == 1;
    if (output.names.empty()) output.names = numberedNames(twoClasses ? 2 : output.size);
  }
  schema_ = std::make_shared<Schema>(Schema{std::move(inputs), std::move(outputs), std::move(normalizer)});
}

const std::vector<InputInfo>& Preprocessing::inputs() const { return schema_->inputs; }
const std::vector<OutputInfo>& Preprocessing::outputs() const { return schema_->outputs; }
const Normalizer& Preprocessing::normalizer() const { return schema_->normalizer; }

Preprocessing Preprocessing::withoutOutputs() const {
  Schema schema = *schema_;
  schema.outputs.clear();
  schema.normalizer = Normalizer(normalizer().features());
  if (schema.table) schema.table->outputs.clear();
  return Preprocessing(std::make_shared<const Schema>(std::move(schema)));
}

Part Preprocessing::open(const fs::path& data, const Options& options) const {
  return open(*sourceFor(data, *schema_), options);
}

Part Preprocessing::open(const Source& source, const Options& options) const {
  // A reader fills in what a model from elsewhere does not say, so it gets a copy.
  Opening opening(std::make_shared<Schema>(*schema_), options.labels ? Purpose::Evaluate : Purpose::Predict, {},
                  options.warn);
  std::unique_ptr<Feed> feed = openWhole(source, opening);
  if (schema_->outputs.empty()) finishOutputs(opening, nameOf(source));
  return serve(std::move(feed), opening.schema, {{.batchSize = options.batchSize}, options.dtype});
}

nd::Tensor Preprocessing::revertLabels(const nd::Tensor& values, size_t output) const {
  return normalizer().revertLabels(values, output);
}

nd::Tensor Preprocessing::revertFeatures(const nd::Tensor& values, size_t input) const {
  if (input >= normalizer().features().size()) return values;
  const Scaling& scaling = normalizer().features()[input];
  return scaling.revert(asScaled(values, scaling)).reshape(values.shape());
}

}  // namespace dl4cpp::data
