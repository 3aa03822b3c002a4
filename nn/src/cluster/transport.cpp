#include "cluster/transport.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::nn {
namespace {

/// This goes by what Open MPI's `mpirun` and `srun --mpi=pmix` put in the environment.
bool isOneOfSeveral() {
  if (const char* ranks = std::getenv("OMPI_COMM_WORLD_SIZE")) return std::string_view(ranks) != "1";
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return std::getenv("PMIX_RANK") != nullptr && (tasks == nullptr || std::string_view(tasks) != "1");
}

/// Under MPICH's or Intel MPI's launcher, or plain `srun`, Open MPI would take each task for a whole job.
void refuseOtherLaunchers() {
  for (const char* variable : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* tasks = std::getenv(variable);
    if (tasks == nullptr || std::string_view(tasks) == "1") continue;
    throw UnsupportedError(str("this process is one of several tasks (", variable, " is ", tasks,
                               "), but their launcher does not speak PMIx, so each would train alone.\n"
                               "Start them with Open MPI's mpirun, or with srun --mpi=pmix. If the tasks are meant to "
                               "be separate runs, unset ",
                               variable, '.'));
  }
}

/// The plug-in lies beside this library.
std::filesystem::path pluginPath() {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&pluginPath), &self);
  return std::filesystem::path(self.dli_fname).replace_filename("libdl4cpp_mpi.so");
}

}  // namespace

std::unique_ptr<Transport> openTransport() {
  if (!isOneOfSeveral()) {
    refuseOtherLaunchers();
    return nullptr;
  }
  const std::filesystem::path path = pluginPath();
  if (!std::filesystem::exists(path)) {
    throw UnsupportedError(str("this process is one of several ranks, but dl4cpp was built without MPI: there is no ",
                               path, ".\nInstall Open MPI and build again, or run it without mpirun."));
  }
  // Open MPI's own components look for its symbols in the global scope. It cannot be unloaded.
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = library != nullptr ? ::dlsym(library, "dl4cppStartMpi") : nullptr;
  if (start == nullptr) throw Error(str("cannot load MPI: ", ::dlerror()));
  return std::unique_ptr<Transport>(reinterpret_cast<decltype(&dl4cppStartMpi)>(start)());
}

}  // namespace dl4cpp::nn
