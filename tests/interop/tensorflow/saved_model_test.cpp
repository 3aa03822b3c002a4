#include <gmock/gmock.h>

#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/interop/tensorflow.h"
#include "dl4cpp/nd/npy.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::interop {
namespace {

/// make_saved_models.py writes the archive.
class SavedModels : public testing::Test {
 protected:
  std::filesystem::path zipped(const std::string& name) const {
    return scratch_.write(name + ".zip", archive_.read(name + ".zip"));
  }

  std::filesystem::path unzipped(const std::string& name) const {
    const ZipReader zip(zipped(name));
    for (const std::string& entry : zip.names()) {
      if (!entry.ends_with('/')) scratch_.write(entry, zip.read(entry));
    }
    return scratch_ / name;
  }

  ZipReader archive_{"tests/interop/tensorflow/fixtures/saved-models.zip"};
  test::Scratch scratch_;
};

TEST_F(SavedModels, AgreeWithTensorFlow) {
  int outputs = 0;
  for (const std::filesystem::path entry : archive_.names()) {
    if (entry.extension() != ".npz") continue;
    SCOPED_TRACE(entry);
    const std::string name = entry.stem().stem();
    const nd::NamedTensors arrays = nd::readNpz(scratch_.write("arrays.npz", archive_.read(entry.string())));
    nd::NamedTensors inputs;
    for (const auto& [key, array] : arrays) {
      if (key.starts_with("in/")) inputs[key.substr(3)] = array;
    }
    for (const std::filesystem::path& model : {zipped(name), unzipped(name)}) {
      EXPECT_TRUE(isTensorFlowModel(model));
      try {
        const auto results = importSavedModel(model, entry.stem().extension().string().substr(1)).run(inputs);
        for (const auto& [key, array] : arrays) {
          if (!key.starts_with("out/")) continue;
          EXPECT_TRUE(nd::test::areClose(results[key.substr(4)], array, 1e-5)) << key;
          ++outputs;
        }
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    }
  }
  EXPECT_GE(outputs, 24);
}

TEST_F(SavedModels, ListTheirSignaturesWhereNoneIsTheDefault) {
  for (const char* signature : {"", "serve"}) {
    EXPECT_THAT(test::errorOf([&] { importSavedModel(zipped("module"), signature); }),
                testing::AllOf(testing::HasSubstr("encode"), testing::HasSubstr("judge")));
  }
}

TEST_F(SavedModels, NameTheFileThatIsDamagedOrMissing) {
  for (const std::string file :
       {"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"}) {
    const std::filesystem::path folder = unzipped("module");
    const auto refusal = [&] { return test::errorOf([&] { importSavedModel(folder, "encode"); }); };
    const std::string bytes = readFile(folder / file);
    const auto namesIt = testing::HasSubstr(std::filesystem::path(file).filename());
    writeFile(folder / file, bytes.substr(0, 20));
    EXPECT_THAT(refusal(), namesIt);
    if (file != "saved_model.pb") {
      writeFile(folder / file, std::string(bytes).replace(0, 60, 60, 'x'));
      EXPECT_THAT(refusal(), namesIt);
    }
    std::filesystem::remove(folder / file);
    EXPECT_THAT(refusal(), namesIt);
  }
}

}  // namespace
}  // namespace dl4cpp::interop
