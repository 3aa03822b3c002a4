#include "dl4cpp/nd/execution.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <mutex>

#include "dl4cpp/nd/op.h"
#include "engine/observe.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

thread_local ExecutionConfig current;

/// Threads that run one graph share its profiler and its log.
std::mutex observers;

std::string describe(const Tensors& tensors) {
  std::vector<std::string> parts;
  for (const Tensor& tensor : tensors) parts.push_back(tensor.defined() ? str(specOf(tensor)) : "absent");
  return join(parts);
}

void checkFinite(std::string_view op, const Tensors& inputs, const Tensors& outputs) {
  for (const Tensor& output : outputs) {
    if (!output.defined() || output.impl().items || !isFloating(output.dtype())) continue;
    const std::vector<double> values = output.toVector();
    const auto bad = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
    if (bad == values.end()) continue;
    throw NumericError(str(op, " produced ", std::isnan(*bad) ? "NaN" : "infinity", " at element ",
                           bad - values.begin(), " of ", specOf(output), ", from ", describe(inputs)));
  }
}

}  // namespace

void Profiler::add(std::string_view op, std::string_view kernel, double seconds) {
  auto entry = std::ranges::find_if(entries_, [&](const Entry& e) { return e.op == op && e.kernel == kernel; });
  if (entry == entries_.end()) entry = entries_.insert(entry, {std::string(op), std::string(kernel)});
  ++entry->calls;
  entry->seconds += seconds;
}

std::vector<Profiler::Entry> Profiler::entries() const {
  std::vector<Entry> sorted = entries_;
  std::ranges::stable_sort(sorted, std::greater(), &Entry::seconds);
  return sorted;
}

std::string Profiler::report() const {
  double total = 0;
  int width = 2;
  for (const Entry& entry : entries_) {
    total += entry.seconds;
    width = std::max(width, static_cast<int>(entry.op.size()));
  }
  std::string table = std::format(" share    total ms     calls   us a call  {:{}}  kernel\n", "op", width);
  for (const Entry& entry : entries()) {
    table += std::format("{:5.1f}%{:12.1f}{:10}{:12.1f}  {:{}}  {}\n", total > 0 ? 100 * entry.seconds / total : 0,
                         1e3 * entry.seconds, entry.calls, 1e6 * entry.seconds / static_cast<double>(entry.calls),
                         entry.op, width, entry.kernel);
  }
  return table;
}

const ExecutionConfig& executionConfig() { return current; }

ExecutionScope::ExecutionScope(const ExecutionConfig& config) : outer_(current) {
  require(config.threads >= 0, "the number of threads cannot be ", config.threads);
  current = config;
}

ExecutionScope::~ExecutionScope() { current = outer_; }

bool isObserved() { return current.profiler || current.log || current.checkFinite; }

void observe(std::string_view op, std::string_view kernel, const Tensors& inputs, const Tensors& outputs,
             const std::function<void()>& work) {
  if (!isObserved()) return work();
  const ExecutionConfig asked = current;
  const ExecutionScope unobserved({asked.threads, asked.precision, asked.optimize, asked.referenceKernels});

  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const std::scoped_lock lock(observers);
  if (asked.profiler) asked.profiler->add(op, kernel, elapsed.count());
  if (asked.log) *asked.log << str(op, '(', describe(inputs), ") -> ", describe(outputs), " by ", kernel, '\n');
  if (asked.checkFinite) checkFinite(op, inputs, outputs);
}

}  // namespace dl4cpp::nd
