// The hub is a server of the test's own, on the loopback address.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "cli/program.h"
#include "support/unpacked.h"

namespace dl4cpp::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Answers each request with what `respond` gives for its path, and keeps their heads.
class Server {
 public:
  explicit Server(std::function<std::string(const std::string&)> respond) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* general = reinterpret_cast<sockaddr*>(&address);
    if (::bind(socket_, general, size) != 0 || ::listen(socket_, 4) != 0 || ::getsockname(socket_, general, &size) != 0)
      throw IoError("cannot listen");
    url = str("http://127.0.0.1:", ntohs(address.sin_port));
    thread_ = std::thread([this, respond = std::move(respond)] {
      for (int client = 0; (client = ::accept(socket_, nullptr, nullptr)) >= 0; ::close(client)) {
        std::string head;
        for (char byte = 0; !head.ends_with("\r\n\r\n") && ::read(client, &byte, 1) == 1;) head += byte;
        const std::scoped_lock lock(mutex_);
        requests_ += head;
        const std::string response = respond(split(head, ' ').at(1));
        ::send(client, response.data(), response.size(), MSG_NOSIGNAL);
      }
    });
  }
  ~Server() {
    ::shutdown(socket_, SHUT_RDWR);
    thread_.join();
    ::close(socket_);
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  std::string takeRequests() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(requests_, {});
  }

  std::string url;

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::mutex mutex_;
  std::string requests_;
  std::thread thread_;
};

std::string response(int status, const std::string& body, const std::string& headers = "") {
  return str("HTTP/1.1 ", status, " -\r\nConnection: close\r\nContent-Length: ", body.size(), "\r\n", headers, "\r\n",
             body);
}

TEST(Hub, FetchesIntoTheCacheAndKeepsTheTokenToItsHost) {
  const Scratch scratch;
  const std::filesystem::path model = pretrainedModels() / "gpt2";
  std::atomic<bool> cutsShort = true;
  Server storage([&](const std::string& /*path*/) {
    const std::string whole = response(200, readFile(model / "model.safetensors"));
    return whole.substr(0, whole.size() - (cutsShort ? 100 : 0));
  });
  Server hub([&](const std::string& path) {
    if (path == "/api/models/own/tiny/revision/main") {
      return response(200,
                      R"({"sha": "abc123", "siblings": [{"rfilename": "config.json"}, {"rfilename": "tokenizer.json"},
          {"rfilename": "model.safetensors"}, {"rfilename": "pytorch_model.bin"}, {"rfilename": "model/../../x.safetensors"}]})");
    }
    if (!path.starts_with("/own/tiny/resolve/abc123/")) return response(404, "");
    if (path.ends_with(".safetensors")) return response(302, "moved", str("Location: ", storage.url, "/blob\r\n"));
    return response(200, readFile(model / std::filesystem::path(path).filename()));
  });
  const auto write = [&](const std::string& name, const char* offline = "0") {
    return Process({"generate", name, "The cat", "--tokens", "4"},
                   str("unset HF_HUB_CACHE http_proxy all_proxy; export HF_TOKEN=secret HF_ENDPOINT=", hub.url,
                       " HF_HOME=", scratch.path(), " HF_HUB_OFFLINE=", offline))
        .wait();
  };

  EXPECT_THAT(write("hf:own/tiny", "1").err, HasSubstr("Unset HF_HUB_OFFLINE"));
  EXPECT_THAT(write("hf:own/../tiny").err, HasSubstr("hf:OWNER/NAME"));
  const std::string expected = write(model.string()).out;
  EXPECT_EQ(hub.takeRequests(), "");
  EXPECT_THAT(write("hf:own/other").err, HasSubstr("no such model"));

  EXPECT_THAT(write("hf:own/tiny").err, HasSubstr("cannot fetch"));
  EXPECT_FALSE(exists(scratch / "hub/models--own--tiny/snapshots/abc123/model.safetensors"));
  cutsShort = false;
  EXPECT_EQ(write("hf:own/tiny").out, expected);
  EXPECT_EQ(readFile(scratch / "hub/models--own--tiny/refs/main"), "abc123");
  EXPECT_THAT(hub.takeRequests(),
              testing::AllOf(HasSubstr("Bearer secret"), Not(HasSubstr("pytorch")), Not(HasSubstr("x.safetensors"))));
  EXPECT_THAT(storage.takeRequests(), testing::AllOf(HasSubstr("/blob"), Not(HasSubstr("secret"))));

  EXPECT_EQ(write("hf:own/tiny", "1").out, expected);
  EXPECT_EQ(hub.takeRequests(), "");
}

TEST(Generate, AModelOfCharactersContinuesItsText) {
  const Scratch scratch;
  std::string text;
  for (int i = 0; i < 300; ++i) text += "tüt tat\n";
  scratch.write("text.txt", text);
  for (const char* layer :
       {"{type: lstm, n_out: 16}", "{type: conv1d, n_out: 16, kernel: 4, mode: causal, activation: relu}"}) {
    scratch.write("model.yaml", str("model: {layers: [", layer, ", {type: rnn_output, loss: mcxent}]}\n",
                                    "data: {train: {format: text, path: text.txt, length: 13}}\ntrain: {epochs: 30, "
                                    "updater: {learning_rate: 0.03}}"));
    succeed({"train", scratch / "model.yaml", "--out", scratch / "run", "--overwrite"});
    EXPECT_EQ(succeed({"generate", scratch / "run", "tüt", "--tokens", "20", "--temperature", "0"}).out,
              "tüt tat\ntüt tat\ntüt tat\n")
        << layer;
  }
  EXPECT_THAT(refusal({"generate", scratch / "run", "tot"}), HasSubstr("\"o\""));
}

}  // namespace
}  // namespace dl4cpp::test
