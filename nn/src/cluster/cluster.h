#pragma once

#include <array>
#include <exception>

#include "cluster/transport.h"
#include "dl4cpp/nn/cluster.h"

namespace dl4cpp::nn {

/// Whatever the ranks do together begins with a roll call, in which each says what it has come for. A rank that fails
/// or ends answers one too, so the others learn of it at their next and nobody is left waiting.
class Cluster::Impl {
 public:
  enum class Purpose : int64_t { Gather, Broadcast, Sum, Step, Fail, Leave };
  using Numbers = std::array<int64_t, 3>;

  struct Answer {
    Numbers numbers;
    std::string text;
  };

  /// Null for a cluster of one.
  explicit Impl(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}
  ~Impl();
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  Transport* transport() const { return transport_.get(); }

  /// Every rank's answer. Throws unless all have come for the same purpose.
  std::vector<Answer> rollCall(Purpose purpose, const Numbers& numbers = {}, std::string_view text = {});

  /// Tells the other ranks of the exception that is being handled, unless they know of it.
  void announceFailure();

 private:
  struct Entry {
    Purpose purpose;
    int64_t textBytes;
    Numbers numbers;
  };
  struct Roll {
    std::vector<Entry> entries;
    std::vector<Answer> answers;
  };

  Roll exchange(Purpose purpose, const Numbers& numbers, std::string_view text);
  /// Throws an error that every rank has, so that it is not announced again.
  [[noreturn]] void throwKnown(std::exception_ptr error);

  std::unique_ptr<Transport> transport_;
  std::exception_ptr known_;
  int64_t departed_ = -1;  ///< A rank that has ended. There can be no roll call after that.
};

/// `cluster->guard(work)`, or just `work()` without a cluster.
template <class Work>
void guarded(Cluster* cluster, const Work& work) {
  if (cluster != nullptr) {
    cluster->guard(work);
  } else {
    work();
  }
}

}  // namespace dl4cpp::nn
