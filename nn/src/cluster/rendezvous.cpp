#include <algorithm>
#include <limits>

#include "cluster/cluster.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::nn {
namespace {

using Collective = Cluster::Impl::Collective;
using Message = Cluster::Impl::Message;

/// The part of a message that has one size on every rank.
struct Header {
  Collective collective;
  int64_t textBytes;
  Cluster::Impl::Numbers numbers;
};

/// The numbers are the kind, line and column. The text is the file, name and message, with zero bytes between them.
Message encode(const Error& error) {
  const Place& place = error.place();
  return {Collective::Fail,
          {static_cast<int64_t>(error.kind()), place.line, place.column},
          place.file.string() + '\0' + place.name + '\0' + error.message()};
}

Message encodeFailure(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return encode(error);
  } catch (const std::bad_alloc&) {
    return encode(Error("out of memory."));
  } catch (const std::exception& error) {
    return encode(Error(error.what()));
  } catch (...) {
    return encode(Error("an exception of an unknown type."));
  }
}

std::exception_ptr decodeFailure(const Message& failure, int64_t rank) {
  const auto& [kind, line, column] = failure.numbers;
  const std::string& text = failure.text;
  const size_t name = text.find('\0') + 1;
  const size_t rest = text.find('\0', name) + 1;
  const Place place{text.substr(0, name - 1), line, column, text.substr(name, rest - 1 - name)};
  const std::string message = str("rank ", rank, ": ", text.substr(rest));
  // clang-format off
  switch (static_cast<Error::Kind>(kind)) {
    case Error::Kind::Input:       return std::make_exception_ptr(InputError(place, message));
    case Error::Kind::Unsupported: return std::make_exception_ptr(UnsupportedError(place, message));
    case Error::Kind::Io:          return std::make_exception_ptr(IoError(place, message));
    case Error::Kind::Numeric:     return std::make_exception_ptr(NumericError(place, message));
    default:                       return std::make_exception_ptr(Error(place, message));
  }
  // clang-format on
}

}  // namespace

Cluster::Impl::~Impl() {
  if (transport_ && transport_->isOpen() && departed_ < 0) allGather({Collective::Leave});
}

std::vector<Message> Cluster::Impl::allGather(const Message& own) {
  const Header ownHeader{own.collective, std::ssize(own.text), own.numbers};
  std::vector<Header> headers(transport_->size());
  transport_->gather(&ownHeader, sizeof ownHeader, headers.data());

  std::vector<int> lengths;
  int64_t total = 0;
  for (int64_t rank = 0; const Header& header : headers) {
    lengths.push_back(static_cast<int>(header.textBytes));
    total += header.textBytes;
    if (header.collective == Collective::Leave && departed_ < 0) departed_ = rank;
    ++rank;
  }
  if (total > std::numeric_limits<int>::max()) {
    throwKnown(std::make_exception_ptr(InputError("the ranks cannot gather more than 2 GB at once.")));
  }
  std::string texts(total, '\0');
  if (total > 0) transport_->gather(own.text.data(), lengths, texts.data());
  std::vector<Message> messages;
  for (size_t start = 0; const Header& header : headers) {
    messages.push_back({header.collective, header.numbers, texts.substr(start, header.textBytes)});
    start += header.textBytes;
  }
  return messages;
}

std::vector<Message> Cluster::Impl::rendezvous(Collective collective, const Numbers& numbers, std::string_view text) {
  const Message own{collective, numbers, std::string(text)};
  if (!transport_) return {own};
  std::vector<Message> all = departed_ < 0 ? allGather(own) : std::vector<Message>();
  if (const auto failed = std::ranges::find(all, Collective::Fail, &Message::collective); failed != all.end()) {
    throwKnown(decodeFailure(*failed, failed - all.begin()));
  }
  if (departed_ >= 0) {
    throwKnown(std::make_exception_ptr(Error(str("rank ", departed_, " ended while the others went on."))));
  }
  const auto odd =
      std::ranges::find_if(all, [&](const Message& other) { return other.collective != all[0].collective; });
  if (odd != all.end()) {
    throwKnown(std::make_exception_ptr(
        InputError(str("ranks 0 and ", odd - all.begin(), " are out of step. Every rank ",
                       "must fit, score and evaluate a distributed network, in the ", "same order."))));
  }
  return all;
}

void Cluster::Impl::announceFailure() {
  if (!transport_ || departed_ >= 0 || std::current_exception() == known_) return;
  known_ = std::current_exception();
  allGather(encodeFailure(known_));
}

void Cluster::Impl::throwKnown(std::exception_ptr error) {
  known_ = std::move(error);
  std::rethrow_exception(known_);
}

}  // namespace dl4cpp::nn
