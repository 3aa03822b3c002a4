#include "dl4cpp/nd/function.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>

#include "compiler/compile.h"
#include "compiler/constant_cache.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/internal/active_body.h"
#include "dl4cpp/nd/internal/lists.h"
#include "engine/draws.h"
#include "engine/trace.h"
#include "tensor/impl.h"
#include "threads/parallel.h"

namespace dl4cpp::nd {
namespace {

/// The plans of a Function may have this many steps among them, which take about a kilobyte each.
constexpr int64_t kMaxSteps = 48'000;
constexpr size_t kMinPlans = 16;
constexpr size_t kMaxPlans = 2048;

/// Everything besides the inputs that a plan depends on.
struct Settings {
  const Backend* backend = nullptr;
  bool cachesConstants = true;
  int threads = availableThreads();
  Precision precision = executionConfig().precision;
  bool optimize = executionConfig().optimize && !executionConfig().checkFinite;  // A fused op cannot be blamed.
  DataType dtype = defaultDataType();
  DataType floating = defaultFloatingType();

  bool operator==(const Settings&) const = default;
};

struct Entry {
  Settings settings;
  std::vector<std::optional<Spec>> inputs;
  Plan plan;
  std::vector<std::weak_ptr<const void>> tokens;

  bool isStale() const { return std::ranges::any_of(tokens, &std::weak_ptr<const void>::expired); }
  size_t capacity() const { return std::clamp<size_t>(kMaxSteps / (plan.stepCount() + 1), kMinPlans, kMaxPlans); }

  bool serves(const Settings& wanted, const Tensors& given) const {
    const auto fits = [](const std::optional<Spec>& spec, const Tensor& tensor) {
      return spec ? tensor.defined() && tensor.dtype() == spec->dtype && tensor.shape() == spec->shape
                  : !tensor.defined();
    };
    return settings == wanted && std::ranges::equal(inputs, given, fits);
  }
};

/// The outcome of running the body once.
struct TracedBody {
  std::shared_ptr<Trace> trace = std::make_shared<Trace>();
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<std::weak_ptr<const void>> tokens;
};

Tensors interpret(const TracedBody& recording) {
  // Results are copied, since one may be a view of an input, of a constant or of state that is about to change.
  const auto result = [&](int value) {
    if (value == Trace::kAbsent) return Tensor();
    const Tensor array = recording.trace->evaluate(value);
    return isList(array) ? withItemsEvaluated(array) : array.dup();
  };
  Tensors outputs;
  Tensors updated;
  for (const int output : recording.outputs) outputs.push_back(result(output));
  const std::vector<Trace::Update>& updates = recording.trace->updates();
  for (const Trace::Update& update : updates) updated.push_back(result(update.value));
  for (size_t i = 0; i < updates.size(); ++i) recording.trace->values()[updates[i].state].array.assign(updated[i]);
  return outputs;
}

/// Items that one thread at a time may use, the most recently used first, and no more than their `capacity()` if they
/// have one. Lending one allocates nothing.
template <class T>
class Pool {
 public:
  /// Holds at most one item, and gives it back when it ends.
  struct Loan {
    Pool& pool;
    std::list<T> item;

    ~Loan() {
      const std::scoped_lock lock(pool.mutex_);
      pool.idle_.splice(pool.idle_.begin(), item);
      if constexpr (requires { &T::capacity; }) {
        if (!pool.idle_.empty() && pool.idle_.size() > pool.idle_.front().capacity()) pool.idle_.pop_back();
      }
    }
  };

  template <class Predicate>
  Loan borrow(Predicate suits) {
    const std::scoped_lock lock(mutex_);
    std::list<T> item;
    if (const auto found = std::ranges::find_if(idle_, suits); found != idle_.end()) {
      item.splice(item.end(), idle_, found);
    }
    return {*this, std::move(item)};
  }

 private:
  std::mutex mutex_;
  std::list<T> idle_;
};

}  // namespace

class Function::Cache {
 public:
  Cache(Body body, Revision revision) : body_(std::move(body)), revision_(std::move(revision)) {}

