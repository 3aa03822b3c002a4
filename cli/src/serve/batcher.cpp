#include "serve/batcher.h"

#include <algorithm>

#include "dl4cpp/run/json.h"
#include "serve/http.h"

namespace dl4cpp::cli {
namespace {

constexpr int64_t kMaxSharedRows = 256;
constexpr int64_t kMaxSharedImages = 16;
constexpr std::chrono::seconds kMaxWait(30);

template <class List>
List joined(const std::vector<const data::Examples*>& parts) {
  List all;
  for (const data::Examples* part : parts) std::ranges::copy(std::get<List>(part->value()), std::back_inserter(all));
  return all;
}

}  // namespace

struct Batcher::Job {
  enum class State : uint8_t { Waiting, Leading, Running, Done };

  std::function<void()> runAlone;
  // A job that may share a batch has these.
  const data::Examples* examples = nullptr;
  int64_t count = 0;

  std::string answers;
  std::exception_ptr error;
  State state = State::Waiting;
  std::condition_variable changed;
};

int64_t Batcher::countToShare(const data::Examples& examples) const {
  if (const auto* images = std::get_if<data::Images>(&examples.value()))
    return interface.takes == Interface::Takes::Images && model.signature().inputs[0].image.height ? std::ssize(*images)
                                                                                                   : 0;
  const auto* rows = std::get_if<data::Rows>(&examples.value());
  if (rows == nullptr || !interface.rowIsExample) return 0;
  // The decimal mark of a number that comes as text may follow from other rows.
  const auto standsAlone = [&](const data::Row::value_type& cell) {
    const auto* text = std::get_if<std::string>(&cell.second.value());
    const auto column = std::ranges::find(interface.columns, cell.first, &data::Column::name);
    return text == nullptr || text->find_first_of(".,") == std::string::npos ||
           (column != interface.columns.end() && column->holdsText());
  };
  return std::ranges::all_of(*rows, [&](const data::Row& row) { return std::ranges::all_of(row, standsAlone); })
             ? std::ssize(*rows)
             : 0;
}

std::string Batcher::predict(const data::Examples& examples) {
  Job job{.examples = &examples, .count = countToShare(examples)};
  job.runAlone = [&] {
    const data::Predictions predictions = model.predict(examples);
    job.answers = run::answersAsJson(predictions, 0, predictions.size());
  };
  perform(job);
  return std::move(job.answers);
}

nd::NamedTensors Batcher::run(const nd::NamedTensors& inputs, const run::Model::Names& outputs) {
  nd::NamedTensors results;
  Job job{.runAlone = [&] { results = model.run(inputs, outputs); }};
  perform(job);
  return results;
}

void Batcher::perform(Job& job) {
  using enum Job::State;
  std::unique_lock lock(mutex_);
  if (std::exchange(isBusy_, true)) {
    waiting_.push_back(&job);
    if (!job.changed.wait_for(lock, kMaxWait, [&] { return job.state != Waiting; })) {
      std::erase(waiting_, &job);
      throw Refusal(503, str("the model has been busy for ", kMaxWait.count(), " seconds."));
    }
    job.changed.wait(lock, [&] { return job.state != Running; });
  }
  if (job.state != Done) {
    std::vector<Job*> batch{&job};
    int64_t room = (interface.takes == Interface::Takes::Images ? kMaxSharedImages : kMaxSharedRows) - job.count;
    for (; job.count > 0 && !waiting_.empty() && waiting_[0]->count > 0 && (room -= waiting_[0]->count) >= 0;
         waiting_.pop_front())
      batch.emplace_back(waiting_[0])->state = Running;
    lock.unlock();
    ++batches_;
    runTogether(batch);
    lock.lock();
    for (Job* own : batch) {
      own->state = Done;
      own->changed.notify_one();
    }
    isBusy_ = !waiting_.empty();
    if (isBusy_) {
      waiting_[0]->state = Leading;
      waiting_[0]->changed.notify_one();
      waiting_.pop_front();
    }
  }
  if (job.error) std::rethrow_exception(job.error);
}

void Batcher::runTogether(const std::vector<Job*>& jobs) const {
  try {
    if (jobs.size() == 1) return jobs[0]->runAlone();
    std::vector<const data::Examples*> parts;
    for (const Job* job : jobs) parts.push_back(job->examples);
    const data::Predictions all =
        model.predict(interface.takes == Interface::Takes::Images ? data::Examples(joined<data::Images>(parts))
                                                                  : data::Examples(joined<data::Rows>(parts)));
    for (int64_t first = 0; Job* job : jobs)
      job->answers = run::answersAsJson(all, std::exchange(first, first + job->count), job->count);
  } catch (...) {
    if (jobs.size() == 1) {
      jobs[0]->error = std::current_exception();
      return;
    }
    // Each finds out by itself whether it was at fault, so that no error shows another's data.
    for (Job* job : jobs) runTogether({job});
  }
}

}  // namespace dl4cpp::cli
