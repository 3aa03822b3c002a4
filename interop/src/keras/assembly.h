#pragma once

#include "keras/network.h"

namespace dl4cpp::interop::keras {

/// Gives each name once, and then with a number.
class Names {
 public:
  std::string claim(const std::string& wanted);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int64_t> repeats_;
};

/// Makes a network of the inputs and the `needed` vertices, in which those with one owner share a layer.
nn::ComputationGraph assemble(std::vector<Network::Vertex> vertices, const std::vector<bool>& needed,
                              const Values& outputs, nn::GraphConfig config);

}  // namespace dl4cpp::interop::keras
