find_package(HighFive CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

dl4cpp_module(nn USES eval LIBRARIES HighFive::HighFive ZLIB::ZLIB)
# Layers and losses only trace ops, and the work happens in the plans of nd.
target_compile_options(dl4cpp_nn PRIVATE $<$<CONFIG:Release>:-O1>)

option(DL4CPP_MPI "Build for training across machines, if MPI is found" ON)
if(DL4CPP_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(DL4CPP_MPI AND MPI_FOUND)
  find_package(Threads REQUIRED)
  dl4cpp_plugin(mpi MPI::MPI_C Threads::Threads)
  target_compile_definitions(dl4cpp_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endif()
