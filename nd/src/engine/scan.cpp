#include "engine/scan.h"

#include <algorithm>

#include "dl4cpp/nd/internal/scan.h"
#include "dl4cpp/nd/ops/shape.h"
#include "engine/draws.h"
#include "engine/joined.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

ScanResult unrolled(const ScanStep& step, Tensors carry, const Tensors& sequences, int64_t steps, bool reverse) {
  std::vector<Tensors> results;
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t at = reverse ? steps - 1 - done : done;
    Tensors inputs;
    for (const Tensor& sequence : sequences) inputs.push_back(sequence.select(0, at));
    ScanResult next = step(carry, inputs);
    carry = std::move(next.carry);
    results.resize(next.outputs.size(), Tensors(steps));
    for (size_t i = 0; i < results.size(); ++i) results[i][at] = next.outputs[i];
  }
  ScanResult whole{std::move(carry)};
  for (const Tensors& result : results) whole.outputs.push_back(stack(result));
  return whole;
}

Tensors expand(const Tensors& in, const Attributes& attributes) {
  const ScanBody& body = attributes.scanBody("body");
  const auto carries = static_cast<ptrdiff_t>(body.carries);
  const auto invariants = in.begin() + carries + static_cast<ptrdiff_t>(body.sequences);
  const auto step = [&](const Tensors& carry, const Tensors& inputs) -> ScanResult {
    const Tensors all = joined(joined(carry, inputs), {invariants, in.end()});
    const Tensors out = body.trace->replay(body.inputs, all, body.outputs);
    return {{out.begin(), out.begin() + carries}, {out.begin() + carries, out.end()}};
  };
  const ScanResult whole = unrolled(step, {in.begin(), in.begin() + carries}, {in.begin() + carries, invariants},
                                    attributes.integer("steps"), attributes.flag("reverse"));
  return joined(whole.carry, whole.outputs);
}

const Op kScan({
    .name = "scan",
    .inputs = -1,
    .outputs = -1,
    .expand = expand,
    .infer =
        [](const Tensors& /*inputs*/, const Attributes& attributes) {
          const ScanBody& body = attributes.scanBody("body");
          Specs specs;
          for (const int output : body.outputs) {
            Shape& shape = specs.emplace_back(body.trace->spec(output)).shape;
            if (specs.size() > body.carries) shape.insert(shape.begin(), attributes.integer("steps"));
          }
          return specs;
        },
    .gradient = scanGradient,
});

bool isTraced(const Tensor& tensor) {
  return tensor.isSymbolic() && dynamic_cast<Trace*>(tensor.impl().recorder.get());
}

/// Records one step, or returns nothing if the steps cannot share one recording.
std::optional<ScanBuilder> recorded(const ScanStep& step, const Tensors& initial, const Tensors& sequences) {
  thread_local int depth = 0;
  struct Nested {
    Nested() { ++depth; }
    ~Nested() { --depth; }
  } const nested;

  ScanBuilder scan{std::make_shared<Trace>(depth), sequences[0].dim(0)};
  const auto inputFor = [&](std::vector<ScanBuilder::Input>& group, const Tensor& outer, Shape shape) {
    Tensor input = scan.trace->input({outer.dtype(), std::move(shape)});
    group.push_back({scan.trace->valueOf(input), outer});
    return input;
  };
  Tensors carry;
  Tensors inputs;
  for (const Tensor& part : initial) carry.push_back(inputFor(scan.carries, part, part.shape()));
  for (const Tensor& x : sequences)
    inputs.push_back(inputFor(scan.sequences, x, {x.shape().begin() + 1, x.shape().end()}));

  const int64_t draws = DrawScope::drawCount();
  ScanResult result;
  try {
    result = step(carry, inputs);
  } catch (const InputError&) {
    // A step that needs a value works when it is unrolled, and a faulty one throws again.
    return std::nullopt;
  }
  const bool keepsSpecs = std::ranges::equal(result.carry, initial, {}, specOf, specOf);
  if (!keepsSpecs || draws != DrawScope::drawCount()) return std::nullopt;

  for (const Tensor& part : result.carry) scan.next.push_back(scan.trace->valueOf(part));
  for (const Tensor& output : result.outputs) scan.results.push_back(scan.trace->valueOf(output));
  for (const auto& [value, outer] : scan.trace->captures()) scan.invariants.push_back({value, outer});
  return scan.trace->needsInterpreter() ? std::nullopt : std::optional(scan);
}

}  // namespace

