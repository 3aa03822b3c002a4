find_package(dnnl 3 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)

dl4cpp_module(nd PUBLIC dl4cpp::core PRIVATE DNNL::dnnl TBB::tbb hwy::hwy Eigen3::Eigen)
