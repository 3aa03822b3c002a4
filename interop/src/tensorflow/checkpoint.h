#pragma once

#include <functional>
#include <map>
#include <string>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::interop::tensorflow {

/// Gives the bytes of a file, by its path within a model's folder.
using ReadFile = std::function<std::string(const std::string& name)>;

/// The values of variables, as TensorFlow saves them: an index in LevelDB's table format, and shards of raw bytes.
class Checkpoint {
 public:
  /// `prefix` is the index's name without `.index`.
  Checkpoint(ReadFile read, std::string prefix);

  /// Reads one tensor, and checks its checksum.
  nd::Tensor at(const std::string& key);

 private:
  ReadFile read_;
  std::string prefix_;
  std::map<std::string, std::string> entries_;
  int32_t shardCount_ = 0;
  std::map<int32_t, std::string> shards_;
};

}  // namespace dl4cpp::interop::tensorflow
