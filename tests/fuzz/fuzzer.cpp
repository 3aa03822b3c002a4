// The program behind `./dev fuzz`. Without arguments, it lists the targets.
//
//     fuzzer --target=NAME [--seeds=FOLDER] [libFuzzer's options] [FOLDER... | INPUT...]
//
// The folder of seeds is made if it is not there.
#include <algorithm>
#include <iostream>
#include <optional>
#include <span>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/execution.h"
#include "fuzz/target.h"
#include "fuzz/text_mutator.h"

namespace {

using namespace dl4cpp;

fuzz::Target target;
std::optional<fuzz::TextMutator> mutator;

void useSeeds(const std::filesystem::path& folder) {
  if (!exists(folder)) {
    for (size_t number = 0; const std::string& seed : target.seeds()) writeFile(folder / str(number++), seed);
  }
  fuzz::Inputs seeds;
  for (const auto& file : fuzz::filesIn(folder)) seeds.push_back(readFile(file));
  if (target.isText) mutator.emplace(std::move(seeds));
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::span arguments(*argv, *argc);
  const auto option = [&](std::string_view prefix) {
    const auto found = std::ranges::find_if(arguments, [&](std::string_view text) { return text.starts_with(prefix); });
    return found == arguments.end() ? nullptr : *found + prefix.size();
  };
  const char* name = option("--target=");
  if (name == nullptr || !fuzz::targets().contains(name)) {
    std::vector<std::string> names;
    for (const auto& known : fuzz::targets()) names.push_back(known.first);
    if (name == nullptr) std::cout << join(names, "\n") << std::endl;  // NOLINT(performance-avoid-endl)
    if (name != nullptr) std::cerr << unknownName("target", name, names) << '\n';
    std::_Exit(name == nullptr ? 0 : 2);
  }

  nd::setThreadCount(1);
  target = fuzz::targets().at(name);
  if (const char* folder = option("--seeds=")) useSeeds(folder);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::accepts([&] { target.read({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (!mutator || seed % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::string text = mutator->mutate({reinterpret_cast<const char*>(data), size}, seed);
  if (text.size() > most) return size;
  std::ranges::copy(text, data);
  return text.size();
}
