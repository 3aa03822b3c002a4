// CMake compiles this into every program and library that links dl4cpp::interop. One that only loads a saved graph
// names nothing else there, so a linker could drop the library, and with it the ops that the graph needs.

namespace dl4cpp::interop {

// They are declared again here, since their headers take seconds to compile.
void registerOnnxOps();
void registerTensorFlowOps();

namespace {
[[maybe_unused]] const bool kRegistered = (registerOnnxOps(), registerTensorFlowOps(), true);
}  // namespace

}  // namespace dl4cpp::interop
