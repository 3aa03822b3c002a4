#include "network/forward.h"

#include <algorithm>

#include "dl4cpp/nd/internal/rows.h"
#include "dl4cpp/nn/model_data.h"
#include "layers/mask.h"
#include "network/argument_layout.h"
#include "network/input_signal.h"
#include "network/layer_error.h"

namespace dl4cpp::nn {
namespace {

/// What the Passes of one trace have in common.
struct Run {
  const Topology& topology;
  const nd::Tensors& parameters;
  const nd::Tensor& key;
  Variables& variables;
  const nd::Tensors& arguments;
  const ForwardMode& mode;
  Forward result;
  std::optional<nd::Random> random;
  const Vertex* vertex = nullptr;  ///< This is the vertex being traced.
  nd::DataType inputType{};        ///< Its inputs are cast to this.
};

nd::Tensor reshaped(const nd::Tensor& x, InputType::Kind kind) {
  const int64_t first = kind == InputType::Kind::FeedForward ? 1 : 2;
  nd::Shape shape(x.shape().begin(), x.shape().begin() + first);
  shape.push_back(nd::elementCount({x.shape().begin() + first, x.shape().end()}));
  return x.reshape(shape);
}

}  // namespace

class LayerPass final : public Pass {
 public:
  LayerPass(Run& run, const Layer& layer, const Bindings& bindings, std::vector<Signal> inputs, Signal labels,
            bool training, bool carriesState)
      : run_(run),
        layer_(layer),
        bindings_(bindings),
        inputs_(std::move(inputs)),
        labels_(std::move(labels)),
        training_(training),
        carriesState_(carriesState) {
    if (bindings.reshape) inputs_[0].value = reshaped(inputs_[0].value, *bindings.reshape);
    if (bindings.takesIndices) return;
    const auto* trainable = dynamic_cast<const TrainableLayer*>(&layer);
    for (auto& [value, mask] : inputs_) {
      value = value.castTo(run.inputType);
      mask = maskIfFitting(mask, value);
      if (training && trainable != nullptr && trainable->settings().dropout.isSet()) {
        value = trainable->settings().dropout(value, LayerPass::random());
      }
    }
  }

  Signal forward() {
    const nd::Tensor output = layer_.forward(*this);
    if (!output.defined() || output.rank() < 2) throw InputError("its output must be [examples, size, ...].");
    return {output, outputMask_.value_or(maskIfFitting(mask(), output))};
  }

  const std::string& name() const override { return run_.vertex->name; }
  const std::vector<Signal>& inputs() const override { return inputs_; }
  void setMask(nd::Tensor mask) override { outputMask_ = mask.defined() ? mask.castTo(dataType()) : mask; }
  nd::DataType dataType() const override { return run_.topology.computeType(); }
  bool training() const override { return training_; }

  nd::Random& random() override {
    if (run_.mode.random != nullptr) return *run_.mode.random;
    if (!run_.random) run_.random.emplace(run_.mode.takesKey ? run_.arguments.back() : run_.variables.read(run_.key));
    return *run_.random;
  }

  nd::Tensor parameter(const std::string& name) override {
    const auto found = bindings_.parameters.find(name);
    if (found == bindings_.parameters.end()) return {};
    const size_t index = found->second;
    // A layer that is used twice goes on from the statistics that its first use left.
    if (run_.result.statistics[index].defined()) return run_.result.statistics[index];
    nd::Tensor& value = seen_[index];
    if (!value.defined()) value = withNoise(run_.topology.slots[index], run_.variables.read(run_.parameters[index]));
    return bindings_.transposed.contains(name) ? value.transpose() : value;
  }

  Lookup lookUp(const std::string& name, const nd::Tensor& indices) override {
    const size_t index = declared(bindings_.parameters, name);
    const Slot& slot = run_.topology.slots[index];
    // Each use of a shared table looks up other rows, so its gradient is gathered in the whole of it.
    if (!run_.mode.sparse || !slot.parameter.sparse || !slot.isTrained() || run_.topology.sharesParameters)
      return {parameter(name), indices};

    nd::Tensor& rows = run_.result.rows[index];
    if (rows.defined()) throw InputError(str("it looks up its sparse parameter ", quote(name), " twice."));
    const auto [numbers, inverse] = nd::uniqueRows(indices, slot.parameter.shape.at(0));
    run_.result.rowNumbers[index] = numbers;
    rows = nd::gather(run_.variables.read(run_.parameters[index]), numbers);
    return {withNoise(slot, rows), inverse};
  }

