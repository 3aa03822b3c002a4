dl4cpp_module(eval USES data)
