#include <algorithm>
#include <limits>

#include "cluster/cluster.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::nn {
namespace {

enum class Fault : uint8_t { Other, Input, Unsupported, Io, Numeric };

std::pair<Fault, std::string> describe(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const UnsupportedError& error) {
    return {Fault::Unsupported, error.what()};
  } catch (const InputError& error) {
    return {Fault::Input, error.what()};
  } catch (const IoError& error) {
    return {Fault::Io, error.what()};
  } catch (const NumericError& error) {
    return {Fault::Numeric, error.what()};
  } catch (const std::bad_alloc&) {
    return {Fault::Other, "out of memory."};
  } catch (const std::exception& error) {
    return {Fault::Other, error.what()};
  } catch (...) {
    return {Fault::Other, "an exception of an unknown type."};
  }
}

std::exception_ptr recreate(Fault fault, const std::string& message) {
  // clang-format off
  switch (fault) {
    case Fault::Input:       return std::make_exception_ptr(InputError(message));
    case Fault::Unsupported: return std::make_exception_ptr(UnsupportedError(message));
    case Fault::Io:          return std::make_exception_ptr(IoError(message));
    case Fault::Numeric:     return std::make_exception_ptr(NumericError(message));
    default:                 return std::make_exception_ptr(Error(message));
  }
  // clang-format on
}

}  // namespace

Cluster::Impl::~Impl() {
  if (transport_ && transport_->isOpen() && departed_ < 0) exchange(Purpose::Leave, {}, {});
}

Cluster::Impl::Roll Cluster::Impl::exchange(Purpose purpose, const Numbers& numbers, std::string_view text) {
  const Entry own{purpose, std::ssize(text), numbers};
  Roll roll{std::vector<Entry>(transport_->size())};
  transport_->gather(&own, sizeof own, roll.entries.data());

  std::vector<int> lengths;
  int64_t total = 0;
  for (int64_t rank = 0; const Entry& entry : roll.entries) {
    lengths.push_back(static_cast<int>(entry.textBytes));
    total += entry.textBytes;
    if (entry.purpose == Purpose::Leave && departed_ < 0) departed_ = rank;
    ++rank;
  }
  if (total > std::numeric_limits<int>::max()) {
    throwKnown(recreate(Fault::Input, "the ranks cannot gather more than 2 GB at once."));
  }
  std::string texts(total, '\0');
  if (total > 0) transport_->gather(std::span(text).data(), lengths, texts.data());
  for (size_t start = 0; const Entry& entry : roll.entries) {
    roll.answers.push_back({entry.numbers, texts.substr(start, entry.textBytes)});
    start += entry.textBytes;
  }
  return roll;
}

std::vector<Cluster::Impl::Answer> Cluster::Impl::rollCall(Purpose purpose, const Numbers& numbers,
                                                           std::string_view text) {
  if (!transport_) return {{numbers, std::string(text)}};
  Roll roll = departed_ < 0 ? exchange(purpose, numbers, text) : Roll();
  const auto first = roll.entries.begin();
  if (const auto failed = std::ranges::find(roll.entries, Purpose::Fail, &Entry::purpose);
      failed != roll.entries.end()) {
    const Answer& answer = roll.answers[failed - first];
    throwKnown(recreate(static_cast<Fault>(answer.numbers[0]), str("rank ", failed - first, ": ", answer.text)));
  }
  if (departed_ >= 0) throwKnown(recreate(Fault::Other, str("rank ", departed_, " ended while the others went on.")));
  const auto odd =
      std::ranges::find_if(roll.entries, [&](const Entry& entry) { return entry.purpose != first->purpose; });
  if (odd != roll.entries.end()) {
    throwKnown(recreate(Fault::Input, str("ranks 0 and ", odd - first, " are out of step. Every rank must fit, score ",
                                          "and evaluate a distributed network, in the same order.")));
  }
  return std::move(roll.answers);
}

void Cluster::Impl::announceFailure() {
  if (!transport_ || departed_ >= 0 || std::current_exception() == known_) return;
  known_ = std::current_exception();
  const auto [fault, message] = describe(known_);
  exchange(Purpose::Fail, {static_cast<int64_t>(fault)}, message);
}

void Cluster::Impl::throwKnown(std::exception_ptr error) {
  known_ = std::move(error);
  std::rethrow_exception(known_);
}

}  // namespace dl4cpp::nn
