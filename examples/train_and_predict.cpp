// Trains a YAML config, cancels it from another thread, resumes it, and predicts rows from memory on eight threads.
// Run it from the repository's root.

#include <future>
#include <iostream>
#include <latch>
#include <random>
#include <thread>

#include "dl4cpp/run/run.h"

using namespace dl4cpp;

/// Holds training in its 40th step until another thread has cancelled it, so that the example is repeatable.
struct Pause : run::Observer {
  void onStep(const nn::Step& step, const run::Progress& /*progress*/) override {
    if (step.iteration != 39) return;
    reached.count_down();
    cancelled.wait();
  }
  std::latch reached{1}, cancelled{1};
};

int main() {
  const run::Config config = run::Config::read("configs/penguins.yaml", {"train.epochs=20"});
  const auto folder = std::filesystem::temp_directory_path() / str("dl4cpp-example-", std::random_device()());

  Pause pause;
  std::stop_source stop;
  const std::jthread canceller([&] {
    pause.reached.wait();
    stop.request_stop();
    pause.cancelled.count_down();
  });
  const run::TrainResult cancelled =
      run::train(config, {.folder = folder, .stop = stop.get_token(), .observer = &pause});
  std::cout << "Cancelled after " << cancelled.model.network()->progress().iteration << " steps\n";

  const run::TrainResult resumed = run::train(config, {.folder = folder, .ifExists = run::IfExists::Resume});
  const run::TrainResult unbroken = run::train(config);  // Without a folder, nothing is written.
  const bool same = resumed.model.network()->params().toVector() == unbroken.model.network()->params().toVector();
  std::cout << "The resumed run ends on " << (same ? "the same" : "other") << " bits\n" << resumed.report.stats();

  const run::Model model = run::Model::open(folder);
  std::filesystem::remove_all(folder);
  const auto classify = [&](int grams) {
    const data::Row penguin{{"island", "Biscoe"},       {"bill_length_mm", 47.5}, {"bill_depth_mm", 15.0},
                            {"flipper_length_mm", 217}, {"body_mass_g", grams},   {"sex", std::nullopt}};
    return model.predict(data::Rows{penguin})[0];
  };
  std::vector<std::future<data::Prediction>> answers;
  for (int i = 0; i < 8; ++i) answers.push_back(std::async(std::launch::async, classify, 4700 + (100 * i)));

  bool right = true;
  for (auto& future : answers) {
    const data::Prediction answer = future.get();
    std::cout << answer.label << ", with probability " << answer.probability << '\n';
    right = right && answer.label == "Gentoo";
  }
  return !cancelled.finished && same && right ? 0 : 1;
}
