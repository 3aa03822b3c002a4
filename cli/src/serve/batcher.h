#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "dl4cpp/run/model.h"
#include "serve/interface.h"

namespace dl4cpp::cli {

/// Runs one model for many threads, one batch at a time. A request that finds the model idle runs at once, on its own
/// thread. Those that come meanwhile are the next batch.
class Batcher {
 public:
  explicit Batcher(run::Model opened) : model(std::move(opened)), interface(model.signature()) {}

  /// Returns the answers as JSON. An error in one request does not touch the others.
  std::string predict(const data::Examples& examples);
  nd::NamedTensors run(const nd::NamedTensors& inputs, const run::Model::Names& outputs);

  int64_t batches() const { return batches_; }

  const run::Model model;
  const Interface interface;

 private:
  struct Job;

  void perform(Job& job);
  void runTogether(const std::vector<Job*>& jobs) const;
  /// Returns how many examples these are, or 0 if they may not share a batch.
  int64_t countToShare(const data::Examples& examples) const;

  std::mutex mutex_;
  std::deque<Job*> waiting_;
  bool isBusy_ = false;
  std::atomic<int64_t> batches_ = 0;
};

}  // namespace dl4cpp::cli
