#pragma once

#include <map>
#include <set>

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
  const std::set<std::string>& withIdleState() const { return withIdleState_; }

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
  std::string unusedName(const std::string& wanted) const;

  std::vector<std::string> inputs_;
  std::vector<Link> links_;
  std::map<std::string, Form> forms_;
  /// This says what the readers of a chain read, where that has another name.
  std::map<std::string, std::string> trailers_;
  std::set<std::string> withIdleState_;
};

}  // namespace dl4cpp::interop::dl4j
