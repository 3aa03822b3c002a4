// Imports a multilayer perceptron that was frozen in TensorFlow, adds a constant to its output, and saves the result.
#include <iostream>

#include "dl4cpp/interop/tensorflow.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"

namespace nd = dl4cpp::nd;

int main(int argc, char** argv) {
  nd::Graph graph = dl4cpp::interop::importTensorFlow("tests/interop/tensorflow/fixtures/mlp.pb");

  const nd::Variable offset = graph.constant("offset", nd::array<float>({10, 20, 30}));
  graph.setName(graph["output"] + offset, "shifted");
  graph.setOutputs({"output", "shifted"});
  std::cout << graph.summary() << '\n';

  const nd::ExecutionResult result = graph.run({{"input", nd::Random(1).normal({2, 4})}});
  std::cout << "Probabilities:\n" << result["output"] << "\nShifted:\n" << result["shifted"] << '\n';

  // Given a file's name, it also saves the extended graph, which `dl4cpp run` takes.
  if (argc > 1) graph.save(argv[1]);
  return result["shifted"].equalsWithEps(result["output"] + graph.array("offset")) ? 0 : 1;
}
