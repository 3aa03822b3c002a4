#include <algorithm>
#include <limits>

#include "io/input_file.h"
#include "io/memory.h"
#include "table/encode/image_input.h"
#include "table/encode/table_examples.h"
#include "table/fit/fit.h"
#include "table/fit/plan.h"
#include "table/read/infer_columns.h"
#include "table/read/kept_cells.h"
#include "table/read/table_reader.h"
#include "table/split/keys.h"

// A table is inspected first, then read by a signature, and then encoded. Training fits the signature in between.
namespace dl4cpp::data {
namespace {

constexpr int64_t kChunkCells = 1 << 18;
constexpr int64_t kBytesToGaugeGzip = 1 << 20;
/// A cell of text or an image is far larger than a number.
constexpr int64_t kWideRowsAtOnce = 1024;
/// A prediction reads its rows once and in order, so it gains nothing by holding more than this.
constexpr double kMaxPredictedBytes = 16 << 20;

bool hasTextOrImages(const Signature& signature) {
  const auto isWide = [](const InputSignature& input) { return input.tokenizer || holdsImages(input); };
  return std::ranges::any_of(signature.inputs, isWide);
}

int64_t rowsAtOnce(const ReadContext& context) {
  if (hasTextOrImages(context.signature())) return kWideRowsAtOnce;
  return std::max<int64_t>(16, kChunkCells / static_cast<int64_t>(context.slots().size()));
}

bool hasPlainRows(const Signature& signature) { return !signature.sequence && !signature.window; }

/// The files of a source, of which the first has been inspected.
class TableFiles {
 public:
  TableFiles(const CsvSource& source, Expected expected, const ReadContext& context)
      : source_(source), place_{{source.path}}, paths_(listTables(source)), expected_(std::move(expected)) {
    for (const std::filesystem::path& path : paths_) stamps_.add(path);
    first_ = inspect(paths_[0], context);
    expected_.header = first_.header;
  }

  const TableFile& first() const { return first_; }
  std::vector<TableFile> all(const ReadContext& context) const {
    std::vector<TableFile> files;
    for (const std::filesystem::path& path : paths_) files.push_back(inspect(path, context));
    return files;
  }
  const DataPlace& place() const { return place_; }
  const FileStamps& stamps() const { return stamps_; }

  /// A held-out file need not have the column of the groups. The context must outlive the result.
  TableKeys keys(const ReadContext& context) const {
    const bool hasGroups = context.role != Role::None && source_.group && first_.header && first_.find(*source_.group);
    if (context.role != Role::Train && !hasGroups) return {};
    return {source_, [this, &context](const std::string& path) { return inspect(path, context); }};
  }

  bool shouldStream(const ReadContext& context) const {
    if (!hasPlainRows(context.signature())) {
      if (source_.stream == true) throw place_.error<UnsupportedError>("sequences and windows do not stream.");
      return false;
    }
    if (is_directory(source_.path)) throw place_.error("expected a file, but found a folder.");
    if (!context.hasLabels()) return source_.stream.value_or(textBytes() > kMaxPredictedBytes);
    if (!hasTextOrImages(context.signature())) return data::shouldStream(source_, bytesInMemory(context), place_);
    if (source_.stream == true) throw place_.error<UnsupportedError>("text and images stream only in a prediction.");
    return false;
  }

  /// Returns all the rows, and the decimal mark that the training files have or have now shown.
  std::pair<Table, char> read(const ReadContext& context) const {
    const char* advice = hasPlainRows(context.signature()) ? "Set stream: true."
                                                           : "Use a part of it: sequences and windows do not stream.";
    const double bytes = bytesInMemory(context);
    requireMemory(bytes, place_, advice);
    Table table(context);
    table.dateFormat = source_.dateFormat;
    table.cells.reserve(static_cast<size_t>(1.1 * bytes / sizeof(double)));
    char trained = trainedDecimal(context.signature());
    for (const std::filesystem::path& path : paths_) {
      TableReader reader(rowsOf(inspect(path, context), source_.path, trained, context), context);
      while (reader.read(table, rowsAtOnce(context))) {
        requireMemory(static_cast<double>((table.cells.size() + table.lines.size()) * sizeof(double)), place_, advice);
      }
      if (trained == 0 && context.purpose == Purpose::Train) trained = reader.decimal();
    }
    return {std::move(table), trained};
  }

 private:
  TableFile inspect(const std::filesystem::path& path, const ReadContext& context) const {
    if (path == first_.path) return first_;
    CsvDialect dialect = static_cast<const CsvDialect&>(source_);
    dialect.encoding = context.encodingOf(path, source_.encoding);
    return inspectTableFile(path, dialect, expected_);
  }

  /// Returns about how long all the files are as CSV, going by the first.
  double textBytes() const {
    InputFile file(first_.path);
    if (file.isCompressed()) file.read(kBytesToGaugeGzip);
    const auto own = static_cast<double>(file_size(first_.path));
    double expansion = file.isCompressed() ? file.expansion() : 1;
    if (first_.converted) expansion = static_cast<double>(file_size(first_.converted->csv.path())) / own;
    double bytes = 0;
    for (const std::filesystem::path& path : paths_) bytes += static_cast<double>(file_size(path));
    return bytes * expansion;
  }

