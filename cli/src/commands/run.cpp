#include <algorithm>

#include "commands/commands.h"
#include "dl4cpp/nd/npy.h"
#include "outputs.h"

namespace dl4cpp::cli {
namespace {

struct Binding {
  std::string name;
  std::filesystem::path file;
};

/// Reads each `[NAME=]FILE`. Those without a name take, in order, the `names` that no other has claimed.
std::vector<Binding> bindingsOf(const std::vector<std::string>& arguments, std::vector<std::string> names,
                                std::string_view kind) {
  const size_t available = names.size();
  std::vector<Binding> bindings;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    const bool isPath = argument.starts_with('/') || argument.starts_with('.') || std::filesystem::exists(argument);
    const bool named = equals != std::string::npos && !isPath;
    bindings.push_back(named ? Binding{argument.substr(0, equals), argument.substr(equals + 1)}
                             : Binding{"", argument});
    std::erase(names, bindings.back().name);
  }
  auto next = names.begin();
  for (Binding& binding : bindings) {
    if (!binding.name.empty()) continue;
    if (next == names.end()) {
      throw InputError(str("the model has ", counted(static_cast<int64_t>(available), kind), ", so none is left for ",
                           binding.file, '.'));
    }
    binding.name = *next++;
  }
  return bindings;
}

}  // namespace

void RunCommand::run(Console& /*console*/) const {
  const run::Model opened = model.open();
  nn::NamedTensors given;
  std::vector read = model.files();
  for (const Binding& input : bindingsOf(inputs, opened.inputs(), "input")) {
    read.push_back(input.file);
    if (!given.emplace(input.name, nd::readNpy(input.file)).second) {
      throw InputError(str("the input ", quote(input.name), " is given twice."));
    }
  }
  const std::vector<Binding> wanted = bindingsOf(outputs, opened.outputs(), "output");
  for (const Binding& output : wanted) {
    if (given.contains(output.name)) {
      throw InputError(str(quote(output.name), " is an input. The outputs are ", opened.outputs(), '.'));
    }
    requireHarmless(output.file, read);
  }
  std::vector<std::string> names;
  std::ranges::transform(wanted, std::back_inserter(names), &Binding::name);
  const nd::NamedTensors results = opened.run(given, names);
  for (const Binding& output : wanted) nd::writeNpy(output.file, results.at(output.name));
}

}  // namespace dl4cpp::cli
