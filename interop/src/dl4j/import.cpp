#include <algorithm>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/nn/layers/core.h"
#include "dl4j/network.h"
#include "dl4j/normalizer.h"
#include "dl4j/release.h"
#include "dl4j/signature.h"
#include "errors.h"
#include "unavailable.h"

namespace dl4cpp::interop {
namespace {

constexpr const char* kConfiguration = "configuration.json";
constexpr const char* kCoefficients = "coefficients.bin";
constexpr const char* kUpdaterState = "updaterState.bin";
constexpr const char* kNormalizer = "normalizer.bin";

constexpr size_t kMaxNormalizerBytes = size_t{256} << 20;

/// Reads an entry that holds one vector of `count` floating-point numbers.
nd::Tensor readVector(const ZipReader& zip, const char* entry, int64_t count) {
  // This leaves room for the header, and for a file that is merely of another network, whose count the message then
  // gives.
  constexpr size_t kSlack = size_t{16} << 20;
  const std::string bytes = zip.read(entry, kSlack + sizeof(double) * count);
  dl4j::Stream stream(entry, bytes);
  const nd::Tensor values = stream.array();
  if (!nd::isFloating(values.dtype())) stream.fail("it holds whole numbers");
  if (values.size() != count) {
    throw InputError({.name = entry}, str(entry, " has ", values.size(), " values, but the layers of ", kConfiguration,
                                          " need ", count));
  }
  return values.reshape({count});
}

int64_t parameterCount(const nn::GraphConfig& config) {
  constexpr int64_t kMaxParameters = int64_t{1} << 40;
  int64_t count = 0;
  for (const nn::LayerInfo& layer : config.describe()) {
    if (layer.numParams > kMaxParameters - count) throw InputError("the layers have impossibly many parameters");
    count += layer.numParams;
  }
  return count;
}

void readUpdaterState(const ZipReader& zip, const std::vector<std::string>& withIdleState, nn::ComputationGraph& net) {
  const auto fill = [&](nn::ComputationGraph& target) {
    const int64_t count = target.updaterState().size();
    if (count > 0) target.setUpdaterState(readVector(zip, kUpdaterState, count));
  };
  if (withIdleState.empty()) return fill(net);

  // The vector is laid out as for a network in which those layers are not frozen.
  nn::GraphConfig config = net.config();
  for (nn::Vertex& vertex : config.model.layers) {
    const auto* frozen = dynamic_cast<const nn::Frozen*>(&*vertex.layer);
    if (frozen && std::ranges::count(withIdleState, vertex.name) > 0) vertex.layer = frozen->inner();
  }
  nn::ComputationGraph thawed(config);
  fill(thawed);
  const nn::NamedTensors saved = thawed.updaterStateTable();
  nn::NamedTensors state = net.updaterStateTable();
  for (auto& [name, values] : state) values = saved.at(name);
  net.setUpdaterStateTable(state);
}

/// Returns the date in the header of the zip's first entry, where MS-DOS's format packs it into 16 bits.
std::chrono::year_month_day dateOf(const std::filesystem::path& file) {
  constexpr size_t kOffset = 12;
  const std::string header = readFileStart(file, kOffset + 2);
  const unsigned bits = static_cast<uint8_t>(header.at(kOffset)) | static_cast<uint8_t>(header.at(kOffset + 1)) << 8;
  return {std::chrono::year(1980 + static_cast<int>(bits >> 9)), std::chrono::month(bits >> 5 & 15),
          std::chrono::day(bits & 31)};
}

nn::ComputationGraph readModel(const std::filesystem::path& file, const nn::InputTypes& inputs,
                               std::string_view release) {
  const ZipReader zip(file);
  const Node json = parseJson(zip.read(kConfiguration, kMaxJsonBytes), {kConfiguration});
  dl4j::Releases releases(json, [&] { return dl4j::Stream(kCoefficients, zip.read(kCoefficients)).array().rank(); });
  release.empty() ? releases.writtenOn(dateOf(file)) : releases.state(release);
  auto [config, progress, withIdleState, withColumnMajorWeights, withoutPointwise] =
      dl4j::translate(json, releases, inputs);

  // The parameters are read first, so that a config cannot make us allocate more than the file holds.
  const int64_t count = parameterCount(config);
  const nd::Tensor parameters = count > 0 ? readVector(zip, kCoefficients, count) : nd::Tensor();
  if (parameters.defined()) config.dataType = parameters.dtype();
  nn::ComputationGraph net(config);
  if (parameters.defined()) net.setParams(parameters);

  if (zip.contains(kUpdaterState) && hasAllUpdaters(config.model)) readUpdaterState(zip, withIdleState, net);
  dl4j::reorderConv1dWeights(net, withColumnMajorWeights);
  for (const std::string& layer : withoutPointwise) {
    const nd::Shape shape = net.getParam(layer + "_pW").shape();
    net.setParam(layer + "_pW", nd::eye(shape[0]).reshape(shape));
  }
  net.setProgress(progress);

  data::Normalizer normalizer;
  if (zip.contains(kNormalizer)) {
    const std::string bytes = zip.read(kNormalizer, kMaxNormalizerBytes);
    const nn::Architecture& model = net.config().model;
    normalizer = dl4j::readNormalizer({kNormalizer, bytes}, model.inputs.size(), model.outputs.size());
  }
  net.setPreprocessing(data::Preprocessing(dl4j::signatureOf(net, normalizer)));
  return net;
}

}  // namespace

bool isDl4jModel(const std::filesystem::path& file) {
  return recognises([&] { return readFileStart(file, 2) == "PK" && ZipReader(file).contains(kConfiguration); });
}

nn::ComputationGraph importDl4j(const std::filesystem::path& file, const nn::InputTypes& inputs,
                                std::string_view release) {
  return inFile(file, [&] { return readModel(file, inputs, release); });
}

}  // namespace dl4cpp::interop
