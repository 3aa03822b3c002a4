// The system's libcurl is used, and it may predate the options that replace the deprecated ones.
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>

#include <cstdlib>

#include "transfer.h"

namespace dl4cpp::cli {
namespace {

constexpr long kOk = 200;
constexpr long kPatienceSeconds = 60;

class Transfer {
 public:
  Transfer(const run::HttpRequest& request, Console& console) : request_(request), console_(console) {}

  int run() {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_REDIR_PROTOCOLS, long{CURLPROTO_HTTPS | (request_.url.starts_with("https:") ? 0 : CURLPROTO_HTTP)});
    set(CURLOPT_CONNECTTIMEOUT, kPatienceSeconds / 4);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, kPatienceSeconds);
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_WRITEDATA, this);
    if (!request_.token.empty()) {
      // libcurl sends it to no other host, port or scheme.
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request_.token.c_str());
    }
    const char* bundle = std::getenv("SSL_CERT_FILE");  // NOLINT(concurrency-mt-unsafe): no variable is ever set.
    if (bundle != nullptr) set(CURLOPT_CAINFO, bundle);
    const CURLcode result = curl_easy_perform(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (result != CURLE_OK) throw IoError(str("cannot fetch ", request_.url, ": ", curl_easy_strerror(result), '.'));
    if (!request_.title.empty() && received_ > 0)
      console_.note(str("Fetched ", request_.title, ", ", byteSize(received_)));
    return static_cast<int>(info<long>(CURLINFO_RESPONSE_CODE));
  }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  template <class T>
  T info(CURLINFO which) const {
    T value = 0;
    curl_easy_getinfo(handle_.get(), which, &value);
    return value;
  }

  /// No exception may pass through libcurl.
  static size_t receive(char* bytes, size_t /*size*/, size_t count, void* self) {
    auto& own = *static_cast<Transfer*>(self);
    try {
      if (own.info<long>(CURLINFO_RESPONSE_CODE) == kOk) own.take({bytes, count});
      return count;
    } catch (...) {
      own.failure_ = std::current_exception();
      return count + 1;  // Any other count stops the transfer.
    }
  }

  void take(std::string_view piece) {
    request_.receive(piece);
    received_ += static_cast<double>(piece.size());
    if (request_.title.empty() || !console_.isLive() || sinceShown_.seconds() < 0.1) return;
    const auto total = static_cast<double>(info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T));
    console_.status(
        str("Fetching ", request_.title, ": ", byteSize(received_), total > 0 ? " of " + byteSize(total) : ""));
    sinceShown_.restart();
  }

  const run::HttpRequest& request_;
  Console& console_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  std::exception_ptr failure_;
  double received_ = 0;
  Stopwatch sinceShown_;
};

}  // namespace

extern "C" int dl4cppPlugin(const run::HttpRequest& request, Console& console) {
  return Transfer(request, console).run();
}

}  // namespace dl4cpp::cli
