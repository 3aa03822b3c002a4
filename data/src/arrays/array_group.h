#pragma once

#include "arrays/locate.h"
#include "pipeline/loaded_source.h"

namespace dl4cpp::data {

/// The arrays of a source, read together and put in the layout of batches.
class ArrayGroup {
 public:
  ArrayGroup(const ArraySource& source, const ReadContext& context);

  int64_t size() const { return parts_.features[0].shape[0]; }
  double bytes() const { return bytes_; }
  bool isSeekable() const { return seekable_; }
  const FileStamps& files() const { return files_; }
  const StoredParts& parts() const { return parts_; }
  const ArraySource::Parts<std::string>& names() const { return names_; }
  /// Returns whether the features were stated to have channels last, and so are given with channels first.
  bool movesChannels() const { return channelsLast_; }

  /// Returns a function that gives the next `count` examples at each call. The group must outlive it.
  /// Only seekable arrays can begin at another example than the first.
  Stream::Pass start(int64_t count, int64_t from = 0) const;

 private:
  MultiDataSet arrange(MultiDataSet set, int64_t first) const;

  StoredParts parts_;
  ArraySource::Parts<std::string> names_;
  bool channelsLast_;
  bool greyImages_ = false;
  std::vector<bool> labelsEachStep_;
  std::vector<bool> labelsLast_;  ///< These say which labels are stored with channels last.
  double bytes_ = 0;
  bool seekable_ = true;
  FileStamps files_;
};

}  // namespace dl4cpp::data