ScanBody ScanBody::copied(const std::function<Spec(int)>& specOf,
                          const std::function<Attributes(const Trace::Node&)>& attributesOf) const {
  ScanBody copy{std::make_shared<Trace>(), {}, {}, carries, sequences};
  Tensors given;
  for (const int input : inputs) {
    given.push_back(copy.trace->input(specOf ? specOf(input) : trace->spec(input)));
    copy.inputs.push_back(copy.trace->valueOf(given.back()));
  }
  for (const Tensor& output : trace->replay(inputs, given, outputs, attributesOf))
    copy.outputs.push_back(copy.trace->valueOf(output));
  return copy;
}

ScanBuilder ScanBuilder::from(const Tensors& inputs, const Attributes& attributes) {
  const ScanBody& body = attributes.scanBody("body");
  ScanBuilder scan{body.trace, attributes.integer("steps"), attributes.flag("reverse")};
  for (size_t i = 0; i < inputs.size(); ++i) {
    auto& group = body.isInvariant(i) ? scan.invariants : body.isSequence(i) ? scan.sequences : scan.carries;
    group.push_back({body.inputs[i], inputs[i]});
  }
  scan.next.assign(body.outputs.begin(), body.outputs.begin() + std::ssize(scan.carries));
  return scan;
}

size_t ScanBuilder::resultFor(int value) {
  const auto index = static_cast<size_t>(std::ranges::find(results, value) - results.begin());
  if (index == results.size()) results.push_back(value);
  return index;
}

void ScanBuilder::saveForGradient() {
  std::vector<int> inputs;
  for (const auto* group : {&carries, &sequences, &invariants}) {
    for (const Input& input : *group) inputs.push_back(input.value);
  }
  for (const Trace::Node* node : trace->nodesBetween(inputs, joined(next, results))) {
    if (node->op->elementwise || node->op->view) continue;
    for (const int output : node->outputs) resultFor(output);
  }
  for (const Input& carry : carries) resultFor(carry.value);
}

Tensors ScanBuilder::apply() const {
  ScanBody body{trace, {}, joined(next, results), carries.size()};
  std::vector<int> offered;
  for (const Input& input : joined(joined(carries, sequences), invariants)) offered.push_back(input.value);
  std::vector<int> read = body.outputs;
  for (const Trace::Node* node : trace->nodesBetween(offered, body.outputs))
    read = joined(std::move(read), node->inputs);

  Tensors operands;
  for (const auto* group : {&carries, &sequences, &invariants}) {
    for (const auto& [value, outer] : *group) {
      const bool isNeeded = std::ranges::count(read, value) > 0 && std::ranges::count(body.inputs, value) == 0;
      if (group != &carries && !isNeeded) continue;
      body.inputs.push_back(value);
      body.sequences += group == &sequences ? 1 : 0;
      operands.push_back(outer);
    }
  }
  return nd::apply(kScan, std::move(operands),
                   {{"body", std::make_shared<const ScanBody>(body.copied())},
                    {"steps", steps},
                    {"reverse", reverse},
                    {"outputs", body.outputs.size()}});
}

ScanResult scan(const ScanStep& step, const Tensors& initial, const Tensors& sequences) {
  require(!initial.empty() && !sequences.empty(), "scan: needs a carry and a sequence");
  const int64_t steps = sequences[0].dim(0);
  for (const Tensor& sequence : sequences) {
    require(steps > 0 && sequence.dim(0) == steps,
            "scan: the sequences need one length of at least 1, but have shapes ", sequences[0].shape(), " and ",
            sequence.shape());
  }
  // The backward scan carries the gradients of the floating part of the carry, so there has to be one.
  const auto isReal = [](const Tensor& part) { return isFloating(part.dtype()); };
  const bool mayLoop =
      steps > 1 && std::ranges::any_of(initial, isReal) && std::ranges::any_of(joined(initial, sequences), isTraced);
  std::optional<ScanBuilder> loop = mayLoop ? recorded(step, initial, sequences) : std::nullopt;
  if (!loop) return unrolled(step, initial, sequences, steps, /*reverse=*/false);

  const ptrdiff_t results = std::ssize(loop->results);
  loop->saveForGradient();
  const Tensors all = loop->apply();
  const auto stacked = all.begin() + std::ssize(initial);
  return {{all.begin(), stacked}, {stacked, stacked + results}};
}

}  // namespace dl4cpp::nd
