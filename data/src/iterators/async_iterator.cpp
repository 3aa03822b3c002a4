#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "dl4cpp/core/text.h"
#include "dl4cpp/data/iterator.h"

namespace dl4cpp::data {

/// The thread starts at the first request and ends with the epoch, so a source is never read past where it was sent.
template <class Batch>
class AsyncIterator<Batch>::Worker {
 public:
  Worker(Iterator<Batch>& source, int64_t capacity) : source_(source), capacity_(capacity) {
    if (capacity < 1) throw InputError(str("the prefetch queue must hold at least 1 batch, not ", capacity, "."));
  }

  bool hasNext() {
    if (!thread_.joinable()) start();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !queue_.empty() || finished_; });
    if (queue_.empty() && error_) std::rethrow_exception(error_);
    return !queue_.empty();
  }

  Batch next() {
    if (!hasNext()) throw InputError("the iterator has no more batches. Call reset() to start again.");
    const std::scoped_lock lock(mutex_);
    Batch batch = std::move(queue_.front());
    queue_.pop_front();
    atStart_ = false;
    changed_.notify_all();
    return batch;
  }

  void reset() {
    // Batches that were only read ahead must not count as an epoch.
    if (const std::scoped_lock lock(mutex_); atStart_ && thread_.joinable() && !error_) return;
    stop();
    source_.reset();
    atStart_ = true;
  }

  void seek(int64_t epoch, int64_t batch) {
    stop();
    source_.seek(epoch, batch);
    atStart_ = batch == 0;
  }

  template <class Question>
  auto askSource(Question question) {
    const std::scoped_lock lock(sourceMutex_);
    return question(source_);
  }

 private:
  void start() {
    thread_ = std::jthread(
        [this, dtype = nd::defaultDataType(), floating = nd::defaultFloatingType()](const std::stop_token& stop) {
          const nd::DataTypeScope scope(dtype, floating);
          std::exception_ptr error;
          try {
            fill(stop);
          } catch (...) {
            error = std::current_exception();
          }
          const std::scoped_lock lock(mutex_);
          error_ = error;
          finished_ = true;
          changed_.notify_all();
        });
  }

  void fill(const std::stop_token& stop) {
    while (!stop.stop_requested() && askSource([](auto& source) { return source.hasNext(); })) {
      Batch batch = askSource([](auto& source) { return source.next(); });
      std::unique_lock lock(mutex_);
      queue_.push_back(std::move(batch));
      changed_.notify_all();
      changed_.wait(lock, stop, [&] { return std::ssize(queue_) < capacity_; });
    }
  }

  void stop() {
    thread_ = {};
    queue_.clear();
    finished_ = false;
    error_ = nullptr;
  }

  Iterator<Batch>& source_;
  int64_t capacity_;
  std::mutex sourceMutex_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Batch> queue_;
  std::exception_ptr error_;
  bool finished_ = false;
  bool atStart_ = true;
  std::jthread thread_;  // Last, so that it is joined before the rest is destroyed.
};

template <class Batch>
AsyncIterator<Batch>::AsyncIterator(Iterator<Batch>& source, int64_t queueSize)
    : worker_(std::make_unique<Worker>(source, queueSize)) {}

template <class Batch>
AsyncIterator<Batch>::~AsyncIterator() = default;

template <class Batch>
bool AsyncIterator<Batch>::hasNext() {
  return worker_->hasNext();
}

template <class Batch>
Batch AsyncIterator<Batch>::next() {
  return worker_->next();
}

template <class Batch>
void AsyncIterator<Batch>::reset() {
  worker_->reset();
}

template <class Batch>
void AsyncIterator<Batch>::seek(int64_t epoch, int64_t batch) {
  worker_->seek(epoch, batch);
}

template <class Batch>
std::optional<int64_t> AsyncIterator<Batch>::numBatches() const {
  return worker_->askSource([](auto& source) { return source.numBatches(); });
}

template <class Batch>
std::vector<std::string> AsyncIterator<Batch>::labelNames(size_t output) const {
  return worker_->askSource([&](auto& source) { return source.labelNames(output); });
}

template class AsyncIterator<DataSet>;
template class AsyncIterator<MultiDataSet>;

}  // namespace dl4cpp::data
