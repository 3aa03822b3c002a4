#include "serve/http.h"

#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#include <arpa/inet.h>
#include <httplib.h>

#include <future>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/node.h"

namespace dl4cpp::cli {
namespace {

constexpr int kMaxConnections = 256;
constexpr size_t kMaxBodyBytes = 16'000'000;
constexpr size_t kMaxBytesInFlight = 4 * kMaxBodyBytes;
/// A request has so long to arrive whole, and a connection may be idle half as long.
constexpr time_t kRequestSeconds = 10;

bool isLoopback(const std::string& host) {
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return host == "localhost" || (inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

/// Returns a Host header without its port and its brackets.
std::string hostOf(const std::string& header) {
  return header.starts_with('[') ? header.substr(1, header.find(']') - 1) : header.substr(0, header.find(':'));
}

/// Its time does not tell how much of a guess was right.
bool isSameSecret(std::string_view given, std::string_view secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

std::string mediaTypeOf(const httplib::Request& request) {
  std::string type = request.get_header_value("Content-Type");
  type.resize(std::min(type.find_first_of("; "), type.size()));
  std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::tolower(c); });
  return type;
}

void send(Response response, httplib::Response& out) {
  out.status = response.status;
  if (response.status == 401) out.set_header("WWW-Authenticate", "Bearer");
  if (response.status == 503) out.set_header("Retry-After", "1");
  out.set_content(std::move(response.body), response.type);
}

Response failure(int status, const std::string& message, const Place& place = {}) {
  Node json = Node::map({{"error", message}});
  if (place.line > 0) json.set(place.file == "<rows>" ? "row" : "line", place.line);
  if (place.line > 0 && !place.name.empty()) json.set("column", place.name);
  return {.body = toJsonLine(json), .status = status};
}

/// Counts toward a total while it lives.
class Share {
 public:
  explicit Share(std::atomic<size_t>& total) : total_(total) {}
  ~Share() { total_ -= own_; }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;

  /// Returns the new total.
  size_t add(size_t amount) {
    own_ += amount;
    return total_ += amount;
  }

 private:
  std::atomic<size_t>& total_;
  size_t own_ = 0;
};

/// A connection holds its thread for as long as it stays open, so none may wait in a pool's queue.
class ThreadForEach : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> task) override {
    std::erase_if(running_,
                  [](const auto& own) { return own.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    try {
      running_.push_back(std::async(std::launch::async, std::move(task)));
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  }

  void shutdown() override { running_.clear(); }

 private:
  std::vector<std::future<void>> running_;
};

/// After a failure, what follows on the connection may be the rest of a body, and must not be taken for a request.
thread_local bool hasFailed = false;

}  // namespace

Response responseToError() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return failure(refusal.status, refusal.what());
  } catch (const Error& error) {
    const bool isServers = error.kind() == Error::Kind::Io || error.kind() == Error::Kind::Other;
    return failure(isServers ? 500 : 400, error.what(), error.place());
  } catch (const std::bad_alloc&) {
    return failure(503, "the server is out of memory.");
  } catch (const std::exception& error) {
    return failure(500, error.what());
  }
}

class HttpServer::Listener : httplib::Server {
 public:
  Listener(const HttpOptions& options, std::function<Response(const Request&)> handle)
      : options_(options), handle_(std::move(handle)) {
    new_task_queue = [] { return new ThreadForEach; };
    set_tcp_nodelay(true);
    set_payload_max_length(kMaxBodyBytes);
    set_keep_alive_max_count(std::numeric_limits<int>::max());
    set_keep_alive_timeout(kRequestSeconds / 2);
    // The library's default would let two servers share a port unnoticed.
    set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    set_default_headers(
        {{"X-Content-Type-Options", "nosniff"}, {"X-Frame-Options", "DENY"}, {"Cache-Control", "no-store"}});
    set_exception_handler([](const auto&, httplib::Response& response, const std::exception_ptr& error) {
      try {
        std::rethrow_exception(error);
      } catch (...) {
        send(responseToError(), response);
      }
    });
    set_post_routing_handler(
        [](const auto&, const httplib::Response& response) { hasFailed = response.status >= 400; });
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      admit(request);
      if (request.method == "POST") return HandlerResponse::Unhandled;
      answer(request, {}, response);
      return HandlerResponse::Handled;
    });
    // These patterns match without regular expressions, which can overflow the stack on a long path.
    for (std::string pattern = "/:a"; pattern.size() <= kMaxPathParts * 3;
         pattern += str("/:", static_cast<char>(pattern.back() + 1)))
      Post(pattern, [this](const httplib::Request& request, httplib::Response& response,
                           const httplib::ContentReader& read) { receive(request, response, read); });
  }

  ~Listener() override {
    stop();
    if (thread_.joinable()) thread_.join();
  }

  /// Returns the port.
  int start() {
    const std::string host = options_.host == "localhost" ? "127.0.0.1" : options_.host;
    errno = EADDRNOTAVAIL;
    const int port = options_.port == 0                  ? bind_to_any_port(host)
                     : bind_to_port(host, options_.port) ? options_.port
                                                         : -1;
    if (port < 0)
      throw InputError(str("cannot listen on port ", options_.port, " of ", host, ": ",
                           std::generic_category().message(errno), '.'));
    thread_ = std::thread([this] { listen_after_bind(); });
    wait_until_ready();
    return port;
  }

 private:
  static constexpr size_t kMaxPathParts = 6;

  /// A page from anywhere can make a browser call loopback, under that page's origin or under a name that it controls.
  void admit(const httplib::Request& request) const {
    if (isLoopback(options_.host)) {
      const std::string host = request.get_header_value("Host");
      if (!isLoopback(hostOf(host))) throw Refusal(403, "this server answers only as localhost.");
      if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host)
        throw Refusal(403, "this server answers no page of another origin.");
    }
    if (!options_.token.empty() && !options_.isPublic(request.path) &&
        !isSameSecret(request.get_header_value("Authorization"), "Bearer " + options_.token))
      throw Refusal(401, "this server needs its token, in the header `Authorization: Bearer TOKEN`.");
    if (request.get_header_value_u64("Content-Length") > kMaxBodyBytes) throw tooLarge();
    if (request.is_multipart_form_data()) throw Refusal(415, "send the file itself as the body, and not a form.");
  }

  static Refusal tooLarge() { return {413, str("a body may have ", byteSize(kMaxBodyBytes), '.')}; }

  void receive(const httplib::Request& request, httplib::Response& response, const httplib::ContentReader& read) {
    Share share(bytesInFlight_);
    std::string body;
    const bool isWhole = read([&](const char* bytes, size_t count) {
      if (body.size() + count > kMaxBodyBytes) throw tooLarge();
      if (share.add(count) > kMaxBytesInFlight) throw Refusal(503, "the server is busy with other large requests.");
      body.append(bytes, count);
      return true;
    });
    if (!isWhole)
      throw Refusal(408, str("the body did not arrive whole and uncompressed within ", kRequestSeconds, " seconds."));
    answer(request, body, response);
  }

  void answer(const httplib::Request& request, std::string_view body, httplib::Response& response) const {
    const auto header = [&](const char* name) { return request.get_header_value(name); };
    send(handle_({request.method == "HEAD" ? std::string_view("GET") : request.method, request.path,
                  mediaTypeOf(request), body, header}),
         response);
  }

  /// The library's own has no limit on connections, and none on the time of a request that keeps trickling in.
  bool process_and_close_socket(socket_t socket) override {  // NOLINT(readability-identifier-naming)
    if (Share share(connections_); share.add(1) > kMaxConnections) {
      constexpr std::string_view kBusy =
          "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
      ::send(socket, kBusy.data(), kBusy.size(), MSG_NOSIGNAL);
    } else {
      httplib::detail::process_server_socket_core(
          svr_sock_, socket, keep_alive_max_count_, keep_alive_timeout_sec_, [&](bool isLast, bool& closed) {
            httplib::detail::SocketStream stream(socket, kRequestSeconds, 0, kRequestSeconds, 0, 1000 * kRequestSeconds,
                                                 std::chrono::steady_clock::now());
            isLast = isLast || svr_sock_ == INVALID_SOCKET;
            return process_request(stream, "", 0, "", 0, isLast, closed, nullptr) && !isLast && !hasFailed;
          });
    }
    httplib::detail::shutdown_socket(socket);
    return httplib::detail::close_socket(socket) == 0;
  }

  HttpOptions options_;
  std::function<Response(const Request&)> handle_;
  std::atomic<size_t> connections_ = 0;
  std::atomic<size_t> bytesInFlight_ = 0;
  std::thread thread_;
};

HttpServer::HttpServer(const HttpOptions& options, std::function<Response(const Request&)> handle) {
  constexpr size_t kMinTokenLength = 16;
  if (options.token.empty() ? !isLoopback(options.host) : options.token.size() < kMinTokenLength) {
    throw InputError(str("to listen on ", options.host, ", set DL4CPP_TOKEN to a secret of at least ", kMinTokenLength,
                         " characters, which clients then have to send."));
  }
  listener_ = std::make_unique<Listener>(options, std::move(handle));
  const bool isV6 = options.host.find(':') != std::string::npos;
  url_ = str("http://", isV6 ? str('[', options.host, ']') : options.host, ':', listener_->start());
}

HttpServer::~HttpServer() = default;

}  // namespace dl4cpp::cli
