#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "dl4cpp/core/error.h"

namespace dl4cpp::cli {

struct Request {
  std::string_view method;
  std::string_view path;
  std::string_view type;  ///< This is the media type in lower case, without its parameters.
  std::string_view body;
  std::function<std::string(const char* name)> header;
};

struct Response {
  std::string body;
  const char* type = "application/json";
  int status = 200;
};

/// A request that is answered with this status.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message) : Error(message), status(status) {}

  int status;
};

/// Returns the answer to the exception that is being handled.
Response responseToError();

struct HttpOptions {
  std::string host;
  int port = 0;       ///< With 0, any free one is taken.
  std::string token;  ///< Any address but loopback needs one.
  /// Returns whether a path says nothing of the models, and so needs no token.
  bool (*isPublic)(std::string_view path);
};

/// Listens while it lives, and keeps the limits and the guards that docs/serving.md states. Its end waits for the
/// requests that are in flight.
class HttpServer {
 public:
  /// `handle` is called on many threads at once, and may throw.
  HttpServer(const HttpOptions& options, std::function<Response(const Request&)> handle);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  const std::string& url() const { return url_; }

 private:
  class Listener;

  std::unique_ptr<Listener> listener_;
  std::string url_;
};

}  // namespace dl4cpp::cli
