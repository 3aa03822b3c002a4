// Serves the model of configs/penguins.yaml on loopback, and sends it a million requests of one row each. Every answer
// has to equal that of `predict` for the row. Run it from the project's folder.
#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <span>
#include <thread>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/stopwatch.h"
#include "dl4cpp/run/run.h"

using namespace dl4cpp;

namespace {

constexpr int kConnections = 8;
constexpr int kRounds = 5;
constexpr int kRequestsEachRound = 200'000;

struct Exchange {
  std::string request;
  std::string answer;
};

std::vector<Exchange> exchangesFor(const run::Model& model) {
  std::vector<Exchange> exchanges;
  for (int i = 0; i < 500; ++i) {
    const Node row = Node::map({{"island", i % 2 == 0 ? "Dream" : "Biscoe"},
                                {"bill_length_mm", 35 + i / 25.0},
                                {"bill_depth_mm", 14 + i % 7},
                                {"flipper_length_mm", 180 + i % 41},
                                {"body_mass_g", 3000 + 5 * i},
                                {"sex", "male"}});
    const std::string body = toJsonLine(row);
    exchanges.push_back(
        {str("POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: ",
             body.size(), "\r\n\r\n", body),
         run::answersAsJson(model.predict(run::rowsFromJson(row)), 0, 1) + '}'});
  }
  return exchanges;
}

/// Fills in the seconds of each request, and returns how many answers were wrong.
int64_t send(int port, const std::vector<Exchange>& exchanges, std::span<double> times) {
  const int connection = ::socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (::connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return std::ssize(times);
  int64_t wrong = 0;
  std::array<char, 4096> buffer{};
  for (size_t i = 0; i < times.size(); ++i) {
    const auto& [request, answer] = exchanges[(i + 61 * connection) % exchanges.size()];
    const Stopwatch clock;
    ::send(connection, request.data(), request.size(), MSG_NOSIGNAL);
    // So short a response comes in one piece.
    const auto count = std::max<ssize_t>(::recv(connection, buffer.data(), buffer.size(), 0), 0);
    times[i] = clock.seconds();
    wrong += std::string_view(buffer.data(), count).ends_with(answer) ? 0 : 1;
  }
  ::close(connection);
  return wrong;
}

double residentBytes(int process) {
  double pages = 0;
  std::ifstream(str("/proc/", process, "/statm")) >> pages >> pages;
  return pages * static_cast<double>(::sysconf(_SC_PAGESIZE));
}

}  // namespace

int main() {
  const std::filesystem::path file = std::filesystem::temp_directory_path() / str("penguins-", ::getpid(), ".h5");
  const run::Model model = run::train(run::Config::read("configs/penguins.yaml")).model;
  model.save(file);
  const std::vector<Exchange> exchanges = exchangesFor(model);
  // NOLINTBEGIN(bugprone-command-processor, bugprone-unchecked-string-to-number-conversion)
  FILE* server =
      ::popen(str("echo $$; exec ", quote(DL4CPP_PROGRAM), " serve --port 0 ", quote(file.string())).c_str(), "r");
  int process = 0;
  int port = 0;
  if (std::fscanf(server, "%d http://localhost:%d", &process, &port) != 2) return 1;
  // NOLINTEND(bugprone-command-processor, bugprone-unchecked-string-to-number-conversion)

  std::atomic<int64_t> wrong = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<double> times(kRequestsEachRound);
    const size_t each = times.size() / kConnections;
    const Stopwatch clock;
    std::vector<std::jthread> clients;
    for (size_t i = 0; i < kConnections; ++i)
      clients.emplace_back([&, i] { wrong += send(port, exchanges, std::span(times).subspan(i * each, each)); });
    clients.clear();
    const double rate = kRequestsEachRound / clock.seconds();
    std::ranges::sort(times);
    std::cout << grouped(std::llround(rate)) << " requests/s, median " << fixed(1000 * times[times.size() / 2], 2)
              << " ms, 99th percentile " << fixed(1000 * times[times.size() * 99 / 100], 2) << " ms, "
              << byteSize(residentBytes(process)) << ", " << wrong << " wrong\n";
  }
  ::kill(process, SIGTERM);
  ::pclose(server);
  std::filesystem::remove(file);
  return wrong == 0 ? 0 : 1;
}
