#include <algorithm>

#include "dl4cpp/nd/internal/lists.h"
#include "engine/joined.h"
#include "engine/trace.h"
#include "graph/builder.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

/// Past this many ops, a plan takes longer to compile than it saves.
constexpr size_t kMaxUnrolledNodes = 20'000;
/// The interpreter keeps every value of a trace, whereas a loop that runs as one op frees those of each pass.
constexpr double kMaxUnrolledElements = 1 << 28;

bool isTrue(const Tensor& predicate) {
  require(predicate.defined(), "the condition is absent");
  require(predicate.dtype() == DataType::Bool && predicate.size() == 1, "the condition must be a single bool, not ",
          specOf(predicate));
  return predicate.eval().item<bool>();
}

/// This is one body of a node. The node's inputs are its own, and then what each of its bodies captured.
class BoundBody {
 public:
  BoundBody(const Subgraph& graph, const Tensors& inputs, int64_t start, int64_t stateSize)
      : graph_(graph), runner_(graph, graph.outputs, graph.arguments) {
    end_ = start + std::ssize(graph.arguments) - stateSize;
    require(start <= end_ && end_ <= std::ssize(inputs), "its inputs do not match its body");
    captured_.assign(inputs.begin() + start, inputs.begin() + end_);
  }

  /// Returns where the next body's captures start.
  int64_t end() const { return end_; }

  Tensors operator()(const Tensors& state = {}, Trace* trace = nullptr) const {
    return runner_.run(joined(state, captured_), trace);
  }

  std::vector<InferredValue> inferOutputs(const Specs& state = {}) const {
    Inference inference(graph_, [&](size_t position) {
      return InferredValue::of(position < state.size() ? state[position] : specOf(captured_[position - state.size()]));
    });
    std::vector<InferredValue> outputs;
    for (const int output : graph_.outputs) {
      outputs.push_back(output == Subgraph::kAbsent ? InferredValue::unknown("it may be absent") : inference[output]);
    }
    return outputs;
  }

 private:
  const Subgraph& graph_;
  SubgraphRunner runner_;
  Tensors captured_;
  int64_t end_;
};

struct Branches {
  Branches(const Tensors& inputs, const Attributes& attributes)
      : ifTrue(attributes.subgraph("if_true"), inputs, 1, 0),
        ifFalse(attributes.subgraph("if_false"), inputs, ifTrue.end(), 0) {}

  BoundBody ifTrue;
  BoundBody ifFalse;
};

const Op kCond({
    .name = "cond",
    .inputs = -1,
    .outputs = -1,
    .infer =
        [](const Tensors& inputs, const Attributes& attributes) {
          const Branches branches(inputs, attributes);
          const std::vector<InferredValue> first = branches.ifTrue.inferOutputs();
          const std::vector<InferredValue> second = branches.ifFalse.inferOutputs();
          Specs specs;
          for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
            require(first[i].isKnown(), first[i].whyUnknown);
            require(second[i].isKnown(), second[i].whyUnknown);
            specs.push_back(common(first[i].spec, second[i].spec));
          }
          return specs;
        },
    .evaluate =
        [](const Tensors& inputs, const Attributes& attributes) {
          const Branches branches(inputs, attributes);
          return isTrue(inputs[0]) ? branches.ifTrue() : branches.ifFalse();
        },
    .inlined =
        [](Tensors inputs, const Attributes& attributes, Tracer& tracer) {
          const Branches branches(inputs, attributes);
          return (isTrue(inputs[0]) ? branches.ifTrue : branches.ifFalse)({}, &dynamic_cast<Trace&>(tracer));
        },
});

struct BoundLoop {
  BoundLoop(const Tensors& inputs, const Attributes& attributes)
      : size(attributes.integer("outputs")),
        condition(attributes.subgraph("condition"), inputs, size, size),
        body(attributes.subgraph("body"), inputs, condition.end(), size) {
    require(
        attributes.subgraph("condition").outputs.size() == 1 && std::ssize(attributes.subgraph("body").outputs) == size,
        "its state does not match its body");
  }

  int64_t size;
  BoundBody condition;
  BoundBody body;
};

/// Widens the state's shapes until a pass through the body leaves them as they are.
Specs inferLoop(const Tensors& inputs, const Attributes& attributes) {
  const BoundLoop loop(inputs, attributes);
  Specs state;
  for (int64_t i = 0; i < loop.size; ++i) state.push_back(specOf(inputs[i]));
  for (Specs before; before != state;) {
    before = state;
    const std::vector<InferredValue> next = loop.body.inferOutputs(state);
    for (int64_t i = 0; i < loop.size; ++i) {
      state[i] =
          common(state[i], next[i].isKnown() ? next[i].spec : Spec{state[i].dtype, Shape(state[i].shape.size(), -1)});
    }
  }
  return state;
}

Tensors nextState(const BoundLoop& loop, const Tensors& state, Trace* trace = nullptr) {
  Tensors next = loop.body(state, trace);
  for (int64_t i = 0; i < loop.size; ++i) {
    require(next[i].defined(), "the body left part ", i, " of the state absent");
    // An imported list has no dtype until it has an item.
    require(next[i].dtype() == state[i].dtype() || isList(state[i]), "the body turned part ", i, " of the state from ",
            state[i].dtype(), " into ", next[i].dtype());
  }
  return next;
}

