#pragma once

#include <array>
#include <exception>

#include "cluster/transport.h"
#include "dl4cpp/nn/cluster.h"

namespace dl4cpp::nn {

/// Every collective operation begins with a rendezvous: an all-gather in which each rank names the operation. A rank
/// that fails or ends joins one too, so the others learn of it at their next and none is left waiting.
class Cluster::Impl {
 public:
  enum class Collective : int64_t { Gather, Broadcast, Sum, Step, Fail, Leave };
  using Numbers = std::array<int64_t, 3>;

  /// What one rank sends to all.
  struct Message {
    Collective collective;
    Numbers numbers;
    std::string text;
  };

  /// The transport is null for a cluster of one.
  explicit Impl(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}
  ~Impl();
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  Transport* transport() const { return transport_.get(); }

  /// Gives every rank's message. It throws unless all name the same collective.
  std::vector<Message> rendezvous(Collective collective, const Numbers& numbers = {}, std::string_view text = {});

  /// Tells the other ranks of the exception that is being handled, unless they know of it.
  void announceFailure();

 private:
  std::vector<Message> allGather(const Message& own);
  /// Throws an error that every rank has, so that it is not announced again.
  [[noreturn]] void throwKnown(std::exception_ptr error);

  std::unique_ptr<Transport> transport_;
  std::exception_ptr known_;
  int64_t departed_ = -1;  ///< This rank has ended, and there can be no rendezvous after that.
};

}  // namespace dl4cpp::nn
