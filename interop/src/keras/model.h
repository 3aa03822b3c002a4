#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "keras/config.h"
#include "keras/version.h"

// This is a Keras model as its file describes it, with the differences between the versions' formats taken out.
namespace dl4cpp::interop::keras {

struct Layer;

/// This is output `tensor` of call number `call` of the model's member `member`.
struct Reference {
  size_t member = 0;
  size_t call = 0;
  size_t tensor = 0;
};

/// This is what a layer was called with. In both trees, `tensorNode(i)` stands for the i-th of a list of tensors.
struct Arguments {
  Node positional = Node::list();
  Node named = Node::map();
};

Node tensorNode(size_t index);
bool isTensorNode(const Node& node);
/// Returns the indices of the tensors anywhere in `node`.
std::vector<size_t> tensorsIn(const Node& node);

struct Invocation {
  Arguments arguments;
  std::vector<Reference> tensors;
};

/// This is a layer in its place in a model or a wrapper.
struct Member {
  std::string name;
  std::shared_ptr<Layer> layer;   ///< Several models may hold one layer.
  std::vector<Invocation> calls;  ///< Only a Functional model has these.
};

struct Layer {
  explicit Layer(const Version& writer) : version(writer) {}

  bool isModel() const { return type == "Functional" || type == "Sequential"; }

  /// The table of mappers knows it by this: its class, or for an op such names as `ops.Add` and `tf.math.add`.
  std::string type;
  std::string storedClass;  ///< Its weights are filed under this in a `.keras` archive.
  Config config;            ///< This leaves out the layers inside it.
  bool trainable = true;
  Version version;
  std::vector<Member> members;
  std::vector<Reference> inputs;
  std::vector<Reference> outputs;
  std::vector<std::string> inputKeys;   ///< These are set if the inputs are a dict.
  std::vector<std::string> outputKeys;  ///< These are set if the outputs are a dict.
  nd::Tensors weights;                  ///< These are its own, in Keras's order.
};

/// The calls of a model's layers may read this many tensors in all, with each call of a nested model counted in full.
inline constexpr size_t kMaxConnections = 10'000;

std::shared_ptr<Layer> readModel(const Node& root, const Version& version);

/// Tells whether `holds` is true of the layer or of any inside it.
bool anyLayer(const Layer& layer, const std::function<bool(const Layer&)>& holds);

}  // namespace dl4cpp::interop::keras
