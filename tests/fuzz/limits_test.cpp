// Inputs that are too large to keep as files. This program has 32 MiB of memory; see target.cpp.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <zlib.h>

#include <highfive/H5File.hpp>
#include <sstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/core/node.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/interop/keras.h"
#include "dl4cpp/interop/tensorflow.h"
#include "fuzz/target.h"
#include "support/errors.h"

namespace dl4cpp::fuzz {
namespace {

using test::errorOf;
using testing::HasSubstr;

std::string repeated(std::string_view part, size_t times) {
  std::string text;
  while (times-- > 0) text += part;
  return text;
}

std::string refusalOf(const char* target, const std::string& input) {
  return errorOf([&] { targets().at(target).read(input); });
}

TEST(Limits, YamlBracketsAreCountedBeforeTheParserHoardsThem) {
  EXPECT_THAT(refusalOf("config", "\n" + repeated("[", 1'000'000)), HasSubstr(":2:10001: nested deeper"));
  EXPECT_EQ(parseYaml(quote(repeated("[", 1000))).asString().size(), 1000);
}

TEST(Limits, AZipEntryMustFitInMemory) {
  const ZipReader zip(scratchZip({{"large", std::string(size_t{17} << 20, ' ')}}));
  EXPECT_THAT(errorOf([&] { zip.read("large"); }), HasSubstr("over half of the memory"));
}

TEST(Limits, EmptyTensorFlowNodesCannotFillTheMemory) {
  const std::string binary = "\n\6\n\1a\22\1b" + repeated({"\n\0", 2}, 1'000'000);
  for (const std::string& graph : {binary, repeated("node{}", 300'000)}) {
    EXPECT_THAT(refusalOf("tensorflow", graph), HasSubstr("past the limit of 8 MiB"));
  }
}

TEST(Limits, ARepeatedValueCannotMakeAShapeOfAMillionAxes) {
  std::istringstream text(R"(
      node { name: 'n' op: 'Const'
             attr { key: 'value' value { tensor { dtype: DT_INT32 tensor_shape { dim { size: 1000000 } } int_val: 1 } } } }
      node { name: 'y' op: 'Reshape' input: ['n', 'n'] })");
  EXPECT_THAT(errorOf([&] { interop::importTensorFlow(text).run(); }), HasSubstr("too many for the memory"));
}

std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs,
                 const std::string& more = "") {
  std::string text = str("{ name: '", name, "' op: '", op, "' ", more);
  for (const std::string& input : inputs) text += str(" input: '", input, '\'');
  return text + " }\n";
}

std::string attr(const char* key, const std::string& value) {
  return str("attr { key: '", key, "' value { ", value, " } } ");
}

std::string constant(const std::string& name, const char* dtype, const nd::Shape& shape, const std::string& values) {
  std::string sizes;
  for (const int64_t size : shape) sizes += str("dim { size: ", size, " } ");
  return "node " + node(name, "Const", {},
                        attr("value", str("tensor { dtype: ", dtype, " tensor_shape { ", sizes, "} ", values, " }")));
}

std::string integers(const std::string& name, const nd::Shape& values) {
  return constant(name, "DT_INT64", {std::ssize(values)}, str("int64_val: ", values));
}

/// Ones that take no memory.
std::string filled(const std::string& name, const nd::Shape& shape) {
  return integers(name + "/shape", shape) + constant(name + "/one", "DT_FLOAT", {}, "float_val: 1") + "node " +
         node(name, "Fill", {name + "/shape", name + "/one"});
}

std::string refusalOfGraph(const std::string& graph) {
  std::istringstream text(graph);
  return errorOf([&] { interop::importTensorFlow(text).run(); });
}

TEST(Limits, TensorFlowConstantsMustFitInMemoryTogether) {
  std::string many;
  for (int i = 0; i < 100; ++i) many += constant(str('c', i), "DT_FLOAT", {1'000'000}, "float_val: [1, 2]");
  const std::string text = str("string_val: '", repeated("a", 1000), '\'');
  for (const std::string& graph : {many, constant("c", "DT_STRING", {100'000}, text)}) {
    EXPECT_THAT(refusalOfGraph(graph), HasSubstr("the constants are past the limit of 16 MiB"));
  }
}

TEST(Limits, TensorFlowCallsAndOutputsCannotMultiplyNodesPastTheMemory) {
  // Each of six functions calls the one before it three times, by nodes whose names start with `prefix`.
  const auto calls = [](const std::string& innermost, const std::string& prefix = "") {
    const auto function = [](int level, const std::string& nodes, const std::string& last) {
      return str("function { signature { name: 'f", level, "' input_arg { name: 'a' } output_arg { name: 'r' } } ",
                 nodes, "ret { key: 'r' value: '", last, "' } }\n");
    };
    std::string library = function(0, "node_def " + innermost, "n");
    for (int level = 1; level <= 6; ++level) {
      std::string nodes;
      for (int i = 0; i < 3; ++i) {
        nodes += "node_def " + node(str(prefix, i), str('f', level - 1), {i == 0 ? "a" : str(prefix, i - 1)});
      }
      library += function(level, nodes, prefix + '2');
    }
    return str(filled("x", {1}), "node ", node("y", "f6", {"x"}), "library { ", library, '}');
  };
  std::istringstream modest(calls(node("n", "Neg", {"a"})));
  EXPECT_EQ(interop::importTensorFlow(modest).result().item(), -1);

  const std::string split = filled("x", {100'000}) + "node " + node("y", "Unpack", {"x"}, attr("num", "i: 100000"));
  for (const std::string& graph :
       {calls(node("n", "Neg", {"a"}), repeated("q", 2000)),
        calls(node("n", "AddN", std::vector<std::string>(1000, "a"))),
        calls(node("n", "Neg", {"a"}, attr("s", str("s: '", repeated("q", 50'000), '\'')))), split}) {
    EXPECT_THAT(refusalOfGraph(graph), HasSubstr("written out, the nodes are past the limit of 8 MiB"));
  }
}

TEST(Limits, ATensorFlowOpDoesNotWorkThroughMoreThanFitsInMemory) {
  const auto op = [](const char* name, const std::vector<std::string>& inputs, const std::string& more = "") {
    return "node " + node("y", name, inputs, more);
  };
  const std::string pixel = filled("x", {1, 1, 1, 1});
  const auto crops = [&](int64_t count, const nd::Shape& sides) {
    return pixel + filled("b", {count, 4}) + integers("i", nd::Shape(count)) + integers("s", sides) +
           op("CropAndResize", {"x", "b", "i", "s"});
  };
  const std::vector<std::pair<std::string, const char*>> cases{
      {pixel + integers("s", {1, 1'000'000}) + op("ResizeBicubic", {"x", "s"}), "of an image"},
      {crops(10'000, {1, 1}), "boxes"},
      {crops(1, {1, 1'000'000}), "columns of crops"},
      {crops(10, {1000, 1000}), "values of crops"},
      {filled("b", {1'000'000, 4}) + filled("s", {1'000'000}) + integers("n", {1}) +
           op("NonMaxSuppression", {"b", "s", "n"}),
       "boxes"},
      {pixel + op("MaxPool", {"x"}, attr("ksize", "list { i: [1, 30000, 30000, 1] }") + attr("padding", "s: 'SAME'")),
       "of a window"},
      {filled("x", {1'000'000}) + op("TensorListFromTensor", {"x", "x/shape"}), "of a list"},
      {integers("n", {1'000'000}) + op("TensorListReserve", {"n", "n"}, attr("element_dtype", "type: DT_FLOAT")),
       "of a list"}};
  for (const auto& [graph, things] : cases) {
    EXPECT_THAT(refusalOfGraph(graph), HasSubstr(str(things, " are too many for the memory")));
  }
}

std::string deflated(const std::string& bytes) {
  std::string packed(compressBound(bytes.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return packed.substr(0, size);
}

std::string bigEndian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

TEST(Limits, TheTextsOfAPngFileAreNotUnpacked) {
  const auto peakKilobytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const std::string text = str("zTXtk", '\0', '\0', deflated(std::string(7'000'000, 'a')));
  const std::string chunk = bigEndian(text.size() - 4) + text +
                            bigEndian(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
  constexpr size_t kEndOfHeader = 33;
  const std::string png = data::encodePng(nd::full({1, 1, 1}, 7)).insert(kEndOfHeader, repeated(chunk, 300));
  const int64_t before = peakKilobytes();
  EXPECT_EQ(data::loadImage(scratchFile("texts.png", png)).item(), 7);
  EXPECT_LT(peakKilobytes() - before, 100'000);
}

TEST(Limits, AJpegFileMustBeLongEnoughForItsSize) {
  std::string jpeg = readFile("tests/data/fixtures/images/grey.jpg");
  const size_t frame = jpeg.find("\xFF\xC0");
  jpeg.replace(frame + 5, 4, bigEndian(2800 << 16 | 2800));
  for (const char coding : {'\xC0', '\xC9'}) {  // Huffman and arithmetic.
    jpeg[frame + 1] = coding;
    EXPECT_THAT(errorOf([&] { data::loadImage(scratchFile("large.jpg", jpeg)); }), HasSubstr("Premature end of input"));
  }
}

using Sizes = std::vector<hsize_t>;

HighFive::DataSet addChunked(HighFive::File& file, const std::string& name, const Sizes& sizes, const Sizes& chunk) {
  HighFive::DataSetCreateProps properties;
  properties.add(HighFive::Chunking(chunk));
  properties.add(HighFive::Deflate(1));
  return file.createDataSet<float>(name, HighFive::DataSpace(sizes.begin(), sizes.end()), properties);
}

/// A file with one array, whose first `written` chunks each inflate to so many zero bytes.
std::filesystem::path zerosInChunks(const std::string& name, const Sizes& sizes, const Sizes& chunk, hsize_t written,
                                    size_t bytes) {
  HighFive::File file(scratchPath("zeros.h5").string(), HighFive::File::Truncate);
  const HighFive::DataSet set = addChunked(file, name, sizes, chunk);
  const std::string packed = deflated(std::string(bytes, '\0'));
  for (Sizes offset(2); offset[0] < written * chunk[0]; offset[0] += chunk[0]) {
    EXPECT_GE(H5Dwrite_chunk(set.getId(), H5P_DEFAULT, 0, offset.data(), packed.size(), packed.data()), 0);
  }
  return scratchPath("zeros.h5");
}

data::Splits openHdf5(const std::filesystem::path& file) {
  return data::open(fromNode<data::DataConfig>(parseYaml(str("train: {path: ", file, ", features: x, labels: x}"))));
}

TEST(Limits, AnHdf5DataSetIsJudgedByItsChunks) {
  const auto refusal = [](const std::filesystem::path& file) { return errorOf([&] { openHdf5(file); }); };
  EXPECT_THAT(refusal(zerosInChunks("x", {1ULL << 40, 4}, {1, 4}, 1, 16)), HasSubstr("the file holds only"));
  EXPECT_THAT(refusal(zerosInChunks("x", {2, 100'000}, {1, 1}, 0, 0)), HasSubstr("more than 32768 chunks"));
  EXPECT_THAT(refusal(zerosInChunks("x", {2, 2}, {2, 2}, 1, 4 << 20)), HasSubstr("or it is damaged"));
}

TEST(Limits, ManyHdf5ChunksAreReadAFewAtATime) {
  std::vector<float> values(5000);
  std::iota(values.begin(), values.end(), 0.5F);
  {
    HighFive::File file(scratchPath("rows.h5").string(), HighFive::File::Truncate);
    addChunked(file, "x", {2500, 2}, {3, 1}).write_raw(values.data());
  }
  std::vector<float> read;
  for (const data::Part part = openHdf5(scratchPath("rows.h5")).train; part.batches->hasNext();) {
    std::ranges::copy(part.batches->next().features[0].toVector<float>(), std::back_inserter(read));
  }
  std::ranges::sort(read);
  EXPECT_EQ(read, values);
}

TEST(Limits, KerasWeightsCannotUnpackWithoutEnd) {
  const auto refusal = [](auto... layout) {
    const std::string config = R"({"class_name": "Sequential", "config": {"layers": [{"class_name": "Dense",
        "config": {"name": "d", "trainable": true, "batch_shape": [null, 2], "units": 2, "use_bias": false}}]}})";
    const std::string weights = readFile(zerosInChunks("layers/dense/vars/0", layout...));
    return errorOf([&] {
      interop::importKeras(
          scratchZip({{"config.json", config}, {"metadata.json", "{}"}, {"model.weights.h5", weights}}));
    });
  };
  EXPECT_THAT(refusal(Sizes{1 << 20, 1 << 20}, Sizes{1, 4}, 1, 16), HasSubstr("does not hold that many values"));
  EXPECT_THAT(refusal(Sizes{7168, 1024}, Sizes{1024, 1024}, 7, 4 << 20), HasSubstr("over 100 times the file's size"));
  EXPECT_THAT(refusal(Sizes{50'000, 1}, Sizes{1, 1}, 100, 4), HasSubstr("more than 32768 chunks"));
  EXPECT_THAT(refusal(Sizes{2, 2}, Sizes{2, 2}, 1, 4 << 20), HasSubstr("damaged"));
}

TEST(Limits, AnIdxFileOfTooHighARankIsToldSo) {
  EXPECT_THAT(refusalOf("idx", {"\0\0\10\310", 4}), HasSubstr("rank 200 is over the limit"));
}

TEST(Limits, ADl4jNetworkHasAtMostTenThousandLayers) {
  const std::string json = str(R"({"confs": [)", repeated("{},", 10'000), "{}]}");
  EXPECT_THAT(refusalOf("dl4j", joinParts({{"configuration.json", json}})), HasSubstr("limit of 10000 layers"));
}

}  // namespace
}  // namespace dl4cpp::fuzz
