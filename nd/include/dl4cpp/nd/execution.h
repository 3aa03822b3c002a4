#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace dl4cpp::nd {

/// Gathers the calls, time and kernel of each op while an `ExecutionConfig` points at it.
class Profiler {
 public:
  struct Entry {
    std::string op;
    std::string kernel;
    int64_t calls = 0;
    double seconds = 0;
  };

  void add(std::string_view op, std::string_view kernel, double seconds);

  /// Returns the entries, the slowest first.
  std::vector<Entry> entries() const;
  std::string report() const;
  void reset() { entries_.clear(); }

 private:
  std::vector<Entry> entries_;
};

/// Says to what the large GEMMs on float32 tensors round their operands. Their results are float32 all the same.
enum class Precision : uint8_t {
  Float32,
  BFloat16,  ///< It needs `hasBFloat16Hardware()`.
  Int16,     ///< Each row and column is quantized with a scale of its own. Convolutions and LSTMs stay in float32.
  Mixed,     ///< This stands for whichever of the others is the fastest on the processor.
};

inline std::vector<std::string> enumNames(Precision) { return {"f32", "bf16", "int16", "mixed"}; }

/// Says how ops run.
struct ExecutionConfig {
  int threads = 0;  ///< 0 stands for the process's `threadCount()`.
  Precision precision = Precision::Float32;
  bool optimize = true;           ///< With this, plans are simplified and fused.
  bool referenceKernels = false;  ///< This selects the plain kernels that the fast ones are tested against.
  bool checkFinite = false;       ///< With this, the first op to produce NaN or infinity throws a NumericError.
  Profiler* profiler = nullptr;
  std::ostream* log = nullptr;  ///< This gets a line for each op, with its kernel and shapes.
};

/// Returns the config in force on this thread.
const ExecutionConfig& executionConfig();

/// Puts a config in force on this thread until the scope ends. It replaces the whole config, so to change one setting
/// and keep the others, start from a copy:
///
///     ExecutionConfig config = executionConfig();
///     config.profiler = &profiler;
///     const ExecutionScope scope(config);
class ExecutionScope {
 public:
  explicit ExecutionScope(const ExecutionConfig& config);
  ~ExecutionScope();
  ExecutionScope(const ExecutionScope&) = delete;
  ExecutionScope& operator=(const ExecutionScope&) = delete;

 private:
  ExecutionConfig outer_;
};

/// Returns how many threads an op may use. It starts as the number of cores that the process may run on.
int threadCount();
void setThreadCount(int threads);

bool hasBFloat16Hardware();

/// Returns what this processor does when it is asked for a precision. That is never `Mixed`.
Precision usedPrecision(Precision asked);

/// Returns how many buffers have been allocated for tensors and arenas since the process began.
int64_t allocationCount();

}  // namespace dl4cpp::nd
