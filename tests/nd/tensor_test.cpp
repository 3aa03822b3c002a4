#include "dl4cpp/nd/tensor.h"
#include "dl4cpp/core/internal/memory.h"

#include <gmock/gmock.h>

#include <thread>

#include "dl4cpp/nd/eigen.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/workspace.h"
#include "nd/tensors.h"
#include "support/errors.h"

namespace dl4cpp::nd::test {
namespace {

using dl4cpp::test::errorOf;
using testing::HasSubstr;
using enum DataType;

TEST(Tensor, ViewsShareElementsAndCopiesDoNot) {
  const Tensor x = zeros({2, 3});
  for (const Tensor& view : {x.reshape({6}), x.transpose(), x.expandDims(1), reverse(x), split(x, 1, 0)[0]}) {
    view += 1;
  }
  for (const Tensor& copy : {x.dup(), tile(x, {1, 1}), concat({x}, 0), pad(x, {0, 0}, {0, 0}, PadMode::Reflect),
                             sum(x[0][0]), zerosLike(x), x.transpose().reshape({6})}) {
    copy.assign(-1);
  }
  x.slice(1, 0, kEnd, 2)[1].assign(9);
  EXPECT_EQ(x.toVector(), (Values{5, 5, 5, 9, 5, 9}));
}

TEST(Tensor, OrdersDifferInMemoryOnly) {
  const Tensor f = counting({2, 3}).dup(Order::F);
  EXPECT_EQ(f.strides(), (Strides{1, 2}));
  EXPECT_EQ(f.data<float>()[1], 3);
  EXPECT_TRUE(f.isContiguous(Order::F) && !f.isContiguous() && f.contiguous().isContiguous());
  EXPECT_TRUE(f.equals(counting({2, 3})));
}

TEST(Tensor, WritesAreRightWhenOperandsOverlap) {
  const Tensor x = counting({200});
  x.slice(0, 1) += x.slice(0, 0, -1);
  EXPECT_TRUE(x.equals(relu(2 * counting({200}) - 1)));

  const Tensor matrix = counting({3, 3});
  matrix.assign(matrix.transpose());
  EXPECT_EQ(matrix.toVector(), (Values{0, 3, 6, 1, 4, 7, 2, 5, 8}));
  matrix -= matrix[0];
  EXPECT_EQ(matrix.toVector(), (Values{0, 0, 0, 1, 1, 1, 2, 2, 2}));
  matrix *= reverse(matrix);
  matrix /= 2;
  EXPECT_EQ(matrix.toVector(), (Values{0, 0, 0, 0.5, 0.5, 0.5, 0, 0, 0}));
}

TEST(Tensor, WrapsACallersBuffer) {
  std::vector<int32_t> buffer{0, 1, 2, 3, 4, 5, 6, 7};
  const Tensor view = Tensor::wrap(buffer.data(), Int32, {2, 2}, {-1, 4}, 2);
  EXPECT_EQ(view.toVector(), (Values{2, 6, 1, 5}));
  view.set({-1, -1}, 50);
  EXPECT_EQ(buffer[5], 50);
}

TEST(Tensor, SharesElementsWithEigen) {
  const Tensor x = counting({3, 4});
  auto map = asEigen<float>(x.slice(1, -1, kEnd, -2));
  EXPECT_EQ(map(2, 1), 9);
  map(0, 0) = -1;
  EXPECT_EQ(x.at({0, 3}), -1);
  EXPECT_EQ(asEigen<float>(x.select(1, 1)).sum(), 15);

  Eigen::Matrix<double, 2, 3> matrix;
  fromEigen(matrix).assign(counting({2, 3}));
  EXPECT_EQ(matrix(1, 0), 3);
}

TEST(Tensor, SizesHave64Bits) {
  const Tensor vast = counting({3}).broadcastTo({int64_t{1} << 40, 3});
  EXPECT_EQ(vast.size(), int64_t{3} << 40);
  EXPECT_EQ(vast.at({-1, 2}), 2);
  EXPECT_THAT(errorOf([&] { vast.dup(); }), HasSubstr("cannot allocate"));
  const Tensor held = empty({8'000'000}, DataType::UInt8);
  EXPECT_THAT(errorOf([] { empty({memoryLimit() - 4'000'000}, DataType::UInt8); }),
              HasSubstr("with other tensors makes"));
  EXPECT_THAT(errorOf([] { empty({int64_t{1} << 40, int64_t{1} << 40}); }), HasSubstr("64 bits"));
  EXPECT_THAT(errorOf([] { empty({int64_t{1} << 62}); }), HasSubstr("64 bits"));
}

TEST(Tensor, Equality) {
  const Tensor x = vectorOf({1, kNaN, kInfinity});
  EXPECT_TRUE(x.equals(x.dup()));
  EXPECT_FALSE(x.equals(x.castTo(Float32)));
  EXPECT_TRUE(x.equalsWithEps((x + 1e-6).castTo(Float32)));
  EXPECT_FALSE(x.equalsWithEps(x + 1e-3));
  EXPECT_FALSE(x.equalsWithEps(x.expandDims(0)));
  EXPECT_FALSE(scalar(kEnd, Int64).equals(scalar(kEnd - 1, Int64)));
}

TEST(Tensor, HoldsStrings) {
  using Words = std::vector<std::string>;
  const Tensor words = array(Words{"b", "a long word that is not stored inline", "b", "é"}, {2, 2});
  EXPECT_EQ(words.transpose().dup().at<std::string>({1, 1}), "é");
  EXPECT_EQ(equal(words, words[0][0]).toVector(), (Values{1, 0, 1, 0}));
  EXPECT_EQ(uniqueWithCounts(words).counts.toVector(), (Values{2, 1, 1}));
  EXPECT_EQ(gather(words[1], vectorOf({1, 1})).toVector<std::string>(), (Words{"é", "é"}));
  EXPECT_EQ(scatter(words[1], scalar(0), words[1][1]).toVector<std::string>(), (Words{"é", "é"}));
  EXPECT_EQ(pad(concat({words[1], words[1]}, 0), {1}, {0}).toVector<std::string>(), (Words{"", "b", "é", "b", "é"}));
  EXPECT_THAT(errorOf([&] { sum(words); }), HasSubstr("sum: does not take strings"));
  EXPECT_THAT(errorOf([&] { words.castTo(Float32); }), HasSubstr("string"));
}

TEST(Creation, FillsInEveryDtype) {
  for (const DataType dtype : kNumericTypes) {
    SCOPED_TRACE(toString(dtype));
    const Tensor identity = eye(2, 3, dtype);
    EXPECT_TRUE(identity.equals(vectorOf({1, 0, 0, 0, 1, 0}, dtype).reshape({2, 3})));
    EXPECT_TRUE(onesLike(identity).equals(ones({2, 3}, dtype)));
    EXPECT_TRUE(zerosLike(identity).equals(zeros({2, 3}, dtype, Order::F)));
  }
  EXPECT_EQ(eye(4, 2).toVector(), (Values{1, 0, 0, 1, 0, 0, 0, 0}));
  EXPECT_EQ(eye(0).shape(), (Shape{0, 0}));
}

TEST(Creation, Ranges) {
  EXPECT_EQ(linspace(1, -1, 5).toVector(), (Values{1, 0.5, 0, -0.5, -1}));
  EXPECT_EQ(linspace(0.1, 0.7, 50, Float64).at({-1}), 0.7);
  EXPECT_EQ(linspace(3, 9, 1).toVector(), Values{3});
  EXPECT_EQ(linspace(0, 49, 50, Int32).toVector(), counting({50}).toVector());
  EXPECT_EQ(arange(5, 0, -2, Int8).toVector(), (Values{5, 3, 1}));
  EXPECT_EQ(arange(1, 0).size(), 0);
  EXPECT_THAT(errorOf([] { arange(0, 1, 0); }), HasSubstr("in steps of 0"));
  EXPECT_THAT(errorOf([] { arange(0, kNaN); }), HasSubstr("cannot count"));
}

TEST(Printing, FollowsNd4j) {
  const std::vector<std::pair<Tensor, std::string>> table{
      {scalar(1), "1.0000"},
      {scalar(true, Bool), "true"},
      {ones({1}, Int32), "[1]"},
      {ones({1, 1, 1}, Float16), "[[[1.0000]]]"},
      {scalar(UINT64_MAX, UInt64), "18446744073709551615"},
      {zeros({2, 0}), "[]"},
      {vectorOf({0, -2.5, 1e4, 1.25e-5, kNaN}), "[         0,   -2.5000,       1e4,   1.25e-5,       NaN]"},
      {counting({2, 2}, Int8).transpose(), "[[         0,         2], \n [         1,         3]]"},
      {counting({2, 1, 1}, Bool), "[[[     false]], \n\n [[      true]]]"},
      {array<std::string>({"a\nb", "\"é\""}), R"(["a\nb","\"é\""])"},
      {counting({1001}, Int32), "[         0,         1,         2,  ...       998,       999,      1000]"},
      {Tensor(), "absent"},
  };
  for (const auto& [tensor, text] : table) EXPECT_EQ(toString(tensor), text);
  EXPECT_EQ(std::ranges::count(toString(ones({1}).broadcastTo({1 << 20, 1 << 20})), '\n'), 6);
}

Tensor onePass(int64_t size = 1000) { return sum(exp(ones({size}) * 0) + 1); }

TEST(Workspace, LaterPassesAllocateNothing) {
  std::vector<int64_t> allocations;
  for (int pass = 0; pass < 3; ++pass) {
    const int64_t before = allocationCount();
    const WorkspaceScope scope("steady");
    EXPECT_EQ(onePass().item(), 2000);
    allocations.push_back(allocationCount() - before);
  }
  EXPECT_THAT(allocations, testing::ElementsAre(testing::Gt(0), 0, 0));
}

TEST(Workspace, ATensorThatOutlivesItsScopeStaysValid) {
  Tensors kept;
  const auto passes = [&] {
    for (int pass = 0; pass < 3; ++pass) {
      const WorkspaceScope scope("escaping");
      kept.push_back(full({100}, kept.size()).slice(0, 98));
      onePass(100);
    }
  };
  passes();
  releaseWorkspace("escaping");
  std::thread(passes).join();
  for (size_t i = 0; i < kept.size(); ++i) EXPECT_EQ(kept[i].toVector(), Values(2, i));
}

TEST(Workspace, ScopesNestAndBelongToOneThread) {
  {
    const WorkspaceScope outer("outer");
    {
      const WorkspaceScope inner("inner");
      empty({1024}, UInt8);
      std::thread([] { EXPECT_TRUE(currentWorkspace().empty() && workspaceBytes("inner") == 0); }).join();
      const WorkspaceScope again("outer");
      EXPECT_EQ(currentWorkspace(), "outer");
    }
    EXPECT_EQ(currentWorkspace(), "outer");
  }
  EXPECT_EQ(currentWorkspace(), "");
  EXPECT_EQ(workspaceBytes("inner"), 1024);
  EXPECT_EQ(workspaceBytes("outer"), 0);
}

TEST(Workspace, KeepsOnlyWhatTheLastPassUsed) {
  for (const int64_t bytes : {1 << 20, 4096}) {
    {
      const WorkspaceScope scope("shrinking");
      empty({bytes}, UInt8);
    }
    EXPECT_EQ(workspaceBytes("shrinking"), bytes);
  }
  releaseWorkspace("shrinking");
  EXPECT_EQ(workspaceBytes("shrinking"), 0);
}

}  // namespace
}  // namespace dl4cpp::nd::test
