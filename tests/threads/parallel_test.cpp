// The schedulers, alone and under plans. The `tsan` preset runs these tests under ThreadSanitizer.
#include "threads/parallel.h"

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "dl4cpp/core/error.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"
#include "threads/sequences.h"
#include "threads/team.h"

namespace dl4cpp::nd {
namespace {

using testing::Each;

/// Makes one task slow, so that the others come to help it.
void dawdle(int task) {
  if (task == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

TEST(Parallel, EachItemIsDoneOnce) {
  for (const int tasks : {1, 2, 5}) {
    for (const int64_t count : {0, 1, 5, 97}) {
      std::vector<int> visits(count);
      parallelItems(tasks, count, [&](int task, int64_t item) {
        dawdle(task);
        ++visits[item];
      });
      EXPECT_THAT(visits, Each(1)) << count << " items for " << tasks << " tasks";
    }
  }
}

TEST(Parallel, EachSequenceTakesItsStepsInOrder) {
  constexpr int64_t kSteps = 40;
  for (const int tasks : {1, 2, 5}) {
    std::vector<int64_t> taken(83);
    std::atomic<int> outOfTurn = 0;
    parallelSequences(tasks, std::ssize(taken), kSteps, [&](int task, Range sequences, int64_t step) {
      dawdle(task);
      for (int64_t i = sequences.begin; i < sequences.end; ++i) outOfTurn += taken[i]++ != step;
    });
    EXPECT_EQ(outOfTurn, 0);
    EXPECT_THAT(taken, Each(kSteps));
  }
}

TEST(Team, EachLoopSeesWhatTheOneBeforeWrote) {
  constexpr int64_t kCount = 61;
  constexpr int64_t kLoops = 200;
  const ExecutionScope scope({.threads = 3});
  std::vector<int64_t> values(kCount);
  std::vector<int64_t> next(kCount);
  {
    const Team team;
    for (int64_t loop = 0; loop < kLoops; ++loop) {
      // A loop of five tasks makes the team grow.
      parallelItems(loop < kLoops / 2 ? 2 : 5, kCount, [&](int task, int64_t item) {
        if (item == 0) dawdle(task);
        next[item] = values[(item + kCount / 2) % kCount] + 1;
      });
      std::swap(values, next);
    }
  }
  EXPECT_THAT(values, Each(kLoops));
}

TEST(Team, PassesOnAnErrorAndGoesOnWorking) {
  const Team team;
  const auto failInOne = [](int task) {
    dawdle(task);
    if (task == 2) throw InputError("task 2 failed");
  };
  EXPECT_THROW(parallelTasks(4, failInOne), InputError);
  std::vector<int> visits(4);
  parallelTasks(4, [&](int task) { ++visits[task]; });
  EXPECT_THAT(visits, Each(1));
}

TEST(Parallel, ManyThreadsRunThePlansOfOneFunction) {
  Random random(2);
  const Tensor x = random.normal({16, 8, 12, 12});
  const Tensor filters = random.normal({16, 8, 3, 3});
  const Tensor depthwise = random.normal({16, 1, 3, 3});
  const Tensor dense = random.normal({16 * 8 * 8, 64});
  const Function network([&](Tracer&, const Tensors& in) {
    const Tensor image = convolution(relu(convolution(in[0], filters)), depthwise, {}, {}, /*groups=*/16);
    return Tensors{linear(image.reshape({16, -1}), dense)};
  });
  const auto predict = [&] {
    const ExecutionScope scope({.threads = 3});
    return network({x})[0].toVector<float>();
  };
  std::vector<std::vector<float>> results(4);
  {
    std::vector<std::jthread> callers;
    for (std::vector<float>& result : results) {
      callers.emplace_back([&] {
        for (int call = 0; call < 5; ++call) result = predict();
      });
    }
  }
  EXPECT_THAT(results, Each(predict()));
}

/// Eight tasks on fewer cores share out their work differently each time.
TEST(Parallel, ResultsDoNotDependOnWhoHelpsWhom) {
  const ExecutionScope scope({.threads = 8});
  Random random(1);
  const Tensors in{random.normal({70, 20, 12}), random.normal({20, 140}), random.normal({35, 140}, 0, 0.1)};
  const Function step([](Tracer&, const Tensors& x) {
    const Tensor y = lstm(x[0], x[1], x[2], {}).output;
    return gradients(sum(square(batchNorm(y, {}, {}, 0.1).output) * y), x);
  });
  const Tensors first = step(in);
  for (int run = 0; run < 10; ++run) {
    const Tensors again = step(in);
    for (size_t i = 0; i < first.size(); ++i) EXPECT_EQ(again[i].toVector<float>(), first[i].toVector<float>());
  }
}

}  // namespace
}  // namespace dl4cpp::nd