  void update(const std::string& name, const nd::Tensor& value) override {
    const size_t index = declared(bindings_.parameters, name);
    const Slot& slot = run_.topology.slots[index];
    if (slot.parameter.role != Parameter::Role::Statistic) throw InputError(str(quote(name), " is not a statistic."));
    if (training_ && !slot.frozen) updates_[index] = nd::stopGradient(value.reshape(slot.parameter.shape));
  }

  /// Makes the statistics that this layer updated known.
  void finish() {
    for (const auto& [index, value] : updates_) run_.result.statistics[index] = value;
  }

  bool carriesState() const override { return carriesState_; }

  nd::Tensor state(const std::string& name) const override {
    const nd::Tensor& carried = run_.arguments[ArgumentLayout(run_.topology).state(declared(bindings_.states, name))];
    if (!carriesState_ || !carried.defined()) return {};
    if (carried.rank() == 0 || carried.dim(0) != input().dim(0)) {
      throw InputError(str("the state that it carries has shape ", carried.shape(), ", but the batch has ",
                           input().dim(0), " examples. Call rnnClearPreviousState first."));
    }
    return carried.castTo(dataType());
  }

  void setState(const std::string& name, const nd::Tensor& value) override {
    const size_t index = declared(bindings_.states, name);
    if (carriesState_) run_.result.states[index] = value;
  }

  const Signal& labels() const override { return labels_; }
  void addLoss(const nd::Tensor& terms) override { run_.result.losses.push_back(terms); }

  Signal nested(const std::string& prefix, const Layer& layer, std::vector<Signal> inputs,
                const Nesting& nesting) override {
    const auto bindings = std::ranges::find(bindings_.nested, prefix, &Bindings::prefix);
    if (bindings == bindings_.nested.end())
      throw InputError(str("it set up no layer under the prefix ", quote(prefix), '.'));
    LayerPass pass(run_, layer, *bindings, std::move(inputs), nesting.unlabelled ? Signal() : labels_,
                   nesting.training || (training_ && !nesting.inference), carriesState_ && !nesting.stateless);
    Signal output = pass.forward();
    pass.finish();
    return output;
  }

 private:
  static size_t declared(const std::map<std::string, size_t>& indices, const std::string& name) {
    const auto found = indices.find(name);
    if (found == indices.end()) throw InputError(str("its setUp did not declare ", quote(name), '.'));
    return found->second;
  }

  nd::Tensor withNoise(const Slot& slot, const nd::Tensor& value) {
    const Settings& settings = slot.settings;
    const Parameter::Role role = slot.parameter.role;
    const bool isNoisy =
        role == Parameter::Role::Weight || (role == Parameter::Role::Bias && settings.biasNoise.value_or(false));
    if (!training_ || !isNoisy) return value;
    const Dropout noise{.dropRate = settings.weightDropRate, .noiseStddev = settings.weightNoiseStddev};
    nd::Tensor noisy = noise.isSet() ? noise(value, random()) : value;
    if (!settings.weightNoise) return noisy;
    const nd::Tensor draws =
        settings.weightNoise->distribution.draw(value.shape(), slot.parameter.fans, random(), value.dtype());
    return settings.weightNoise->additive ? noisy + draws : noisy * draws;
  }

