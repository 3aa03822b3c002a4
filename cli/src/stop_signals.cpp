#include "stop_signals.h"

#include <atomic>
#include <cstdint>
#include <ctime>
#include <tuple>

namespace dl4cpp::cli {
namespace {

/// Wrappers such as `timeout` deliver one request twice, which must not count as impatience.
constexpr int64_t kSameRequestMilliseconds = 1000;
constexpr int64_t kNever = -1;

std::atomic<int64_t> firstRequest = kNever;

void onRequest(int number) {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
  int64_t first = kNever;
  if (firstRequest.compare_exchange_strong(first, now) || now - first < kSameRequestMilliseconds) return;
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace

StopSignals::StopSignals() {
  firstRequest = kNever;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction old{};
    ::sigaction(number, nullptr, &old);
    if (number == SIGHUP && old.sa_handler == SIG_IGN) continue;  // Under nohup.
    // Ctrl-C also ends a `tee` that reads the progress, and writing to it must not cost the checkpoint.
    struct sigaction action{};
    action.sa_handler = number == SIGPIPE ? SIG_IGN : onRequest;
    action.sa_flags = SA_RESTART;
    ::sigaction(number, &action, nullptr);
    replaced_.emplace_back(number, old);
  }
}

StopSignals::~StopSignals() {
  for (const auto& [number, action] : replaced_) ::sigaction(number, &action, nullptr);
}

bool StopSignals::received() { return firstRequest != kNever; }

}  // namespace dl4cpp::cli
