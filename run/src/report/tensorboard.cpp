#include "report/tensorboard.h"

#include <array>
#include <bit>
#include <cerrno>
#include <chrono>

#include "dl4cpp/core/internal/crc32c.h"

// A file is a row of TFRecords, each with an Event of tensorflow/core/util/event.proto.
namespace dl4cpp::run {
namespace {

template <class Number>
std::string bytesOf(Number number) {
  static_assert(std::endian::native == std::endian::little);
  const auto bytes = std::bit_cast<std::array<char, sizeof(Number)>>(number);
  return {bytes.begin(), bytes.end()};
}

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

enum Wire : uint8_t { Varint, Fixed64, Delimited, Fixed32 = 5 };

std::string field(uint64_t number, Wire wire, const std::string& value) {
  return varint(number << 3 | wire) + (wire == Delimited ? varint(value.size()) : "") + value;
}

std::string maskedChecksum(std::string_view bytes) { return bytesOf(maskedCrc32c(bytes)); }

double secondsNow() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

EventWriter::EventWriter(const Run& run, const std::filesystem::path& folder)
    : run_(run), file_(folder / str("events.out.tfevents.", static_cast<int64_t>(secondsNow()), ".dl4cpp")) {
  std::filesystem::create_directories(folder);
  stream_.open(file_, std::ios::binary | std::ios::app);
  writeEvent(0, field(3, Delimited, "brain.Event:2"));
  // A SessionLog with the status START has TensorBoard drop what a killed run wrote from this step on.
  writeEvent(run.network.progress().iteration + 1, field(7, Delimited, field(1, Varint, varint(1))));
}

void EventWriter::iterationDone(nn::ComputationGraph& /*net*/, const nn::Step& step) {
  writeScalar(step.iteration + 1, "train/score", step.score);
}

void EventWriter::onEpochEnd(nn::ComputationGraph& net) {
  const EpochResult& last = run_.state.epochs.back();
  const int64_t step = net.progress().iteration;
  writeScalar(step, "train/epoch_score", last.score);
  if (last.validationScore) writeScalar(step, "validation/score", *last.validationScore);
  if (last.validationAccuracy) writeScalar(step, "validation/accuracy", *last.validationAccuracy);
  if (last.validationMetric)
    writeScalar(step, "validation/" + toNode(run_.monitored()).asString(), *last.validationMetric);
  stream_.flush();
}

void EventWriter::writeScalar(int64_t step, const std::string& tag, double value) {
  const std::string entry = field(1, Delimited, tag) + field(2, Fixed32, bytesOf(static_cast<float>(value)));
  writeEvent(step, field(5, Delimited, field(1, Delimited, entry)));
}

void EventWriter::writeEvent(int64_t step, const std::string& what) {
  const std::string event = field(1, Fixed64, bytesOf(secondsNow())) + field(2, Varint, varint(step)) + what;
  const std::string length = bytesOf(uint64_t{event.size()});
  if (stream_ << length << maskedChecksum(length) << event << maskedChecksum(event)) return;
  throw IoError(str("cannot write ", file_, ": ", std::generic_category().message(errno), '.'));
}

}  // namespace dl4cpp::run