  /// Returns about what they would take once parsed, going by the first rows.
  double bytesInMemory(const ReadContext& context) const {
    double text = 1;
    for (const SampleRow& row : first_.sample) {
      for (const std::string& cell : row.cells) text += static_cast<double>(cell.size() + 1);
    }
    const double bytes = textBytes();
    return bytes / text * static_cast<double>(first_.sample.size() * (context.slots().size() + 1) * sizeof(double));
  }

  const CsvSource& source_;
  DataPlace place_;
  std::vector<std::filesystem::path> paths_;
  Expected expected_;
  FileStamps stamps_;
  TableFile first_;
};

/// Reads files a Table at a time. No Table spans two. The context must outlive this.
class Chunks {
 public:
  Chunks(std::vector<TableFile> files, const ReadContext& context) : files_(std::move(files)), context_(context) {}

  std::optional<Table> next() {
    Table table(context_);
    while (!reader_ || !reader_->read(table, rowsAtOnce(context_))) {
      if (opened_ == files_.size()) return std::nullopt;
      const TableFile& file = files_[opened_++];
      reader_.emplace(rowsOf(file, file.path, trainedDecimal(context_.signature()), context_), context_);
      table.origins.clear();
    }
    if (decimal_ == 0) decimal_ = reader_->decimal();
    return table;
  }

  char decimal() const { return decimal_; }

