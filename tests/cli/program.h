#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <sstream>

#include "dl4cpp/cli/cli.h"
#include "dl4cpp/core/node.h"
#include "support/scratch.h"

// Two ways to call the command: in this process, which is quick, and as a process that can be signalled.
namespace dl4cpp::test {

using Arguments = std::vector<std::string>;

struct Outcome {
  int status = 0;  ///< The exit status, or minus the signal that ended the process.
  std::string out;
  std::string err;
};

inline Outcome call(const Arguments& arguments) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = cli::main(arguments, out, err);
  return {status, out.str(), err.str()};
}

inline Outcome succeed(const Arguments& arguments) {
  Outcome outcome = call(arguments);
  EXPECT_EQ(outcome.status, 0) << join(arguments, " ") << '\n' << outcome.err;
  return outcome;
}

/// The message with which the command refuses bad input.
inline std::string refusal(const Arguments& arguments) {
  const Outcome outcome = call(arguments);
  EXPECT_EQ(outcome.status, 2) << join(arguments, " ") << '\n' << outcome.err;
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::HasSubstr("error: "));
  return outcome.err;
}

inline Arguments operator+(Arguments first, const Arguments& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

inline std::vector<std::string> split(const std::string& text, char separator = '\n') {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

class Process {
 public:
  /// `setUp` is shell code that runs first, to set limits, variables or the working folder.
  explicit Process(const Arguments& arguments, const std::string& setUp = ":") {
    Arguments words = Arguments{"sh", "-c", setUp + R"(; exec "$0" "$@")", DL4CPP_PROGRAM} + arguments;
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (logs_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (logs_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);
    const int error = ::posix_spawnp(&id_, "sh", &actions, nullptr, pointers.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw IoError("cannot start a shell");
  }
  ~Process() {
    signal(SIGKILL);
    reap(0);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  bool running() { return !reap(WNOHANG); }
  void signal(int number) {
    if (running()) ::kill(id_, number);
  }
  Outcome wait() {
    reap(0);
    return {status_.value_or(0), readFile(logs_ / "out"), readFile(logs_ / "err")};
  }

 private:
  bool reap(int options) {
    if (int status = 0; !status_ && ::waitpid(id_, &status, options) == id_) {
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
    }
    return status_.has_value();
  }

  Scratch logs_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace dl4cpp::test
