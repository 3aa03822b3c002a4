#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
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
    const ZipReader archive(
        str(kDl4jFixtures, "/dl4j-", release, name.starts_with("random_") ? "-random" : "", ".zip"));
    model_ = scratch_.write("model.zip", archive.read(name + ".zip"));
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

/// Writes a copy of the fixture's model with one entry changed, or left out if it becomes empty.
inline std::filesystem::path edited(const Dl4jFixture& fixture, const std::string& entry,
                                    const std::function<void(std::string&)>& edit) {
  const ZipReader zip(fixture.model());
  std::vector<std::pair<std::string, std::string>> entries;
  for (const std::string& name : zip.names()) {
    std::string bytes = zip.read(name);
    if (name == entry) edit(bytes);
    if (!bytes.empty()) entries.emplace_back(name, std::move(bytes));
  }
  writeZip(fixture.scratch() / "edited.zip", entries);
  return fixture.scratch() / "edited.zip";
}

inline std::filesystem::path replaced(const Dl4jFixture& fixture, const std::string& from, const std::string& to) {
  return edited(fixture, "configuration.json", [&](std::string& json) {
    ASSERT_THAT(json, testing::HasSubstr(from));
    for (size_t at = 0; (at = json.find(from, at)) != std::string::npos; at += to.size()) {
      json.replace(at, from.size(), to);
    }
  });
}

}  // namespace dl4cpp::test
