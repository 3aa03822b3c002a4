#pragma once

#include <gmock/gmock.h>
#include <zlib.h>

#include "dl4cpp/data/preprocessing.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::data::test {

using dl4cpp::test::errorOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Names = std::vector<std::string>;
using Values = std::vector<double>;

inline const std::filesystem::path kFixtures = std::filesystem::absolute("tests/data/fixtures");

inline nd::Tensor tensor(const Values& values, nd::Shape shape) { return nd::array(values, std::move(shape)); }

inline auto near(const Values& expected) { return testing::Pointwise(testing::DoubleNear(1e-6), expected); }

inline std::vector<MultiDataSet> rest(MultiDataSetIterator& batches) {
  std::vector<MultiDataSet> sets;
  while (batches.hasNext()) sets.push_back(batches.next());
  return sets;
}

inline MultiDataSet all(const Part& part) {
  part.batches->seek(0, 0);
  return MultiDataSet::merge(rest(*part.batches));
}

inline Values featuresOf(const Part& part) { return all(part).features.at(0).toVector(); }
inline Values labelsOf(const Part& part) { return all(part).labels.at(0).toVector(); }

inline bool same(const MultiDataSet& a, const MultiDataSet& b) {
  const auto equal = [](const nd::Tensor& x, const nd::Tensor& y) { return x.equals(y); };
  return std::ranges::equal(a.features, b.features, equal) && std::ranges::equal(a.labels, b.labels, equal) &&
         a.metadata == b.metadata;
}

/// Returns the place of the InputError that `action` throws.
template <class Action>
Place placeOf(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.place();
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

/// A user's folder, with the `data` section of a config in it.
class Files : public testing::Test {
 protected:
  Splits open(const std::string& yaml) {
    options.warn = [this](const std::string& message) { warnings += message + '\n'; };
    return data::open(fromNode<DataConfig>(parseYaml(yaml, {"data.yaml", folder.path()})), options);
  }

  std::string refusal(const std::string& yaml) {
    return errorOf([&] { all(open(yaml).train); });
  }

  /// As a saved model would read the file.
  Part reopen(const Splits& splits, const std::filesystem::path& file, bool labels = true) {
    const auto saved = fromNode<Preprocessing>(parseJson(toJson(toNode(splits.preprocessing))));
    return saved.open(file, {.labels = labels, .warn = options.warn});
  }

  void writeGzip(const std::string& name, std::string_view content, int64_t repeats = 1) const {
    gzFile file = gzopen((folder / name).c_str(), "wb");
    for (int64_t i = 0; i < repeats; ++i) gzwrite(file, content.data(), content.size());
    gzclose(file);
  }

  dl4cpp::test::Scratch folder;
  OpenOptions options;
  std::string warnings;
};

}  // namespace dl4cpp::data::test
