#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

#include "cluster/transport.h"

namespace dl4cpp::nn {
namespace {

/// MPI counts in ints.
constexpr int64_t kMaxMessage = int64_t{1} << 30;
constexpr std::chrono::microseconds kPollInterval{100};

/// MPI moves a non-blocking sum on only while it is being called, so a thread calls it while the backward pass goes on.
/// That thread sleeps whenever no sum is under way.
class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int started = 0;
    int threading = MPI_THREAD_SINGLE;
    MPI_Initialized(&started);
    ownsMpi_ = started == 0;
    if (ownsMpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    MPI_Query_thread(&threading);
    // A communicator of our own keeps clear of any messages that the program sends itself.
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
    if (threading >= (ownsMpi_ ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE))
      poller_ = std::thread([this] { poll(); });
  }

  ~MpiTransport() override {
    {
      const std::scoped_lock lock(mutex_);
      closing_ = true;
    }
    wake_.notify_one();
    if (poller_.joinable()) poller_.join();
    if (ownsMpi_ && isOpen()) MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  bool isOpen() const override {
    int ended = 0;
    MPI_Finalized(&ended);
    return ended == 0;
  }

  void gather(const void* own, int bytes, void* all) override {
    MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, ranks_);
  }

  void gather(const void* own, std::span<const int> bytes, void* all) override {
    std::vector<int> starts(bytes.size());
    std::exclusive_scan(bytes.begin(), bytes.end(), starts.begin(), 0);
    MPI_Allgatherv(own, bytes[rank_], MPI_BYTE, all, bytes.data(), starts.data(), MPI_BYTE, ranks_);
  }

  void broadcast(void* data, int64_t bytes) override {
    for (int64_t done = 0; done < bytes; done += kMaxMessage) {
      MPI_Bcast(static_cast<char*>(data) + done, lengthOf(bytes - done), MPI_BYTE, 0, ranks_);
    }
  }

  void startSum(const void* own, void* total, int64_t count, bool doubles) override {
    {
      const std::scoped_lock lock(mutex_);
      for (int64_t done = 0; done < count; done += kMaxMessage) {
        const size_t offset = done * (doubles ? sizeof(double) : sizeof(float));
        // Not in place, for which Open MPI has only a tree that sends the whole bucket at every level.
        MPI_Iallreduce(static_cast<const char*>(own) + offset, static_cast<char*>(total) + offset,
                       lengthOf(count - done), doubles ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, ranks_,
                       &sums_.emplace_back());
      }
      advance();
    }
    wake_.notify_one();
  }

  void finishSums() override {
    const std::scoped_lock lock(mutex_);
    MPI_Waitall(static_cast<int>(sums_.size()), sums_.data(), MPI_STATUSES_IGNORE);
    sums_.clear();
  }

 private:
  static int lengthOf(int64_t left) { return static_cast<int>(std::min(left, kMaxMessage)); }

  void advance() {
    int done = 0;
    MPI_Testall(static_cast<int>(sums_.size()), sums_.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) sums_.clear();
  }

  void poll() {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      if (sums_.empty()) {
        wake_.wait(lock);
      } else if (wake_.wait_for(lock, kPollInterval) == std::cv_status::timeout && !sums_.empty()) {
        advance();
      }
    }
  }

  bool ownsMpi_ = false;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;

  /// Guards what follows. The blocking calls need no lock, since they are made only while `sums_` is empty.
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<MPI_Request> sums_;
  bool closing_ = false;
  std::thread poller_;
};

}  // namespace
}  // namespace dl4cpp::nn

extern "C" dl4cpp::nn::Transport* dl4cppPlugin() { return new dl4cpp::nn::MpiTransport(); }
