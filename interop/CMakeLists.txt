dl4cpp_module(interop PUBLIC dl4cpp::nn)
