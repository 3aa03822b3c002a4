#pragma once

#include <map>

#include "dl4cpp/nn/config.h"
#include "dl4j/mapped_layer.h"

namespace dl4cpp::interop::dl4j {

/// Throws past the limit on layers, vertices and preprocessors.
void requireFewVertices(size_t count);

/// Joins mapped layers into a network and works out its input types. They are added after those that they read.
class NetworkBuilder {
 public:
  explicit NetworkBuilder(std::vector<std::string> inputs);

  /// Adds a chain of layers, the last of which is called `name`.
  void add(const std::string& name, MappedLayers chain, std::vector<std::string> inputs);
  const Form& form(const std::string& name) const;
  /// Returns the names of the layers for which `flag` is set.
  std::vector<std::string> namesWith(bool MappedLayer::* flag) const;

  /// `inputTypes` is empty, or replaces the inferred ones.
  nn::Architecture finish(const std::vector<std::string>& outputs, const nn::InputTypes& inputTypes);

 private:
  struct Link {
    std::string name;
    MappedLayer mapped;
    std::vector<std::string> inputs;
  };

  /// Shares the facts that a link's two sides have in common. Returns whether any was new.
  bool spread(const Link& link);
  void shareSum(const Link& link);
  nn::InputType inferredType(const std::string& input) const;
  /// Appends a layer, which is applied step by step where DL4J has made examples of the steps.
  void append(nn::Architecture& model, const std::string& name, nn::AnyLayer layer, std::vector<std::string> inputs);
  /// Appends a layer that `name` needs before it, and returns its name.
  std::string appendHelper(nn::Architecture& model, const std::string& name, nn::AnyLayer layer,
                           const std::string& input);
  void appendOnLastAxis(nn::Architecture& model, const Link& link);
  std::string unusedName(const std::string& wanted) const;

  std::vector<std::string> inputs_;
  std::vector<Link> links_;
  std::map<std::string, Form> forms_;
  /// This says what the readers of a chain read, where that has another name.
  std::map<std::string, std::string> trailers_;
};

}  // namespace dl4cpp::interop::dl4j
