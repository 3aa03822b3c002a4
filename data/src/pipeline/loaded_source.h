#pragma once

#include <functional>
#include <memory>
#include <span>

#include "io/file_stamps.h"
#include "pipeline/context.h"

// A reader gives raw batches: features of any dtype, not yet scaled, and labels with channels first, in which classes
// are numbers along an axis 1 of size 1.
namespace dl4cpp::data {

/// A source whose examples can be had in any order.
class IndexedExamples {
 public:
  virtual ~IndexedExamples() = default;

  virtual int64_t size() const = 0;
  virtual MultiDataSet get(std::span<const int64_t> examples) const = 0;
  virtual Strata strata() const { return {}; }
  /// Returns the strata, and fingerprints of the features that `get` gives.
  virtual ExampleKeys keys() const;
  /// Returns the tokens of a text that is a sequence, by which training batches are bucketed, and otherwise 0.
  virtual int64_t lengthOf(int64_t /*example*/) const { return 0; }
  /// Returns whether `get` is worth a thread of its own.
  virtual bool isSlow() const { return false; }
};

/// A source that is read from its start each time. It has been checked once already.
struct Stream {
  /// A pass gives the next few examples at each call, and none at the end.
  using Pass = std::function<MultiDataSet()>;

  /// Returns a pass that throws once the files have changed.
  Pass checkedPass() const;

  int64_t size = 0;
  std::function<Pass()> start;
  int64_t shuffleBuffer = 1;
  FileStamps files;
  bool mayPrefetch = true;
  /// This gives any run of examples. It is empty unless the files can be read at any place.
  std::function<MultiDataSet(int64_t first, int64_t count)> read;
  bool inOrder = false;  ///< All examples are taken, in order. They may then differ in length.
};

/// A source that has been read and checked. It has either `examples` or a `stream`.
struct LoadedSource {
  struct Input {
    nd::Shape shape;  ///< One example has this shape as it is read.
    DataPlace from;
  };

  /// Gives up `keys`, or else works them out from `examples`.
  ExampleKeys takeKeys();

  std::shared_ptr<const IndexedExamples> examples;
  std::shared_ptr<const Stream> stream;
  std::vector<Input> inputs;
  /// The features have channels first, whatever the model takes. Otherwise they are as the model takes them.
  bool channelsFirst = false;
  std::optional<ExampleKeys> keys;  ///< A stream with labels has these, since they take a pass to find.
  std::function<std::vector<std::string>(const Provenance&)> keptCells;
};

/// Tells a reader which examples of the training source it may learn from.
struct TrainingSplit {
  /// Returns the examples that are trained on.
  std::vector<int64_t> choose(ExampleKeys keys) const { return examplesWith(Role::Train, assign(std::move(keys))); }

  /// This gives each example its role. It may be called once.
  std::function<std::span<const Role>(ExampleKeys)> assign;
  bool holdsOut = false;  ///< Without it, every example is trained on.
};

/// The training source, and what it shows of the signature: all but the shapes, the sizes and the scalings.
struct FittedSource {
  Signature signature;
  LoadedSource data;
};

FittedSource fitTable(const CsvSource& source, const ReadContext& context, const TrainingSplit& split);
FittedSource fitArrays(const ArraySource& source, const ReadContext& context);
FittedSource fitImages(const ImageSource& source, const ReadContext& context);
FittedSource fitText(const TextSource& source, const ReadContext& context, const TrainingSplit& split);

LoadedSource loadTable(const CsvSource& source, ReadContext& context);
LoadedSource loadTable(const Rows& rows, ReadContext& context);
LoadedSource loadArrays(const ArraySource& source, ReadContext& context);
LoadedSource loadImages(const ImageSource& given, ReadContext& context);
LoadedSource loadImages(const Images& images, ReadContext& context);
LoadedSource loadText(const TextSource& source, const ReadContext& context);
LoadedSource loadText(const Text& text, const ReadContext& context);

// These return the outputs that labels imply, for a signature that has none.
std::vector<OutputSignature> outputsOf(const ArraySource& source, const ReadContext& context);
std::vector<OutputSignature> outputsOf(const ImageSource& source, const ReadContext& context);
std::vector<OutputSignature> outputsOf(const Images& images, const ReadContext& context);
std::vector<OutputSignature> outputsOfText(const std::vector<std::string>& vocabulary);

/// Returns whether to stream a source that would take `bytes` in memory.
bool shouldStream(const Streaming& streaming, double bytes, const DataPlace& source);

}  // namespace dl4cpp::data
