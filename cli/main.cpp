#include <csignal>
#include <iostream>
#include <tuple>

#include "dl4cpp/cli/cli.h"

int main(int argc, char** argv) {
  // A write past the file size limit should fail with a message, as on a full disk.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  return dl4cpp::cli::main({argv + 1, argv + argc}, std::cout, std::cerr);
}
