#pragma once

#include <ostream>
#include <string>
#include <string_view>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/stopwatch.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::cli {

/// Where a command speaks: results to one stream, and all else to the other.
class Console : public run::Observer {
 public:
  Console(std::ostream& out, std::ostream& err);

  /// Writes a result. Like all that is said here, it has its control characters spelled out, unless `exact` asks for
  /// users' text as it is and the output is a file.
  void print(std::string_view text, bool exact = false);
  void note(std::string_view text);
  void error(std::string_view message) { labelled("error: ", message); }
  void onNote(const std::string& message) override { note(message); }
  void onWarning(const std::string& message) override { labelled("warning: ", message); }

  /// Whether there is a terminal to show a status on.
  bool isLive() const { return live_; }
  int columns() const;
  /// Shows a line that stays until the next thing is said.
  void status(std::string_view line);

 private:
  void labelled(std::string_view label, std::string_view message);

  std::ostream& out_;
  std::ostream& err_;
  bool live_;
  bool statusShown_ = false;
};

/// `2 threads`, `4 ranks of 2 threads`
std::string workers();
/// `0.8 s`, `3 min 05 s`, `2 h 10 min`
std::string duration(double seconds);

}  // namespace dl4cpp::cli
