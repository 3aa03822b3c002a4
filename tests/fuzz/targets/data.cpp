#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nd/ops.h"
#include "fuzz/target.h"
#include "fuzz/targets/use.h"

namespace dl4cpp::fuzz {
namespace {

/// Opens `file` as a run would, and then as the saved model would.
void open(const Node& source, const std::filesystem::path& file) {
  const Node section = Node::map({{"train", source}, {"normalize", "standardize"}});
  const data::Splits splits = data::open(fromNode<data::DataConfig>(section));
  use(splits.train);
  const auto saved = fromNode<data::Preprocessing>(toNode(splits.preprocessing));
  accepts([&] { use(saved.open(file, {.labels = false})); });
}

/// The first line holds the keys of the source, and the rest is the file.
void readCsv(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  const auto file = scratchFile("table.csv", input.substr(std::min(end + 1, input.size())));
  Node source = parseYaml(input.substr(0, end));
  source.set("format", "csv");
  source.set("path", file.string());
  open(source, file);
}

/// The header, and a row out of every `step`.
std::string sampleOf(const char* file, size_t step) {
  const std::string text = readFile(str("configs/data/", file));
  std::string sample;
  for (size_t at = 0, line = 0; at < text.size(); ++line) {
    const size_t end = text.find('\n', at) + 1;
    if (line % step == 0) sample += text.substr(at, end - at);
    at = end;
  }
  return sample;
}

Inputs csvSeeds() {
  const std::string penguins = sampleOf("penguins.csv", 34);
  const std::string european =
      "{label: -1, decimal: ','}\nA title\r\n\r\nx;y;z\r\n"
      "1.234,5;(2);\"a \"\"b\"\"\"\r\n12%;$3;\"c\r\nd\"\r\n# end\r\n";
  return {
      "{label: species}\n" + sampleOf("iris.csv", 20),
      "{label: species, stream: true, shuffle_buffer: 4, header: true, skip_rows: 0}\n" + sampleOf("iris.csv", 20),
      "{label: species, ignore: year, categorical: [island], max_categories: 2, missing: median}\n" + penguins,
      "{inputs: {a: [1, 2], b: [3]}, outputs: {c: 0, d: {label: 5, task: regression}}, missing: drop}\n" + penguins,
      "{label: sunspots, ignore: year, window: {length: 3, horizon: 2, stride: 1}}\n" + sampleOf("sunspots.csv", 25),
      "{label: y, sequence: id}\nid,x,y\n1,0.5,a\n1,0.25,a\n2,1e3,b\n",
      european,
      "{label: y, dates: [d], text: [t], log: [y], weight: w, inputs: {a: [d], b: [t]}}\n" +
          std::string("d,t,w,y\n2024-02-29,a b,1,2.5\n1 Mar 2024 9:30,b c,2,9\n"),
      "{label: y, window: 1, dates: [d], known: [d], inputs: {a: [y], b: [d]}}\n" +
          std::string("d,y\n2024-01,1.5\n2024-02,2\n2024-03,4\n"),
      "{label: c, label_separator: /, delimiter: space, encoding: latin1}\nx  c\n1 a/b\n2\t\"\xE9\"\n",
      "{label: 1, classes: [a, b]}\n" + std::string("\xFF\xFE"
                                                    "1\0\t\0a\0\n\0"
                                                    "2\0\t\0b\0\n\0",
                                                    18),
  };
}

void readJsonLines(std::string_view input) {
  const auto file = scratchFile("table.jsonl", input);
  open(Node::map({{"path", file.string()}, {"label", -1}, {"missing", "zero"}}), file);
}

Inputs jsonLinesSeeds() {
  return {readFile("tests/data/fixtures/formats/sales.jsonl"),
          "{\"a\": {\"b\": 1}, \"c\": [1, 2]}\n\n{\"a\": {\"b\": 2}, \"c\": [\"x\"]}",
          "\xEF\xBB\xBF{\"a\": null, \"y\": true}\r\n{\"a\": 1e3, \"y\": false}\r\n", R"({"a": "\u00e9,\"", "y": 0.5})",
          "{\"a\": 1, \"y\": 2.5}\n{\"y\": 3.5}\n{\"a\": 2, \"y\": 1.5}\n"};
}