Tensors runLoop(const Tensors& inputs, const Attributes& attributes) {
  const BoundLoop loop(inputs, attributes);
  Tensors state(inputs.begin(), inputs.begin() + loop.size);
  while (isTrue(loop.condition(state)[0])) state = nextState(loop, state);
  return state;
}

/// This is what is left of a loop that is too long to unroll.
const Op kLongWhile({.name = "long_while", .inputs = -1, .outputs = -1, .infer = inferLoop, .evaluate = runLoop});

const Op kItemAfterLongWhile({.name = "long_while_item",
                              .evaluate = [](const Tensors& inputs, const Attributes& attributes) {
                                const int64_t index = attributes.integer("index");
                                require(index >= 0 && index < std::ssize(itemsOf(inputs[0])), "there is no item ",
                                        index);
                                return Tensors{itemsOf(inputs[0])[index]};
                              }});

/// In a trace, the ops on lists take a list of symbolic items, and not a symbolic list.
Tensor withSymbolicItems(const Tensor& result) {
  const Tensor value = result.eval();
  if (!isList(value)) return result;
  Tensors items = itemsOf(value);
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    if (items[i].defined()) items[i] = kItemAfterLongWhile({result}, {{"index", i}});
  }
  return listOf(std::move(items), value.dtype());
}

/// Applies the loop as one op. The symbolic items of lists follow its inputs, so that a gradient by them is refused
/// instead of lost.
Tensors applyWhole(Tensors inputs, const Attributes& attributes) {
  Tensors items;
  for (Tensor& input : inputs) {
    if (isList(input)) std::ranges::copy_if(itemsOf(input), std::back_inserter(items), &Tensor::isSymbolic);
    input = withItemsEvaluated(input);
  }
  Tensors results = nd::apply(kLongWhile, joined(std::move(inputs), items), attributes);
  std::ranges::transform(results, results.begin(), withSymbolicItems);
  return results;
}

Tensors unroll(Tensors inputs, const Attributes& attributes, Tracer& tracer) {
  auto& trace = dynamic_cast<Trace&>(tracer);
  const BoundLoop loop(inputs, attributes);
  Tensors state(inputs.begin(), inputs.begin() + loop.size);
  size_t counted = trace.values().size();
  double elements = 0;
  while (isTrue(loop.condition(state, &trace)[0])) {
    for (; counted < trace.values().size(); ++counted) {
      const Trace::Value& value = trace.values()[counted];
      if (value.source == Trace::Source::Node) elements += static_cast<double>(elementCount(value.spec.shape));
    }
    if (trace.nodes().size() > kMaxUnrolledNodes || (trace.needsInterpreter() && elements > kMaxUnrolledElements)) {
      std::ranges::move(state, inputs.begin());
      return applyWhole(std::move(inputs), attributes);
    }
    state = nextState(loop, state, &trace);
  }
  return state;
}

const Op kWhile(
    {.name = "while", .inputs = -1, .outputs = -1, .infer = inferLoop, .evaluate = runLoop, .inlined = unroll});

Tensors applied(const Application& application) {
  return nd::apply(application.op, application.inputs, application.attributes);
}

}  // namespace

Application recordCond(const Tensor& predicate, const Branch& ifTrue, const Branch& ifFalse) {
  const Body first({}, [&](const Tensors&) { return ifTrue(); });
  const Body second({}, [&](const Tensors&) { return ifFalse(); });
  const size_t count = first.graph->outputs.size();
  require(count == second.graph->outputs.size(), "cond: one branch gives ", count, " results and the other ",
          second.graph->outputs.size());
  return {kCond,
          joined(joined({predicate}, first.captured), second.captured),
          {{"outputs", count}, {"if_true", first.graph}, {"if_false", second.graph}}};
}

Application recordWhile(const Tensors& initial, const LoopCondition& condition, const LoopBody& body) {
  require(!initial.empty(), "while: the state is empty");
  for (const Tensor& part : initial) require(part.defined(), "while: a part of the state is absent");
  const Body test(initial, [&](const Tensors& state) { return Tensors{condition(state)}; });
  const Body step(initial, body);
  require(step.graph->outputs.size() == initial.size(), "while: the state has ", initial.size(),
          " parts, but the body gives ", step.graph->outputs.size());
  return {kWhile,
          joined(joined(initial, test.captured), step.captured),
          {{"outputs", initial.size()}, {"condition", test.graph}, {"body", step.graph}}};
}

Tensors cond(const Tensor& predicate, const Branch& ifTrue, const Branch& ifFalse) {
  if (dynamic_cast<Builder*>(predicate.impl().recorder.get()) != nullptr) {
    return applied(recordCond(predicate, ifTrue, ifFalse));
  }
  return withContext([] { return "cond"; }, [&] { return isTrue(predicate); }) ? ifTrue() : ifFalse();
}

Tensors whileLoop(const Tensors& initial, const LoopCondition& condition, const LoopBody& body) {
  return applied(recordWhile(initial, condition, body));
}

}  // namespace dl4cpp::nd