  Run& run_;
  const Layer& layer_;
  const Bindings& bindings_;
  std::vector<Signal> inputs_;
  Signal labels_;
  bool training_;
  bool carriesState_;
  std::optional<nd::Tensor> outputMask_;
  std::map<size_t, nd::Tensor> seen_;
  std::map<size_t, nd::Tensor> updates_;
};

namespace {

void prepareInputs(Run& run) {
  const ArgumentLayout layout(run.topology);
  const Named<InputType>& inputs = run.topology.config.model.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Signal given{run.arguments[ArgumentLayout::features(i)], run.arguments[layout.featuresMask(i)]};
    run.result.values[i] = inputSignal(inputs[i].first, inputs[i].second, given, run.topology.computeType());
    const int64_t examples = run.result.values[i].value.dim(0);
    if (i > 0 && examples != run.result.examples) {
      throw InputError(str("input ", quote(inputs[i].first), " has ", examples, " examples, but ",
                           quote(inputs[0].first), " has ", run.result.examples, '.'));
    }
    run.result.examples = examples;
  }
  if (run.result.examples == 0) throw InputError("the batch has no examples.");
}

Signal labelsOf(const Run& run, const Stage& stage) {
  const Topology& topology = run.topology;
  const auto found = std::ranges::find(topology.outputs, topology.numInputs() + stage.vertex);
  if (found == topology.outputs.end() || stage.layer->lossFunction() == nullptr) return {};

  const size_t output = found - topology.outputs.begin();
  const auto rank = std::ssize(stage.output.extent) + 2;
  const auto prepare = [&](const nd::Tensor& given) {
    if (!given.defined()) return given;
    const nd::Tensor cast = given.castTo(topology.computeType());
    return topology.isChannelsLast(output) && cast.rank() == rank ? cast.moveAxis(-1, 1) : cast;
  };
  const ArgumentLayout layout(topology);
  const nd::Tensor& labels = run.arguments[layout.labels(output)];
  if (run.mode.scoring && !labels.defined()) throw InputError("the batch has no labels for it.");
  return {run.mode.scoring ? prepare(labels) : nd::Tensor(), prepare(run.arguments[layout.labelsMask(output)])};
}

void runStage(Run& run, const Stage& stage) {
  run.vertex = &run.topology.vertexOf(stage);
  run.inputType = stage.givesIndices ? batchType(run.topology.config) : run.topology.computeType();
  std::vector<Signal> inputs;
  for (const size_t source : run.topology.sources[stage.vertex]) inputs.push_back(run.result.values[source]);
  const bool pretraining = &stage == run.mode.pretrained;
  LayerPass pass(run, *stage.layer, stage.bindings, std::move(inputs), labelsOf(run, stage),
                 run.mode.training || pretraining, run.mode.carriesState);
  if (pretraining) {
    run.result.losses = {stage.layer->pretrainLoss(pass)};
  } else {
    Signal output = pass.forward();
    // A half network's activations are rounded to its dtype between layers.
    if (!stage.givesIndices)
      output.value = output.value.castTo(run.topology.config.dataType).castTo(run.topology.computeType());
    const size_t value = run.topology.numInputs() + stage.vertex;
    // The compiler then drops the layers before, since nothing reads them.
    const nd::Tensor& given = run.arguments[ArgumentLayout(run.topology).frozenFeatures()];
    if (given.defined() && value == run.topology.frozenFeatures) output.value = given.reshape(output.value.shape());
    if (run.mode.separatesLayers) output.value = output.value * 1;
    run.result.values[value] = output;
  }
  pass.finish();
}

}  // namespace

Forward runForward(const Topology& topology, const nd::Tensors& parameters, const nd::Tensor& key, Variables& variables,
                   const nd::Tensors& arguments, const ForwardMode& mode) {
  // Tensors that a layer creates then have the right dtype, whatever the global default.
  const nd::DataTypeScope dtype(topology.computeType());
  Run run{topology, parameters, key, variables, arguments, mode};
  run.result.values.resize(topology.numInputs() + topology.stages.size());
  run.result.statistics.resize(topology.slots.size());
  run.result.rowNumbers.resize(topology.slots.size());
  run.result.rows.resize(topology.slots.size());
  run.result.states.resize(topology.states.size());

  prepareInputs(run);
  for (const Stage& stage : topology.stages) {
    within(topology.vertexOf(stage), [&] { runStage(run, stage); });
    if (&stage == mode.pretrained) break;
  }
  if (mode.scoring && run.result.losses.empty()) {
    throw InputError("the network has no loss. Give it an output or a loss layer as one of its outputs.");
  }
  return std::move(run.result);
}

nd::Tensors outputsOf(const Topology& topology, const Forward& forward) {
  nd::Tensors outputs;
  for (size_t i = 0; i < topology.outputs.size(); ++i) {
    const nd::Tensor value = forward.values[topology.outputs[i]].value.castTo(topology.config.dataType);
    outputs.push_back(topology.isChannelsLast(i) ? value.moveAxis(1, -1) : value);
  }
  return outputs;
}

}  // namespace dl4cpp::nn
