#include <hdf5.h>

#include <fstream>

#include "dl4cpp/nd/npy.h"
#include "nn/networks.h"
#include "support/scratch.h"

namespace dl4cpp::nn::testbed {
namespace {

/// sum |p - y|^power
class PowerLoss : public LossFunction {
 public:
  explicit PowerLoss(double power = 2) : power_(power) {}
  Tensor terms(const Tensor& y, const Prediction& p) const override { return nd::pow(nd::abs(p.output - y), power_); }
  void fields(Fields& f) override { f("power", power_, "The exponent."); }

 private:
  double power_;
};

ComputationGraph trained(const GraphConfig& config) {
  ComputationGraph net(config);
  data::ListDataSetIterator batches(batch(), 4);
  net.fit(batches, 2);
  return net;
}

/// Opens the file with HDF5 itself, for `edit` to change.
void tamper(const std::filesystem::path& path, const std::function<void(hid_t)>& edit) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
  ASSERT_GE(file, 0);
  edit(file);
  H5Fclose(file);
}

TEST(ModelFile, ALoadedNetworkTrainsOnIdentically) {
  const test::Scratch folder;
  for (const DataType dtype : {DataType::Float64, DataType::Float32, DataType::Float16, DataType::BFloat16}) {
    ComputationGraph net = trained(
        perceptron(builder().dataType(dtype).updater(Adam(0.01)).dropRate(0.1).addLayer("a/b %.", Dense().nOut(4))));
    net.extras().set("note", "größer");
    net.setPreprocessing(data::Preprocessing(
        {{.shape = {4}}}, {{.task = data::Task::Classification, .size = 3, .names = {"a", "b", "c"}}}));
    net.save(folder / "model.h5");
    EXPECT_TRUE(ComputationGraph::isModelFile(folder / "model.h5"));

    ComputationGraph loaded = ComputationGraph::load(folder / "model.h5");
    EXPECT_EQ(toNode(loaded.config()), toNode(net.config()));
    EXPECT_EQ(loaded.progress(), net.progress());
    EXPECT_EQ(loaded.extras(), net.extras());
    data::ListDataSetIterator batches(batch(), 4);
    EXPECT_THAT(loaded.evaluate(batches).names(), ::testing::ElementsAre("a", "b", "c"));
    net.fit(batches);
    loaded.fit(batches);
    EXPECT_TRUE(loaded.params().equals(net.params()));
    EXPECT_TRUE(loaded.updaterState().equals(net.updaterState()));

    net.save(folder / "model.h5", false);
    EXPECT_EQ(nd::normMax(ComputationGraph::load(folder / "model.h5").updaterState()).item(), 0);
  }
}

// These files were written by the first release and are never written again: every later one must open them.
TEST(ModelFile, OpensVersionOne) {
  for (const auto& [name, tolerance] : {std::pair{"checkpoint", 1e-6}, {"images", 2e-3}, {"sequences", 1e-12}}) {
    SCOPED_TRACE(name);
    ComputationGraph net = ComputationGraph::load(str("tests/nn/format-1/", name, ".h5"));
    NamedTensors known = nd::readNpz(str("tests/nn/format-1/", name, ".npz"));
    EXPECT_LT(distance(net.outputSingle(known["input"]), known["output"]), tolerance);
    EXPECT_EQ(std::ssize(net.preprocessing().value().outputs().at(0).names), known["output"].dim(1));
    EXPECT_GT(net.progress().iteration, 0);
    EXPECT_GT(nd::normMax(net.updaterState()).item(), 0);
    net.fit(data::DataSet{known["input"], classes(known["output"].shape())});
    EXPECT_FALSE(net.outputSingle(known["input"]).equalsWithEps(known["output"], tolerance));
  }
}

TEST(ModelFile, HoldsAUsersLayersAndLossesOnceTheyAreRegistered) {
  const test::Scratch folder;
  struct Mine : LayerOf<Mine> {
    InputType setUp(nn::Setup& setup) override { return setup.input(); }
    Tensor forward(Pass& pass) const override { return nd::sin(pass.input()); }
  };
  const ComputationGraph net = trained(builder().addLayer(Mine()).addLayer(Output(PowerLoss(3)).nOut(3)).build());
  EXPECT_THAT(errorOf([&] { net.save(folder / "model.h5"); }), HasSubstr("registry"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));

  Layer::registry().add<Mine>("test_sine", "The sine.");
  LossFunction::registry().add<PowerLoss>("test_power", "A power of the error.");
  net.save(folder / "model.h5");
  const double expected = nd::sum(nd::cube(nd::abs(net.outputSingle(batch().features) - batch().labels))).item() / 6;
  EXPECT_NEAR(ComputationGraph::load(folder / "model.h5").score(batch()), expected, 1e-12);
}

TEST(ModelFile, DamageIsRefusedOrHarmless) {
  const test::Scratch folder;
  const ComputationGraph net = trained(perceptron(builder().updater(Adam())));
  net.save(folder / "model.h5");
  const std::string bytes = readFile(folder / "model.h5");
  const auto load = [&](const std::string& content) {
    std::ofstream(folder / "bad.h5", std::ios::binary) << content;
    return ComputationGraph::load(folder / "bad.h5");
  };
  EXPECT_THAT(errorOf([&] { load(""); }), HasSubstr("bad.h5: this is not a dl4cpp model file"));
  for (const size_t length : {size_t{20}, bytes.size() / 2, bytes.size() - 1}) {
    EXPECT_THAT(errorOf([&] { load(bytes.substr(0, length)); }), HasSubstr("bad.h5: the model file is damaged"));
  }

  int refused = 0;
  for (size_t at = 0; at < bytes.size(); at += 29) {
    std::string flipped = bytes;
    flipped[at] ^= 0x10;
    try {
      const ComputationGraph loaded = load(flipped);
      EXPECT_TRUE(loaded.params().equals(net.params()) && loaded.updaterState().equals(net.updaterState())) << at;
      EXPECT_EQ(loaded.progress(), net.progress());
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(ModelFile, RefusesNewerVersionsAndLinks) {
  const test::Scratch folder;
  const ComputationGraph net(perceptron());
  net.save(folder / "other.h5");
  net.save(folder / "model.h5");
  tamper(folder / "model.h5", [&](hid_t file) {
    H5Ldelete(file, "parameters", H5P_DEFAULT);
    H5Lcreate_external((folder / "other.h5").c_str(), "parameters", file, "parameters", H5P_DEFAULT, H5P_DEFAULT);
  });
  EXPECT_THAT(errorOf([&] { ComputationGraph::load(folder / "model.h5"); }), HasSubstr("/parameters is a link"));

  tamper(folder / "model.h5", [](hid_t file) {
    const int version = 3;
    const hid_t attribute = H5Aopen(file, "dl4cpp_format_version", H5P_DEFAULT);
    H5Awrite(attribute, H5T_NATIVE_INT, &version);
    H5Aclose(attribute);
  });
  EXPECT_THAT(errorOf<UnsupportedError>([&] { ComputationGraph::load(folder / "model.h5"); }),
              HasSubstr("format version 3"));

  tamper(folder / "model.h5", [](hid_t file) { H5Adelete(file, "dl4cpp_format_version"); });
  EXPECT_FALSE(ComputationGraph::isModelFile(folder / "model.h5"));
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
