dl4cpp_module(eval PUBLIC dl4cpp::data)
