find_package(HighFive CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

dl4cpp_module(nn PUBLIC dl4cpp::eval PRIVATE HighFive::HighFive ZLIB::ZLIB ${CMAKE_DL_LIBS})

# MPI stays in a library of its own, which nn opens only under a launcher.
option(DL4CPP_MPI "Build for training across machines, if MPI is found" ON)
if(DL4CPP_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(DL4CPP_MPI AND MPI_FOUND)
  find_package(Threads REQUIRED)
  add_library(dl4cpp_mpi MODULE mpi/mpi_transport.cpp)
  target_include_directories(dl4cpp_mpi PRIVATE src)
  target_compile_definitions(dl4cpp_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(dl4cpp_mpi PRIVATE MPI::MPI_C Threads::Threads)
  add_dependencies(dl4cpp_nn dl4cpp_mpi)
endif()
