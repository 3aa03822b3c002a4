#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::cli {

/// Where a command speaks: results to one stream, and all else to the other.
class Console {
 public:
  Console(std::ostream& out, std::ostream& err);

  std::ostream& out() { return out_; }
  void note(std::string_view line);
  void warn(std::string_view message) { labelled("warning: ", message); }
  void error(std::string_view message) { labelled("error: ", message); }
  std::function<void(const std::string&)> warner();

  /// Whether there is a terminal to show a status on.
  bool isLive() const { return live_; }
  int columns() const;
  /// A line that stays until the next thing is said.
  void status(std::string_view line);

 private:
  void labelled(std::string_view label, std::string_view message);

  std::ostream& out_;
  std::ostream& err_;
  bool live_;
  bool statusShown_ = false;
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }
  void restart() { *this = {}; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// `0.8 s`, `3 min 05 s`, `2 h 10 min`
std::string duration(double seconds);

}  // namespace dl4cpp::cli
