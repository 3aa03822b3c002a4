// Writes the table of op cases and their inputs to an npz file, for tests/nd/ops/make_expected.py.
#include <iostream>

#include "dl4cpp/nd/npy.h"
#include "nd/ops/op_cases.h"

int main(int argc, char** argv) {
  using namespace dl4cpp::nd;
  if (argc != 2) {
    std::cerr << "usage: export_op_cases FILE.npz\n";
    return 2;
  }
  std::map<std::string, Tensor> arrays;
  std::vector<std::string> table;
  for (const test::OpCase& opCase : test::opCases()) {
    table.insert(table.end(), {opCase.key(), opCase.numpy});
    for (char name = 'a'; const Tensor& input : opCase.drawInputs()) arrays[opCase.key() + name++] = input;
  }
  arrays["table"] = array(table, {-1, 2});
  writeNpz(argv[1], arrays);
}
