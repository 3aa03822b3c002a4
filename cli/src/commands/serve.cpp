#include <algorithm>
#include <cstdlib>
#include <thread>

#include "commands/commands.h"
#include "serve/routes.h"
#include "stop_signals.h"

namespace dl4cpp::cli {

void ServeCommand::run(Console& console) const {
  std::list<ServedModel> served;
  for (const std::string& argument : models) {
    const size_t equals = std::filesystem::exists(argument) ? std::string::npos : argument.find('=');
    const std::filesystem::path path = argument.substr(equals + 1);
    fetch(path, console);
    const std::string& name =
        served.emplace_back(path, equals == std::string::npos ? "" : argument.substr(0, equals)).name;
    if (std::ranges::count(served, name, &ServedModel::name) > 1)
      throw InputError(str("two models are named ", quote(name), ". Give one as NAME=", path, '.'));
  }
  const char* token = std::getenv("DL4CPP_TOKEN");  // NOLINT(concurrency-mt-unsafe): no variable is ever set.
  const StopSignals signals;
  const HttpServer server({host, port, token != nullptr ? token : "", isPublicPath},
                          [&](const Request& request) { return route(request, served); });
  for (const ServedModel& model : served)
    console.note(str("Serving ", model.path, " at ", server.url(), "/models/", model.name, "/predict"));
  console.print(server.url() + '\n');
  while (!StopSignals::received()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    for (ServedModel& model : served) model.reloadIfReplaced(console);
  }
}

}  // namespace dl4cpp::cli
