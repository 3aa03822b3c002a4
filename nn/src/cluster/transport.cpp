#include "cluster/transport.h"

#include <cstdlib>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/internal/plugin.h"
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
}  // namespace

std::unique_ptr<Transport> openTransport() {
  if (!isOneOfSeveral()) {
    refuseOtherLaunchers();
    return nullptr;
  }
  // Open MPI's own components look for its symbols in the global scope.
  void* start = loadPlugin("mpi", "This process is one of several ranks, so install Open MPI or run it without mpirun.",
                           PluginScope::Global);
  return std::unique_ptr<Transport>(reinterpret_cast<StartMpi*>(start)());
}

}  // namespace dl4cpp::nn
