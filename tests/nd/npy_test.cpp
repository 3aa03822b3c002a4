#include "dl4cpp/nd/npy.h"

#include <gmock/gmock.h>

#include "dl4cpp/core/internal/zip.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::nd::test {
namespace {

using dl4cpp::test::errorOf;
using dl4cpp::test::Scratch;
using testing::HasSubstr;

const char* const kFixture = "tests/nd/fixtures/numpy.npz";

std::string npyWith(std::string_view header, std::string_view elements = "") {
  return str("\x93NUMPY\1", '\0', static_cast<char>(header.size()), '\0', header, elements);
}

std::string npyOf(std::string_view descr, std::string_view shape) {
  return npyWith(str("{'descr': ", descr, ", 'fortran_order': False, 'shape': ", shape, "}"), "12345678");
}

TEST(Npy, ReadsWhatNumPyWrote) {
  const auto arrays = readNpz(kFixture);
  for (const char* name : {"float16", "float32", "float64", "int16", "uint8"}) {
    EXPECT_TRUE(arrays.at(name).equals(counting({2, 3}, parseDataType(name)))) << name;
  }
  EXPECT_TRUE(arrays.at("uint8").isContiguous(Order::F));
  EXPECT_TRUE(arrays.at("flags").equals(array<bool>({false, false, false, false, true, true}, {2, 3})));
  EXPECT_TRUE(arrays.at("scalar").equals(scalar(-7, DataType::Int64)));
  EXPECT_TRUE(arrays.at("empty").equals(zeros({0, 3})));
  EXPECT_TRUE(arrays.at("text").equals(array<std::string>({"", "naïve", "€😀"})));
  EXPECT_TRUE(arrays.at("bytes").equals(array<std::string>({"ab", "c"})));
}

TEST(Npy, WritesTheBytesThatNumPyDoes) {
  const ZipReader archive(kFixture);
  for (const char* name : {"float16.npy", "flags.npy", "scalar.npy", "empty.npy"}) {
    EXPECT_EQ(encodeNpy(decodeNpy(archive.read(name))), archive.read(name)) << name;
  }
}

TEST(Npy, EveryDtypeAndLayoutReadsBack) {
  const Scratch scratch;
  for (const DataType dtype : kNumericTypes) {
    const Tensor x = counting({2, 3, 4}, dtype);
    const Tensor expected = dtype == DataType::BFloat16 ? x.castTo(DataType::Float32) : x;
    for (const std::string& layout : kLayouts) EXPECT_TRUE(decodeNpy(encodeNpy(inLayout(x, layout))).equals(expected));
  }
  writeNpy(scratch / "x.npy", counting({5}));
  EXPECT_TRUE(readNpy(scratch / "x.npy").equals(counting({5})));

  const auto arrays = readNpz(kFixture);
  writeNpz(scratch / "copy.npz", arrays);
  const auto copies = readNpz(scratch / "copy.npz");
  for (const auto& [name, tensor] : arrays) EXPECT_TRUE(copies.at(name).equals(tensor)) << name;
  writeNpz(scratch / "none.npz", {});
  EXPECT_TRUE(readNpz(scratch / "none.npz").empty());
}

TEST(Npy, ReadsSomeRowsInEitherOrder) {
  const Scratch scratch;
  const ZipReader archive(kFixture);
  for (const char* name : {"float32.npy", "float64.npy", "text.npy"}) {
    const auto path = scratch.write(name, archive.read(name));
    const Tensor whole = readNpy(path);
    EXPECT_EQ(readNpyShape(path), whole.shape());
    EXPECT_TRUE(readNpyRows(path, 1, 1).equals(whole.slice(0, 1, 2))) << name;
    EXPECT_TRUE(readNpyRows(path, 0, 2).equals(whole.slice(0, 0, 2))) << name;
    EXPECT_EQ(readNpyRows(path, 2, 0).size(), 0);
    EXPECT_THAT(errorOf([&] { readNpyRows(path, 2, 2); }), HasSubstr("does not have 2 rows from row 2"));
  }
}

TEST(Npy, ReadsOtherWritersHeaders) {
  const std::string bytes = npyWith(R"({"shape":(2L,),"fortran_order":False,"descr":"b1"})", std::string("\7\0", 2));
  EXPECT_TRUE(decodeNpy(bytes).equals(array<bool>({true, false})));
}

TEST(Npy, BadFilesAreNamedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> table{
      {"", "is not an npy file"},
      {readFile(kFixture), "is a zip archive"},
      {"\x93NUMPY\x09\x01", "version 9"},
      {"\x93NUMPY\2\1\xff\xff\xff\xff", "over the limit"},
      {npyOf("'<f4'", "(3,)"), "shape [3] has 3 elements, but 2 follow"},
      {npyOf("'<f4'", "(1000000000000,)"), "is cut short"},
      {npyOf("'<f4'", "(4294967296, 4294967296)"), "64 bits"},
      {npyOf("'<f4'", "(-1,)"), "negative"},
      {npyOf("'<f4'", "(1.5,)"), "damaged"},
      {npyOf("'<c8'", "(1,)"), "\"<c8\" is not supported"},
      {npyOf("'|O'", "(1,)"), "pickled"},
      {npyOf("[('x', '<f4')]", "(1,)"), "structured"},
      {npyOf("'<U2'", "(1,)"), "not Unicode"},
      {npyWith("{'descr': '<f4'}"), "must have descr, fortran_order and shape"},
  };
  const Scratch scratch;
  for (const auto& [bytes, cause] : table) {
    const auto path = scratch.write("bad.npy", bytes);
    EXPECT_THAT(errorOf([&] { readNpy(path); }), testing::AllOf(HasSubstr("bad.npy: "), HasSubstr(cause)));
  }
  const std::string whole = encodeNpy(counting({3}));
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_THROW(decodeNpy(whole.substr(0, size)), InputError);
  for (size_t i = 0; i < whole.size(); ++i) {
    for (const char damage : std::string_view("9-'(,U\xff")) {
      try {
        EXPECT_LE(decodeNpy(std::string(whole).replace(i, 1, 1, damage)).size(), 3);
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), testing::StartsWith("npy data: "));
      }
    }
  }
  EXPECT_THAT(errorOf([] { encodeNpy(array<std::string>({"caf\xe9"})); }), HasSubstr("is not UTF-8"));
}

}  // namespace
}  // namespace dl4cpp::nd::test
