#include <algorithm>

#include "io/files.h"
#include "io/memory.h"
#include "table/fit.h"
#include "table/match.h"
#include "table/plan.h"
#include "table/table_examples.h"

namespace dl4cpp::data {
namespace {

constexpr int64_t kChunkCells = 1 << 18;
constexpr int64_t kBytesToGaugeGzip = 1 << 20;

int64_t rowsAtOnce(size_t slots) { return std::max<int64_t>(16, kChunkCells / static_cast<int64_t>(slots)); }

size_t slotCount(const Opening& opening) {
  return Slots(opening.schema->table.value(), opening.hasLabels()).columns.size();
}

/// About what the whole file would take once parsed, going by its first rows.
double bytesInMemory(const Layout& layout, size_t slots) {
  InputFile file(layout.path);
  if (file.isCompressed()) file.read(kBytesToGaugeGzip);
  double text = 1;
  for (const SampleRow& row : layout.sample) {
    for (const std::string& cell : row.cells) text += static_cast<double>(cell.size() + 1);
  }
  const double bytes = static_cast<double>(file_size(layout.path)) * (file.isCompressed() ? file.expansion() : 1);
  return bytes / text * static_cast<double>(layout.sample.size() * (slots + 1) * sizeof(double));
}

/// Reads one file a Table at a time.
class Chunks {
 public:
  Chunks(const Layout& layout, Opening& opening) : slots_(slotCount(opening)), reader_(layout, layout.path, opening) {}

  std::optional<Table> next() {
    Table table(slots_);
    if (!reader_.read(table, rowsAtOnce(slots_))) return std::nullopt;
    return table;
  }

 private:
  size_t slots_;
  TableReader reader_;
};

void fitStream(const CsvSource& source, const Layout& layout, Opening& opening, int64_t& size) {
  TableFitter fitter(source, opening);
  Chunks chunks(layout, opening);
  while (const std::optional<Table> table = chunks.next()) {
    std::vector<int64_t> training = indexRange(0, table->size());
    std::erase_if(training, [&](int64_t row) { return !opening.trainsOn(size + row); });
    fitter.add(*table, training);
    size += table->size();
  }
  fitter.finish();
  TableExamples::of(Table(slotCount(opening)), source, opening)->bind(opening);
}

std::shared_ptr<const Stream> streamTable(const CsvSource& source, const Layout& layout, Opening& opening) {
  auto stream = std::make_shared<Stream>(Stream{.shuffleBuffer = source.shuffleBuffer});
  if (opening.purpose == Purpose::Train) {
    fitStream(source, layout, opening, stream->size);
  } else {
    Chunks chunks(layout, opening);
    while (std::optional<Table> table = chunks.next()) {
      stream->size += table->size();
      TableExamples::of(std::move(*table), source, opening)->bind(opening);
    }
  }
  const Purpose purpose = opening.hasLabels() ? Purpose::Evaluate : Purpose::Predict;
  stream->start = [source, layout, purpose, schema = opening.schema]() -> Stream::Pass {
    auto quiet = std::make_shared<Opening>(schema, purpose);
    return [source, quiet, chunks = std::make_shared<Chunks>(layout, *quiet)] {
      std::optional<Table> table = chunks->next();
      if (!table) return MultiDataSet();
      const auto examples = TableExamples::of(std::move(*table), source, *quiet);
      examples->bind(*quiet);
      return examples->get(indexRange(0, examples->size()));
    };
  };
  return stream;
}

}  // namespace

Opened openTable(const CsvSource& source, Opening& opening) {
  std::vector<std::filesystem::path> files = listFiles(source.path);
  if (is_directory(source.path)) std::erase_if(files, std::not_fn(hasTableExtension));
  if (files.empty()) throw InputError(str(source.path, ": the folder holds no .csv, .tsv, .txt or .dat file."));

  Expected expected = expectedOf(source, *opening.schema);
  const Layout layout = detectLayout(files[0], source, expected);
  expected.header = layout.header;
  if (opening.purpose == Purpose::Train) {
    planTable(source, layout, opening);
  } else if (!opening.schema->table) {
    planByPosition(layout, opening);
  }
  const TableSchema& schema = opening.schema->table.value();
  const bool plainRows = !schema.sequence && !schema.window;
  if (plainRows && is_directory(source.path))
    throw InputError(str(source.path, ": expected a file, but found a folder."));
  if (!plainRows && source.stream == true)
    throw UnsupportedError(str(source.path, ": sequences and windows do not stream."));

  const size_t slots = slotCount(opening);
  const double bytes = bytesInMemory(layout, slots);
  if (plainRows && shouldStream(source, bytes, source.path.string(), opening)) {
    return {.stream = streamTable(source, layout, opening)};
  }

  Table table(slots);
  const std::string advice = plainRows ? "Set stream: true." : "Use a part of it: sequences and windows do not stream.";
  requireMemory(bytes, source.path.string(), advice);
  table.cells.reserve(static_cast<size_t>(1.1 * bytes / sizeof(double)));
  for (const std::filesystem::path& file : files) {
    TableReader reader(file == files[0] ? layout : detectLayout(file, source, expected), source.path, opening);
    while (reader.read(table, rowsAtOnce(slots))) {
      requireMemory(static_cast<double>((table.cells.size() + table.lines.size()) * sizeof(double)),
                    source.path.string(), advice);
    }
  }
  if (table.size() == 0) throw InputError(str(source.path, ": every row has a missing value, so none is left."));
  const auto examples = TableExamples::of(std::move(table), source, opening);
  if (opening.purpose != Purpose::Train) examples->bind(opening);
  return {.examples = examples};
}

}  // namespace dl4cpp::data
