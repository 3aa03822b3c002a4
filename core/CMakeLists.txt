dl4cpp_module(core)
