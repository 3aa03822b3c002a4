#include "console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "dl4cpp/core/internal/escape.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nn/cluster.h"

namespace dl4cpp::cli {
namespace {

constexpr std::string_view kEraseRestOfLine = "\033[K";
constexpr int kUsualColumns = 80;

bool isTerminal(const std::ostream& stream) {
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe)
  return &stream == &std::cerr && ::isatty(STDERR_FILENO) == 1 && kind != nullptr && std::string_view(kind) != "dumb";
}

}  // namespace

Console::Console(std::ostream& out, std::ostream& err) : out_(out), err_(err), live_(isTerminal(err)) {}

void Console::print(std::string_view text, bool exact) {
  const bool toFile = &out_ == &std::cout && std::filesystem::is_regular_file("/dev/stdout");
  if (out_ << (exact && toFile ? std::string(text) : escapeControls(text, "\n\t")) << std::flush) return;
  throw IoError(str("cannot write to standard output: ", std::generic_category().message(errno), '.'));
}

void Console::note(std::string_view text) {
  const std::string line = escapeControls(text, "\n\t");
  err_ << (std::exchange(statusShown_, false) ? str('\r', kEraseRestOfLine, line, '\n') : str(line, '\n'))
       << std::flush;
}

void Console::labelled(std::string_view label, std::string_view message) {
  std::string text(label);
  for (const char c : message) {
    text += c;
    if (c == '\n') text.append(label.size(), ' ');
  }
  note(text);
}

int Console::columns() const {
  winsize size{};
  return live_ && ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

void Console::status(std::string_view line) {
  statusShown_ = true;
  err_ << str('\r', line, kEraseRestOfLine) << std::flush;
}

std::string workers() {
  const int64_t ranks = nn::Cluster::world().size();
  return str(ranks > 1 ? counted(ranks, "rank") + " of " : "", counted(nd::threadCount(), "thread"));
}

std::string duration(double seconds) {
  if (seconds < 59.5) return fixed(seconds, seconds < 10 ? 1 : 0) + " s";
  const auto pair = [](int64_t total, const char* large, const char* small) {
    return str(total / 60, large, total % 60 < 10 ? "0" : "", total % 60, small);
  };
  return seconds < 3599.5 ? pair(std::llround(seconds), " min ", " s")
                          : pair(std::llround(seconds / 60), " h ", " min");
}

}  // namespace dl4cpp::cli