  void run(const Tensors& inputs, Tensors& outputs) {
    const std::optional<int64_t> revision = revision_ ? revision_() : 0;
    const Device device = deviceOf(inputs);
    const Settings settings{.backend = &backendFor(device), .cachesConstants = revision.has_value()};
    auto entry = plans_.borrow([&](const Entry& candidate) { return candidate.serves(settings, inputs); });
    entry.item.remove_if([](const Entry& found) { return found.isStale(); });
    if (entry.item.empty()) {
      const TracedBody recording = record(inputs);
      if (recording.trace->needsInterpreter()) {
        outputs = interpret(recording);
        return;
      }
      entry.item.push_back({settings, {}, compile(recording, settings), recording.tokens});
      for (const Tensor& input : inputs) {
        entry.item.front().inputs.push_back(input.defined() ? std::optional(specOf(input)) : std::nullopt);
      }
    }
    // Plans for all shapes share the arenas, of which there are as many as there have been callers at once.
    auto arena = arenas_.borrow([&](const Arena& candidate) { return candidate.device() == device; });
    if (arena.item.empty()) arena.item.emplace_back(device);
    entry.item.front().plan.run(inputs, outputs, arena.item.front(), revision.value_or(0));
  }

  TracedBody record(const Tensors& inputs) {
    ++traces_;
    TracedBody recording;
    Tensors variables;
    for (const Tensor& input : inputs) {
      require(!input.isSymbolic(), "a Function takes arrays, not symbolic tensors");
      variables.push_back(input.defined() ? recording.trace->input(specOf(input), input) : Tensor());
      recording.inputs.push_back(recording.trace->valueOf(variables.back()));
    }
    DrawScope draws(*recording.trace);
    for (const Tensor& output : body_(*recording.trace, variables)) {
      recording.outputs.push_back(recording.trace->valueOf(output));
    }
    recording.tokens = std::move(draws.tokens);
    return recording;
  }

  Plan compile(const TracedBody& recording, const Settings& settings) {
    return nd::compile(*recording.trace, recording.inputs, recording.outputs, *settings.backend,
                       {.optimize = settings.optimize,
                        .stateIsConstant = revision_ != nullptr,
                        .cache = settings.cachesConstants ? &constants_ : nullptr});
  }

  int64_t traces() const { return traces_; }

 private:
  Body body_;
  Revision revision_;
  compiler::ConstantCache constants_;
  Pool<Entry> plans_;
  Pool<Arena> arenas_;
  std::atomic<int64_t> traces_ = 0;
};

Function::Function(Body body, Revision revision)
    : cache_(std::make_shared<Cache>(std::move(body), std::move(revision))) {}

Function::Function(const std::function<Tensors(const Tensors&)>& body)
    : Function([body](Tracer& /*tracer*/, const Tensors& inputs) { return body(inputs); }) {}

Tracer* tracerOf(const Tensor& tensor) {
  return tensor.isSymbolic() ? dynamic_cast<Trace*>(tensor.impl().recorder.get()) : nullptr;
}

Tracer* activeTracer() { return DrawScope::active() != nullptr ? &DrawScope::active()->trace() : nullptr; }

void retraceAfter(std::weak_ptr<const void> token) {
  if (DrawScope* scope = DrawScope::active()) scope->tokens.push_back(std::move(token));
}

bool dependsOn(const Tensor& y, const Tensors& xs) {
  Trace& trace = DrawScope::active()->trace();
  std::vector<int> sources;
  for (const Tensor& x : xs) sources.push_back(trace.valueOf(x));
  return std::ranges::any_of(trace.nodesBetween(sources, {trace.valueOf(y)}), [&](const Trace::Node* node) {
    return std::ranges::find_first_of(node->inputs, sources) != node->inputs.end();
  });
}

Tensors Function::operator()(const Tensors& inputs) const {
  Tensors outputs;
  run(inputs, outputs);
  return outputs;
}

void Function::run(const Tensors& inputs, Tensors& outputs) const { cache_->run(inputs, outputs); }

int64_t Function::arenaBytes(const Tensors& inputs) const {
  const TracedBody recording = cache_->record(inputs);
  const Settings settings{.backend = &backendFor(deviceOf(inputs)), .cachesConstants = false};
  return recording.trace->needsInterpreter() ? 0 : cache_->compile(recording, settings).arenaBytes();
}

int64_t Function::traceCount() const { return cache_->traces(); }

}  // namespace dl4cpp::nd