/// The input is a sheet, which is put in a workbook, since a change to a zip file would only fail its checksum.
void readSheet(std::string_view input) {
  static const ZipReader kWorkbook("tests/data/fixtures/formats/kinds.xlsx");
  std::vector<std::pair<std::string, std::string>> parts;
  for (const std::string& name : kWorkbook.names()) {
    parts.emplace_back(name, name.starts_with("xl/worksheets/") ? std::string(input) : kWorkbook.read(name));
  }
  const auto file = scratchFile("table.xlsx", "");
  writeZip(file, parts);
  open(Node::map({{"path", file.string()}, {"label", -1}, {"missing", "zero"}}), file);
}

Inputs sheetSeeds() {
  const auto sheetOf = [](const char* cell) {
    return str("<a><row>", cell, R"(<c><v>2.5</v></c></row><row r="3">)", cell, R"(<c r="B3"><v>1</v></c></row></a>)");
  };
  return {ZipReader("tests/data/fixtures/formats/sales.xlsx").read("xl/worksheets/sheet1.xml"),
          ZipReader("tests/data/fixtures/formats/kinds.xlsx").read("xl/worksheets/sheet2.xml"),
          sheetOf("<c><f>1+1</f><v>2</v></c>"), sheetOf(R"(<c s="3"><v>7</v></c>)"), sheetOf("<c><v>1E-3</v></c>")};
}

void readBmp(std::string_view input) { data::loadImage(scratchFile("image.bmp", input), {.height = 8, .width = 8}); }

Inputs bmpSeeds() {
  Inputs seeds;
  for (const auto& file : filesIn("tests/data/fixtures/formats", ".bmp")) seeds.push_back(readFile(file));
  return seeds;
}

/// Reads the file as features and as labels.
void readArrays(const char* format, const std::filesystem::path& file) {
  open(Node::map({{"format", format}, {"features", file.string()}, {"labels", file.string()}}), file);
}

void readIdx(std::string_view input) { readArrays("idx", scratchFile("array.idx", input)); }

Inputs idxSeeds() {
  Inputs seeds;
  for (const auto& [code, width] : std::map<char, size_t>{{8, 1}, {9, 1}, {11, 2}, {12, 4}, {13, 4}, {14, 8}}) {
    std::string sizes;
    for (const char rank : {'\1', '\2', '\3'}) {
      sizes += std::string{0, 0, 0, 2};
      seeds.push_back(std::string{0, 0, code, rank} + sizes + std::string((width << rank) - 1, '\0') + '\1');
    }
  }
  return seeds;
}

void readNpy(std::string_view input) {
  const nd::Tensor whole = nd::decodeNpy(input);
  const auto file = scratchFile("array.npy", input);
  if (whole.rank() > 0 && whole.dim(0) > 0) {
    const nd::Tensor rows = nd::readNpyRows(file, 1, whole.dim(0) - 1);
    std::string expected;
    if (accepts([&] { expected = nd::encodeNpy(whole.slice(0, 1)); }) && nd::encodeNpy(rows) != expected) {
      throw std::logic_error("reading some rows gives other values than reading them all");
    }
  }
  accepts([&] { readArrays("npy", file); });
}

Inputs npySeeds() {
  Inputs seeds;
  for (const char* archive : {"tests/nd/fixtures/numpy.npz", "tests/data/fixtures/arrays.npz"}) {
    for (const auto& [name, bytes] : readZip(archive)) {
      if (accepts([&] { nd::decodeNpy(bytes); })) seeds.push_back(bytes);  // One is there to be refused.
    }
  }
  return seeds;
}

const bool kHasData = addTarget("csv", {readCsv, csvSeeds, false}) && addTarget("idx", {readIdx, idxSeeds, false}) &&
                      addTarget("npy", {readNpy, npySeeds, false}) &&
                      addTarget("json_lines", {readJsonLines, jsonLinesSeeds, false}) &&
                      addTarget("xlsx", {readSheet, sheetSeeds, false}) && addTarget("bmp", {readBmp, bmpSeeds, false});

}  // namespace
}  // namespace dl4cpp::fuzz
