#include "dl4cpp/interop/keras.h"

#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>

#include "dl4cpp/core/file.h"
#include "fuzz/target.h"
#include "fuzz/targets/use.h"
#include "keras/hdf5.h"

// The part `hdf5` of an input outlines a file as JSON: a group is a map, an array is its shape, and an attribute is a
// list of texts. With `config.json` and `metadata.json` it makes a `.keras` folder; otherwise the other parts are its
// root's attributes.
namespace dl4cpp::fuzz {
namespace {

using interop::keras::Hdf5File;

constexpr const char* kWeights = "model.weights.h5";

void fill(HighFive::Group group, const Node& outline) {
  for (const Node& entry : outline.entries()) {
    if (entry.isMap()) {
      fill(group.createGroup(entry.key()), entry);
    } else if (entry.size() > 0 && entry.items()[0].isString()) {
      group.createAttribute(entry.key(), fromNode<std::vector<std::string>>(entry));
    } else {
      const nd::Tensor values = nd::full(fromNode<nd::Shape>(entry), 0.25, nd::DataType::Float32);
      const HighFive::DataSpace space(values.shape().begin(), values.shape().end());
      group.createDataSet<float>(entry.key(), space).write_raw(static_cast<const float*>(values.rawData()));
    }
  }
}

void writeHdf5(const std::filesystem::path& path, const Node& outline) {
  const HighFive::SilenceHDF5 quiet;
  try {
    fill(HighFive::File(path.string(), HighFive::File::Truncate).getGroup("/"), outline);
  } catch (const HighFive::Exception& error) {
    throw InputError(error.what());  // Not every outline can be a file's.
  }
}

void readKeras(std::string_view input) {
  Parts parts = splitParts(input);
  Node outline = parseJson(parts["hdf5"]);
  parts.erase("hdf5");
  if (parts.contains("config.json")) {
    for (const char* name : {"config.json", "metadata.json"}) scratchFile(str("keras/", name), parts[name]);
    writeHdf5(scratchPath("keras") / kWeights, outline);
    return use(interop::importKeras(scratchPath("keras")));
  }
  for (const auto& [name, text] : parts) outline.set(name, Node::list({text}));
  writeHdf5(scratchPath("keras.h5"), outline);
  use(interop::importKeras(scratchPath("keras.h5")));
}

/// Without the groups that hold no array.
Node outlineOf(const HighFive::Group& group, const Hdf5File& file) {
  Node outline = Node::map();
  for (const std::string& name : group.listObjectNames()) {
    if (group.getObjectType(name) == HighFive::ObjectType::Dataset) {
      outline.set(name, Node::listOf(group.getDataSet(name).getDimensions()));
    } else if (const Node inner = outlineOf(group.getGroup(name), file); inner.size() > 0) {
      if (!name.starts_with("optimizer")) outline.set(name, inner);
    }
  }
  const auto names = file.texts(group.getPath(), "weight_names");
  if (names && !names->empty()) outline.set("weight_names", Node::listOf(*names));
  return outline;
}

/// Takes out keys that the importer does not read, on which most changes would otherwise be spent.
void dropUnread(Node& node) {
  if (node.isList()) std::ranges::for_each(node.items(), dropUnread);
  if (!node.isMap()) return;
  Node kept = Node::map();
  for (const Node& entry : node.entries()) {
    if (entry.key().ends_with("_initializer")) continue;
    Node value = entry;
    dropUnread(value);
    kept.append(entry.key(), value);
  }
  node = kept;
}

std::string kerasSeedOf(const std::string& name, const std::string& bytes) {
  Parts parts = name.ends_with(".keras") ? readZip(scratchFile("seed.zip", bytes)) : Parts{{kWeights, bytes}};
  const auto path = scratchFile("seed.h5", parts[kWeights]);
  const Hdf5File file = Hdf5File::fromBytes(parts[kWeights], bytes.size());
  parts.erase(kWeights);
  for (const char* attribute : {"model_config", "training_config", "keras_version"}) {
    if (const auto texts = file.texts("/", attribute); texts && name.ends_with(".h5")) parts[attribute] = texts->at(0);
  }
  for (auto& [part, text] : parts) {
    Node json;
    if (!text.starts_with('{') || !accepts([&] { json = parseJson(text); })) continue;
    dropUnread(json);
    text = toJsonLine(json);
  }
  parts["hdf5"] = toJsonLine(outlineOf(HighFive::File(path.string()).getGroup("/"), file));
  return joinParts(parts);
}

Inputs kerasSeeds() {
  Inputs seeds;
  for (const auto& archive : filesIn("tests/interop/keras/fixtures", ".zip")) {
    for (const auto& [name, bytes] : readZip(archive)) {
      if (name.ends_with("/model.h5") || name.ends_with("/model.keras")) seeds.push_back(kerasSeedOf(name, bytes));
    }
  }
  return seeds;
}

const bool kHasKeras = addTarget("keras", {readKeras, kerasSeeds});

}  // namespace
}  // namespace dl4cpp::fuzz