 private:
  std::vector<TableFile> files_;
  const ReadContext& context_;
  size_t opened_ = 0;
  std::optional<TableReader> reader_;
  char decimal_ = 0;
};

std::shared_ptr<TableExamples> examplesOf(Table table, const DataPlace& source, const ReadContext& context) {
  if (table.size() == 0) throw source.error("every row has a missing value, so none is left.");
  return TableExamples::of(std::move(table), source, context);
}

ExampleKeys keysOf(const TableExamples& examples, TableKeys keys = {}) {
  keys.add(examples);
  return std::move(keys).finish();
}

std::vector<LoadedSource::Input> inputsOf(const Signature& signature, std::optional<int64_t> length,
                                          const DataPlace& source) {
  std::vector<LoadedSource::Input> inputs;
  for (const InputSignature& input : signature.inputs) {
    nd::Shape shape{0};
    for (const Column& column : input.columns) shape[0] += column.width();
    if (length) shape.push_back(*length + (input.known && signature.window ? signature.window->horizon : 0));
    if (input.tokenizer) shape = {input.tokenizer->sequence ? 1 : 2, -1};
    if (holdsImages(input)) shape = imageShapeOf(input);
    inputs.push_back({std::move(shape), source});
  }
  return inputs;
}

LoadedSource loaded(const std::shared_ptr<TableExamples>& examples, const DataPlace& source, ReadContext& context) {
  examples->bind(context);
  return {.examples = examples,
          .inputs = inputsOf(context.signature(), examples->length(), source),
          .channelsFirst = !hasPlainRows(context.signature()) || hasTextOrImages(context.signature())};
}

/// Each pass meets a held-out file's new classes in the same order, and so gives them the same numbers.
LoadedSource streamed(const TableFiles& files, int64_t size, int64_t shuffleBuffer, const ReadContext& context) {
  const auto start = [all = files.all(context), place = files.place(),
                      detached = context.detached()]() -> Stream::Pass {
    const auto own = std::make_shared<ReadContext>(detached);
    return [own, place, chunks = std::make_shared<Chunks>(all, *own)] {
      std::optional<Table> table = chunks->next();
      if (!table) return MultiDataSet();
      const auto examples = TableExamples::of(std::move(*table), place, *own);
      examples->bind(*own);
      return examples->get(indexRange(0, examples->size()));
    };
  };
  const bool wide = hasTextOrImages(context.signature());
  return {.stream = std::make_shared<Stream>(Stream{.size = size,
                                                    .start = start,
                                                    .shuffleBuffer = shuffleBuffer,
                                                    .files = files.stamps(),
                                                    .inOrder = !context.hasLabels()}),
          .inputs = inputsOf(context.signature(), std::nullopt, files.place()),
          .channelsFirst = wide};
}

/// The roles depend on all the rows, so fitting on those for training takes a pass of its own.
void fitOnStream(TableFitter& fitter, const TableFiles& files, std::span<const Role> roles,
                 const ReadContext& context) {
  Chunks chunks(files.all(context), context);
  while (const std::optional<Table> table = files.stamps().checked([&] { return chunks.next(); })) {
    const size_t size = std::min<size_t>(table->size(), roles.size());
    fitter.add(*table, examplesWith(Role::Train, roles.first(size)));
    roles = roles.subspan(size);
  }
}

Signature withDecimal(Signature signature, char decimal) {
  std::optional<std::string>& recorded = signature.training.value().decimal;
  if (!recorded && decimal != 0) recorded = std::string(1, decimal);
  return signature;
}

/// Makes sure that the context's signature has columns. If they go by position, it becomes the one that lists them.
void requireColumns(ReadContext& context, const TableFile& file, const DataPlace& source) {
  if (!context.signature().training) context.compiled = withInferredColumns(file, context);
  if (context.compiled->readsByPosition()) {
    const std::vector<InputSignature>& inputs = context.signature().inputs;
    const auto hasFixedSize = [](const InputSignature& input) {
      return !input.shape.empty() && std::ranges::count(input.shape, -1) == 0;
    };
    if (inputs.empty() || !std::ranges::all_of(inputs, hasFixedSize)) {
      throw source.error("the model was not trained on a table, and does not say how many columns it takes.");
    }
    const int64_t width = std::ssize(file.names);
    for (const InputSignature& input : inputs) {
      const int64_t count = nd::elementCount(input.shape);
      if (count > width) throw source.error("the table has ", width, " columns, but the model takes ", count, ".");
    }
    context.compiled = context.compiled->positional();
  }
  context.compiled->requireColumns(context.hasLabels());
}

LoadedSource loadFiles(const TableFiles& files, int64_t shuffleBuffer, ReadContext& context) {
  if (!files.shouldStream(context)) {
    const auto examples = examplesOf(files.read(context).first, files.place(), context);
    LoadedSource data = loaded(examples, files.place(), context);
    if (context.hasLabels()) data.keys = keysOf(*examples, files.keys(context));
    return data;
  }
  Chunks chunks(files.all(context), context);
  TableKeys keys = files.keys(context);
  int64_t size = 0;
  while (std::optional<Table> table = chunks.next()) {
    size += table->size();
    const auto examples = TableExamples::of(std::move(*table), files.place(), context);
    examples->bind(context);
    if (context.hasLabels()) keys.add(*examples);
  }
  LoadedSource data = streamed(files, size, shuffleBuffer, context);
  data.keys = std::move(keys).finish();
  return data;
}

}  // namespace

FittedSource fitTable(const CsvSource& source, const ReadContext& context, const TrainingSplit& split) {
  const TableFiles files(source, Expected::of(source), context);
  const ReadContext planned = context.with(planTable(source, files.first(), context));
  TableFitter fitter(source, planned);

  if (files.shouldStream(planned)) {
    Chunks chunks(files.all(planned), planned);
    TableKeys keys = files.keys(planned);
    while (std::optional<Table> table = chunks.next()) {
      if (const auto revised = revisedSource(source, files.first(), *table, planned))
        return fitTable(*revised, context, split);
      if (!split.holdsOut) fitter.add(*table, indexRange(0, table->size()));
      keys.add(*TableExamples::of(std::move(*table), files.place(), planned));
    }
    const std::span<const Role> roles = split.assign(std::move(keys).finish());
    if (split.holdsOut) fitOnStream(fitter, files, roles, planned);
    const int64_t size = std::ssize(roles);
    const Signature signature = withDecimal(fitter.finish(), chunks.decimal());
    return {signature, streamed(files, size, source.shuffleBuffer, context.with(signature))};
  }

  auto [table, decimal] = files.read(planned);
  if (const auto revised = revisedSource(source, files.first(), table, planned))
    return fitTable(*revised, context, split);
  const auto examples = examplesOf(std::move(table), files.place(), planned);
  fitter.add(examples->table(), examples->rowsOf(split.choose(keysOf(*examples, files.keys(planned)))));
  Signature signature = withDecimal(fitter.finish(), decimal);
  examples->describe(signature);
  for (size_t i = 0; signature.sequence && !signature.window && i < signature.outputs.size(); ++i) {
    OutputSignature& output = signature.outputs[i];
    output.sequence = context.outputHint(i, output.name).sequence.value_or(examples->findLabelChange(i).has_value());
  }
  ReadContext fitted = context.with(signature);
  return {signature, loaded(examples, files.place(), fitted)};
}

LoadedSource loadTable(const CsvSource& source, ReadContext& context) {
  const bool hasColumns = context.slots().firstLabel > 0;
  const TableFiles files(source, hasColumns ? Expected::of(context.signature()) : Expected::of(source), context);
  requireColumns(context, files.first(), files.place());
  std::shared_ptr<KeptCells> kept;
  if (!context.keep.empty()) {
    kept = std::make_shared<KeptCells>(files.all(context), context.keep, hasPlainRows(context.signature()));
  }
  LoadedSource data = loadFiles(files, source.shuffleBuffer, context);
  if (kept) data.keptCells = [kept](const Provenance& origin) { return kept->at(origin); };
  return data;
}

LoadedSource loadTable(const Rows& rows, ReadContext& context) {
  static const DataPlace kSource{{"<rows>"}};
  if (rows.empty()) throw kSource.error("there are no rows.");
  requireColumns(context, headerOf(rows[0], 1), kSource);
  Table table(context);
  TableReader(rowsOf(rows, context), context).read(table, std::numeric_limits<int64_t>::max());
  const auto examples = examplesOf(std::move(table), kSource, context);
  LoadedSource data = loaded(examples, kSource, context);
  if (context.hasLabels()) data.keys = keysOf(*examples);
  return data;
}

}  // namespace dl4cpp::data
