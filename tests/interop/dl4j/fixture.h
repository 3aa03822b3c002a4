#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/data/dataset.h"
#include "support/scratch.h"

namespace dl4cpp::test {

inline constexpr const char* kDl4jFixtures = "tests/interop/fixtures";

/// A model file that DL4J wrote, and the results that DL4J got from it. tests/oracle/record makes them.
class Dl4jFixture {
 public:
  explicit Dl4jFixture(const std::string& name, const std::string& release = "1.0.0-M2.1") {
    const ZipReader archive(str(kDl4jFixtures, "/dl4j-", release, ".zip"));
    std::string bytes = archive.read(name + ".zip");
    // Only its date tells a file of beta7 from a later one, so it gets one from that time: 1 June 2020.
    if (release == "1.0.0-beta7") bytes.replace(12, 2, "\xC1\x50");
    model_ = scratch_.write("model.zip", bytes);
    results_ = parseJson(archive.read(name + ".json"));
  }

  const std::filesystem::path& model() const { return model_; }
  const Scratch& scratch() const { return scratch_; }
  const Node& results() const { return results_; }
  bool has(std::string_view key) const { return results_.find(key) != nullptr; }

  /// Empty if the case has none.
  nd::Tensors arrays(std::string_view key) const {
    nd::Tensors all;
    if (!has(key)) return all;
    for (const Node& array : results_.at(key).items()) {
      all.push_back(nd::array(fromNode<std::vector<double>>(array.items()[1]), fromNode<nd::Shape>(array.items()[0])));
    }
    return all;
  }
  nd::Tensor vector(std::string_view key) const { return arrays(key).at(0).reshape({-1}); }

  data::MultiDataSet batch() const {
    return {arrays("features"), arrays("labels"), arrays("featuresMasks"), arrays("labelsMasks")};
  }

 private:
  Scratch scratch_;
  std::filesystem::path model_;
  Node results_;
};

}  // namespace dl4cpp::test
