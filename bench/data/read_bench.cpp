// Opens a config's `data` section and takes one shuffled epoch of batches. Prints the seconds that each of the two
// took, the examples, and the peak resident memory in MB.

#include <chrono>
#include <fstream>
#include <iostream>

#include "dl4cpp/data/preprocessing.h"

namespace {

/// Not from getrusage, whose peak includes that of the parent before exec.
int64_t peakMegabytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  int64_t kilobytes = 0;
  status >> kilobytes;
  return kilobytes / 1024;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace dl4cpp;
  if (argc != 2) throw InputError("usage: read_bench '{train: {path: table.csv, label: y}}'");
  const auto start = std::chrono::steady_clock::now();
  const auto seconds = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); };

  const data::Splits splits =
      data::open(fromNode<data::DataConfig>(parseYaml(argv[1])), {.batching = {.batchSize = 256, .shuffle = true}});
  const double opening = seconds();
  int64_t examples = 0;
  while (splits.train.batches->hasNext()) examples += splits.train.batches->next().numExamples();

  std::cout << opening << ' ' << seconds() - opening << ' ' << examples << ' ' << peakMegabytes() << '\n';
} catch (const dl4cpp::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
