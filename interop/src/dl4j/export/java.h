#pragma once

#include <set>

#include "dl4cpp/nn/config.h"

// These write our layers and settings as the Java objects of DL4J 1.0.0-M2.1's `configuration.json`. What DL4J lacks is
// an UnsupportedError that names just that.
namespace dl4cpp::interop::dl4j {

using JavaFields = std::vector<std::pair<std::string, Node>>;
/// Each note tells how DL4J will treat the model differently.
using Notes = std::set<std::string>;

/// Makes an object of a class below `org.deeplearning4j.nn.conf`, or `org.nd4j.linalg`. Null fields are left out.
Node confObject(std::string_view name, JavaFields fields = {});
Node nd4jObject(std::string_view name, JavaFields fields = {});
/// Writes an array as a field holds it.
Node javaArray(const nd::Shape& shape, const std::vector<double>& values);

/// The keys of one of our configs. Each that differs from its default has to be taken, or `requireAllTaken` refuses it.
class OwnKeys {
 public:
  template <class Base>
  explicit OwnKeys(const Base& object, const Registry<Base>& registry)
      : type_(registry.nameOf(object)),
        keys_(registry.write(object)),
        defaults_(registry.write(*registry.create(type_))) {}

  const std::string& type() const { return type_; }
  /// The result is null if the key is absent.
  Node operator[](std::string_view key);
  /// Takes these keys, which are separated by spaces.
  void ignore(std::string_view keys);
  [[noreturn]] void refuse(std::string_view feature) const;
  void requireAllTaken() const;

 private:
  std::string type_;
  Node keys_;
  Node defaults_;
  std::set<std::string, std::less<>> taken_;
};

Node javaActivation(const nn::Activation& activation);
Node javaLoss(const nn::Loss& loss, int64_t units);
Node javaDropout(const nn::Dropout& dropout);

/// Replaces the training settings that DL4J lacks by the nearest that it has. A schedule is read at `now`.
void lowerTraining(nn::Settings& settings, nn::Clock now, Notes& notes);
/// Adds settings that were lowered to a layer's object.
void addTraining(Node& layer, const nn::Settings& settings, const std::vector<nn::Parameter>& parameters);

/// Where a layer stands in its network.
struct Placed {
  const nn::Layer& layer;
  nn::InputTypes inputs;
  const nn::LayerInfo& info;
  std::string sequence;  ///< This is the network's input whose mask and length the layer's sequences have.
  bool followsTrained = false;
};

/// Returns the vertices that stand for a layer, each reading the one before. The first has its parameters.
std::vector<Node> javaVertices(const Placed& placed, Notes& notes);

}  // namespace dl4cpp::interop::dl4j
