#pragma once

#include "dl4cpp/core/fields.h"
#include "tensorflow/checkpoint.h"
#include "tensorflow/graph_def.h"

namespace dl4cpp::interop::tensorflow {

/// Returns whether this is a SavedModel's folder, a zip of that, or its `saved_model.pb`.
bool holdsSavedModel(const std::filesystem::path& file);

/// One signature of a SavedModel, over a graph in which the variables have become constants.
class SavedModel {
 public:
  /// Without a name it takes `serving_default`, or the only signature.
  SavedModel(const std::filesystem::path& file, const std::string& signature);

  /// Gives a constant that stands for a variable its value. Only those that are needed are so read.
  void restore(NodeDef& node);

  GraphDef graph;
  /// These pair the signature's names with tensors of the graph, in the order of the names.
  Named<std::string> inputs;
  Named<std::string> outputs;

 private:
  ReadFile read_;
  std::map<std::string, std::string> keys_;  ///< This has the key in the checkpoint of each variable's node.
  std::optional<Checkpoint> checkpoint_;
};

}  // namespace dl4cpp::interop::tensorflow
