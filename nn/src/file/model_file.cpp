#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/saved_json.h"
#include "file/archive.h"
#include "network/graph_impl.h"
#include "network/summary.h"

// The layout is in docs/model-file.md.
namespace dl4cpp::nn {
namespace {

constexpr const char* kVersionAttribute = "dl4cpp_format_version";
constexpr int64_t kVersion = 2;

/// Runs `action`, which reads from the archive, and says that any fault it meets is damage.
template <class Action>
auto reading(const std::filesystem::path& file, Action action) {
  try {
    return action();
  } catch (const UnsupportedError&) {
    throw;
  } catch (const InputError& error) {
    throw InputError({file}, str("the model file is damaged: ", error.what()));
  }
}

bool startsAsHdf5(const std::filesystem::path& file) { return readFileStart(file, 8) == "\x89HDF\r\n\x1a\n"; }

void readArrays(const ArchiveReader& archive, const Network& net) {
  const bool hasState = archive.has({"updater_state"});
  for (size_t i = 0; i < net.parameters.size(); ++i) {
    const std::string& name = net.topology.slots[i].name;
    archive.read({"parameters", name}, net.parameters[i]);
    const nd::Tensor& remainder = net.optimizer.remainder(i);
    if (remainder.defined() && archive.has({"remainders", name})) archive.read({"remainders", name}, remainder);
    if (!hasState) continue;
    for (const StateArray& array : net.optimizer.state(i)) {
      // Version 1 keeps most of a half network's state in halves.
      const ArchivePath path{"updater_state", name, array.name};
      const nd::DataType own = net.parameters[i].dtype();
      const nd::Tensor values =
          nd::empty(array.storage.shape(), archive.holds(path, own) ? own : array.storage.dtype());
      archive.read(path, values);
      array.storage.assign(values);
    }
  }
}

}  // namespace

void ComputationGraph::save(const std::filesystem::path& file, bool withUpdaterState) const {
  ArchiveWriter archive;
  archive.attribute(kVersionAttribute, kVersion);
  archive.text({"config"}, toJson(toNode(config())));
  archive.text({"progress"}, toJson(toNode(progress())));
  if (withUpdaterState) archive.text({"epoch_scores"}, toJsonLine(toNode(impl_->network.epochScores)));
  if (preprocessing()) archive.text({"preprocessing"}, toJsonLine(toNode(*preprocessing())));
  if (!extras().isNull()) archive.text({"extras"}, toJsonLine(extras()));
  for (size_t i = 0; i < impl_->network.parameters.size(); ++i) {
    const std::string& name = impl_->network.topology.slots[i].name;
    archive.array({"parameters", name}, impl_->network.parameters[i]);
    if (!withUpdaterState) continue;
    for (const StateArray& array : impl_->network.optimizer.state(i))
      archive.array({"updater_state", name, array.name}, array.storage);
    const nd::Tensor& remainder = impl_->network.optimizer.remainder(i);
    if (remainder.defined()) archive.array({"remainders", name}, remainder);
  }
  writeFile(file, archive.finish());
}

ComputationGraph ComputationGraph::load(const std::filesystem::path& file) {
  requireFile(file);
  const auto foreign = [&] { return InputError({file}, "this is not a dl4cpp model file."); };
  if (!startsAsHdf5(file)) throw foreign();
  const ArchiveReader archive = reading(file, [&] { return ArchiveReader(file); });
  const std::optional<int64_t> version = reading(file, [&] { return archive.attribute(kVersionAttribute); });
  if (!version || *version < 1) throw foreign();
  if (*version > kVersion) {
    throw UnsupportedError({file}, str("the model file has format version ", *version, ", but this dl4cpp reads up to ",
                                       kVersion, ". Use a newer dl4cpp."));
  }

  const auto section = [&](const std::string& name, bool required) {
    return reading(file, [&] {
      return required || archive.has({name}) ? parseSavedJson(archive.text({name}), {str(file, '/', name)}) : Node();
    });
  };
  Topology topology(fromNode<GraphConfig>(section("config", true)));
  const double bytes =
      static_cast<double>(topology.numParams()) * static_cast<double>(nd::sizeOf(topology.config.dataType));
  reading(file, [&] {
    if (bytes > static_cast<double>(std::filesystem::file_size(file))) {
      throw InputError(str("it is too short for the ", byteSize(bytes), " of parameters that its config has."));
    }
  });

  ComputationGraph net(std::make_unique<Impl>(std::move(topology)));
  reading(file, [&] { readArrays(archive, net.impl_->network); });
  if (const Node scores = section("epoch_scores", false); !scores.isNull())
    net.impl_->network.epochScores = fromNode<EpochScores>(scores);
  net.setProgress(fromNode<Progress>(section("progress", true)));
  if (const Node fitted = section("preprocessing", false); !fitted.isNull()) {
    net.setPreprocessing(fromNode<data::Preprocessing>(fitted));
  }
  net.extras() = section("extras", false);
  return net;
}

bool ComputationGraph::isModelFile(const std::filesystem::path& file) {
  try {
    return startsAsHdf5(file) && ArchiveReader(file).attribute(kVersionAttribute).has_value();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace dl4cpp::nn
