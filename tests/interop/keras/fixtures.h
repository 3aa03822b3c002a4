#pragma once

#include <gtest/gtest.h>

#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nn/computation_graph.h"
#include "support/unpacked.h"

// The fixtures, and Keras's results for them, come from fixtures/make.py.
namespace dl4cpp::test::keras {

using std::filesystem::path;

/// The folder that a zip of fixtures is unpacked to.
inline path fixtures(const std::string& name) { return unpacked(str("tests/interop/keras/fixtures/", name, ".zip")); }

inline nd::Tensors arrays(const path& folder, const char* prefix) {
  nd::Tensors found;
  for (path file; exists(file = folder / str(prefix, found.size(), ".npy"));) found.push_back(nd::readNpy(file));
  return found;
}

inline void expectOutputs(const nn::ComputationGraph& net, const path& folder, const char* prefix, double tolerance) {
  const nd::Tensors outputs = net.output(arrays(folder, "in"));
  const nd::Tensors expected = arrays(folder, prefix);
  ASSERT_EQ(outputs.size(), expected.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    SCOPED_TRACE(str("output ", i, ", ", net.config().model.outputs[i]));
    EXPECT_EQ(outputs[i].dtype(), expected[i].dtype());
    ASSERT_EQ(outputs[i].shape(), expected[i].shape());
    EXPECT_LE(nd::max(nd::abs(outputs[i] - expected[i]) / (nd::abs(expected[i]) + 1)).item(), tolerance);
  }
}

/// An archive of the fixture `fit_classifier` with another config.
inline path withConfig(const Scratch& scratch, const std::function<void(Node&)>& change) {
  const ZipReader zip(fixtures("keras3") / "fit_classifier" / "model.keras");
  Node config = parseJson(zip.read("config.json"));
  change(config);
  writeZip(scratch / "changed.keras", {{"config.json", toJson(config)},
                                       {"metadata.json", zip.read("metadata.json")},
                                       {"model.weights.h5", zip.read("model.weights.h5")}});
  return scratch / "changed.keras";
}

inline std::vector<Node>& layersOf(Node& model) { return model.find("config")->find("layers")->items(); }

}  // namespace dl4cpp::test::keras
