#include <algorithm>

#include "dl4cpp/nn/layers/arrays.h"
#include "dl4cpp/nn/layers/conv_lstm.h"
#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/cross_attention.h"
#include "dl4cpp/nn/layers/embedding.h"
#include "dl4cpp/nn/layers/masked.h"
#include "dl4cpp/nn/layers/recurrent.h"
#include "dl4cpp/nn/layers/sequence.h"
#include "keras/activations.h"
#include "keras/layers/windows.h"
#include "keras/shapes.h"
#include "keras/table.h"

// These map embeddings, masks, recurrence and attention.
namespace dl4cpp::interop::keras {
namespace {

using Op = nn::ElementWise::Op;
using Score = nn::CrossAttention::Score;

Value differing(LayerCall& call, const Value& x, double from) {
  return call.add("mask", nn::Pointwise(nn::Pointwise::Op::NotEqual, from), {x});
}

Values embedding(LayerCall& call) {
  const Config& config = call.config();
  const Value x = call.input();
  const int64_t size = config.integer("output_dim");
  const Value indices = x.rank() == 2 ? x : reshaped(call, x, {-1});
  call.takeParameter("W", "embeddings", {0, 1});
  const nn::EmbeddingSequence layer = nn::EmbeddingSequence().nIn(config.integer("input_dim")).nOut(size);
  Value y = call.add(x.rank() == 2 ? "" : "rows", layer, {indices}, kLast);
  if (x.rank() > 2) {
    nd::Shape sizes(x.shape.begin() + 1, x.shape.end());
    sizes.push_back(size);
    y = reshaped(call, y, sizes);
  }
  return {config.flag("mask_zero") ? withMask(y, differing(call, x, 0)) : y};
}

Values masking(LayerCall& call) {
  const Value x = call.arranged(call.input(), kLast);
  const Value real = differing(call, x, call.config().number("mask_value", 0));
  const auto any = [&](bool keep) {
    return call.add("any", nn::Reduce(nn::Reduce::Op::Max, {1}).keepDimensions(keep), {real}, keep ? kLast : 1);
  };
  const Value y = combined(call, Op::Product, {x, any(true)});
  if (x.rank() == 2) call.refuseTraining("a mask of whole examples");
  return {x.rank() > 2 ? withMask(y, any(false)) : y};
}

Values repeatVector(LayerCall& call) {
  return {call.add("", nn::RepeatVector(call.config().integer("n")), {call.input(2)}, kLast)};
}

/// Keras has an LSTM's gates along the last axis as input, forget, candidate, output.
nd::Tensor inLstmOrder(const nd::Tensor& gates) {
  const nd::Tensors parts = nd::split(gates, 4, -1);
  return nd::concat({parts[2], parts[1], parts[3], parts[0]}, -1);
}

/// Takes W, RW and the biases, and gives the layer the settings that all cells have.
template <class Cell>
Cell withWeights(LayerCall& call, Cell cell, bool isLstm, const nd::Axes& order = {0, 1}) {
  const Config& config = call.config();
  const auto next = [&](int64_t rank) { return isLstm ? inLstmOrder(call.nextArray(rank)) : call.nextArray(rank); };
  call.setParameter("W", next(std::ssize(order)).permute(order));
  call.setParameter("RW", next(std::ssize(order)).permute(order));
  call.regularize("RW", "recurrent", {order});
  call.regularize("W", "kernel", {order});
  const bool hasBias = config.flag("use_bias", true);
  const bool twoBiases = config.flag("reset_after");
  if (hasBias && twoBiases) {
    const nd::Tensor both = call.nextArray(2);
    call.setParameter("b", both[0]);
    call.setParameter("rb", both[-1]);
  } else if (hasBias) {
    call.setParameter("b", next(1));
  }
  for (const char* name : {"b", "rb"}) call.regularize(name, "bias", {.order = twoBiases ? nd::Axes() : nd::Axes{0}});
  cell.nOut(config.integer(order.size() == 2 ? "units" : "filters")).hasBias(hasBias);
  return cell.activation(activationOf(call, "activation", "tanh"));
}

/// Returns the sequence, reversed if the layer goes backward, and the initial state if there is one.
Values recurrentInputs(LayerCall& call, int64_t rank, int64_t channelAxis) {
  Values inputs = call.inputs();
  if (inputs.size() == 1) {
    for (const Value& state : call.tensors(call.argument("initial_state", 1))) inputs.push_back(state);
  }
  inputs[0] = call.arranged(call.input(rank), channelAxis);
  for (size_t i = 1; i < inputs.size(); ++i) inputs[i] = call.arranged(inputs[i], channelAxis == kLast ? kLast : 1);
  if (call.config().flag("go_backwards")) inputs[0] = call.add("reversed", nn::Slice(2).step(-1), {inputs[0]});
  return inputs;
}

/// Returns the outputs from `all`, which has every step and, if `hasCell`, the cell after the hidden state, and from
/// its `last`.
Values recurrentOutputs(LayerCall& call, const Value& all, const Value& last, bool hasCell) {
  const int64_t size = all.shape[all.channelAxis] / 2;
  const auto hidden = [&](const char* part, const Value& x) {
    return hasCell ? call.add(part, nn::Slice(1).stop(size), {x}) : x;
  };
  Values outputs{hidden("output", all)};
  if (!call.config().flag("return_sequences"))
    outputs[0] = call.add("output", nn::Slice(2).index(-1), outputs, last.channelAxis);
  if (call.config().flag("return_state")) outputs.push_back(hidden("h", last));
  if (hasCell) outputs.push_back(call.add("c", nn::Slice(1).start(size), {last}));
  return outputs;
}

Values recurrent(LayerCall& call, const nn::AnyLayer& cell, bool hasCell = false) {
  const Config& config = call.config();
  const bool sequences = config.flag("return_sequences");
  const bool holds = !config.flag("zero_output_for_mask");
  std::optional<Value> mask;
  if (const auto received = call.receivedMask()) mask = *received;
  const auto addMasked = [&](const char* part, const nn::AnyLayer& layer, Values inputs, bool holding) {
    if (!mask) return call.add(part, layer, inputs, kLast);
    inputs.push_back(*mask);
    return call.add(part, nn::Masked(layer).holdsOutput(holding), inputs, kLast);
  };
  const bool drops = config.number("dropout", 0) > 0 || config.number("recurrent_dropout", 0) > 0;
  const Values inputs = recurrentInputs(call, 3, kLast);
  const auto addCell = [&](const char* part, const nn::AnyLayer& layer, bool holding) {
    const Value y = addMasked(part, layer, inputs, holding);
    return drops ? call.withMode(y) : y;
  };
  if (mask && config.flag("go_backwards")) mask = call.add("mask", nn::Slice(1).step(-1), {*mask});

  Values outputs;
  if (sequences && !config.flag("return_state")) {
    outputs = {addCell("", cell, holds)};
  } else if (!config.flag("return_state") && holds) {
    outputs = {addCell("", nn::LastTimeStep(cell), false)};
  } else {
    const Value all = addCell("steps", cell, holds);
    outputs = recurrentOutputs(call, all, addMasked("state", nn::LastTimeStep(), {all}, false), hasCell);
  }
  if (sequences) outputs[0].mask = call.maskOfSequences();
  return outputs;
}

template <class Cell>
Cell plainCell(LayerCall& call, bool isLstm) {
  const double rate = call.config().number("dropout", 0);
  const double recurrentRate = call.config().number("recurrent_dropout", 0);
  const bool eachGate = call.keras3() ? recurrentRate > 0 && call.version().atLeast(3, 8)
                                      : rate + recurrentRate > 0 && call.config().integer("implementation", 1) < 2;
  return withWeights(call, Cell(), isLstm).inputDropRate(rate).recurrentDropRate(recurrentRate).dropsEachGate(eachGate);
}

nn::Activation gateOf(const LayerCall& call) { return activationOf(call, "recurrent_activation", "sigmoid"); }

Values simpleRnn(LayerCall& call) { return recurrent(call, plainCell<nn::SimpleRnn>(call, false)); }

Values lstm(LayerCall& call) {
  const bool hasCell = call.config().flag("return_state");
  return recurrent(call, plainCell<nn::LSTM>(call, true).gateActivation(gateOf(call)).outputsCell(hasCell), hasCell);
}

Values gru(LayerCall& call) {
  const bool resetAfter = call.config().flag("reset_after");
  if (call.keras3() && !call.version().atLeast(3, 8) && call.config().number("recurrent_dropout", 0) > 0) {
    call.refuseTraining("recurrent_dropout of the state that is carried on, as Keras had it from 3.0 to 3.7");
  }
  return recurrent(call, plainCell<nn::GRU>(call, false).gateActivation(gateOf(call)).resetAfter(resetAfter));
}

Values convLstm(LayerCall& call) {
  if (call.receivedMask()) throw UnsupportedError("a ConvLSTM takes no mask.");
  const int64_t rank = spatialRank(call);
  const Values inputs = recurrentInputs(call, rank + 3, call.channelAxis() == 1 ? 2 : kLast);
  const bool hasCell = call.config().flag("return_state");
  const auto make = [&](auto cell) {
    cell.gateActivation(gateOf(call)).outputsCell(hasCell);
    return withWindow(withWeights(call, cell, true, channelsFirst(rank)), call.config());
  };
  const Value all = call.add("steps", ofRank<nn::ConvLSTM, 2>(rank, make), inputs);
  Values outputs =
      recurrentOutputs(call, all, call.add("state", nn::Slice(2).index(-1), {all}, all.channelAxis - 1), hasCell);
  if (call.config().flag("return_sequences")) outputs[0].mask = call.maskOfSequences();
  return outputs;
}

/// Returns the layout of a parameter that has the values of `stored` in their order.
ParameterLayout reshapedFrom(const nd::Tensor& stored) {
  nd::Axes order(stored.rank());
  std::iota(order.begin(), order.end(), 0);
  return {order, stored.shape()};
}

/// Adds a projection whose kernel has `inputAxes` axes for its input, and the rest for its output.
Value projected(LayerCall& call, const char* part, const Value& x, int64_t inputAxes) {
  const nd::Tensor kernel = call.nextArray();
  if (kernel.rank() <= inputAxes)
    throw InputError(
        str("its ", part, " kernel should have more than ", inputAxes, " axes, but has shape ", kernel.shape(), '.'));
  const nd::Tensor matrix = kernel.reshape({inputAxes == 1 ? kernel.dim(0) : kernel.dim(0) * kernel.dim(1), -1});
  call.setParameter("W", matrix);
  call.regularize("W", "kernel", reshapedFrom(kernel));
  const bool hasBias = call.config().flag("use_bias", true);
  const nd::Tensor bias = hasBias ? call.nextArray() : nd::Tensor();
  if (hasBias) call.setParameter("b", bias.reshape({-1}));
  call.regularize("b", "bias", hasBias ? reshapedFrom(bias) : ParameterLayout());
  const nn::Dense layer = nn::Dense().nOut(matrix.dim(1)).hasBias(hasBias).activation(nn::Activation::Identity);
  return call.endingInActivation(call.add(part, layer, {x}));
}

/// Returns an image's pixels as one sequence, with its features last.
Value asSequence(LayerCall& call, const Value& x) {
  const Value last = call.arranged(x, kLast);
  return x.rank() == 3 ? last : reshaped(call, last, {-1, x.shape.back()});
}

Values multiHeadAttention(LayerCall& call) {
  const Config& config = call.config();
  const auto tensor = [&](const char* name, size_t position) -> std::optional<Value> {
    const Values found = call.tensors(call.argument(name, position));
    return found.empty() ? std::nullopt : std::optional(found[0]);
  };
  if (!tensor("query", 0) || !tensor("value", 1)) throw InputError("it needs a query and a value.");
  const Value query = *tensor("query", 0);
  const Value value = *tensor("value", 1);
  const Value key = tensor("key", 2).value_or(value);
  const auto axes = std::ssize(config.integers("attention_axes"));
  const bool scores = call.flag("return_attention_scores");
  if (query.rank() < 3 || (axes != 0 && axes != query.rank() - 2) || (scores && query.rank() > 3)) {
    throw UnsupportedError("it must attend over all axes between the batch's and the last, and for scores over one.");
  }

  Values inputs{asSequence(call, query), asSequence(call, key), asSequence(call, value)};
  inputs = {projected(call, "query", inputs[0], 1), projected(call, "key", inputs[1], 1),
            projected(call, "value", inputs[2], 1)};
  const auto maskOf = [&](const char* name, const Value& x) {
    return tensor(name, SIZE_MAX) ? tensor(name, SIZE_MAX) : x.mask ? std::optional(*x.mask) : std::nullopt;
  };
  if (const auto mask = maskOf("query_mask", query)) inputs.push_back(overFeatures(call, *mask));
  if (const auto mask = maskOf("value_mask", value)) inputs.push_back(*mask);
  if (const auto mask = maskOf("key_mask", key)) inputs.push_back(*mask);
  for (const Value& mask : call.tensors(call.argument("attention_mask", call.keras3() ? 6 : 3), 3)) {
    inputs.push_back(call.arranged(mask, kLast));
  }
  if (config.find("activity_regularizer") != nullptr) call.refuseTraining("activity_regularizer on its projections");

  const double rate = config.number("dropout", 0);
  nn::CrossAttention attention;
  attention.nHeads(config.integer("num_heads")).causal(call.flag("use_causal_mask")).attentionDropRate(rate);
  attention.averagesWhenBlind(!call.keras3() || (rate == 0 && !scores));  // Keras 3 has two ways to compute it.
  Value y = projected(call, "output", call.withMode(call.add("attention", attention, inputs)), 2);

  nd::Shape sizes(query.shape.begin() + 1, query.shape.end() - 1);
  const nd::Shape features = config.integers("output_shape");
  sizes.insert(sizes.end(), features.begin(), features.end());
  if (features.empty()) sizes.push_back(y.shape.back());
  if (sizes.size() > 2) y = reshaped(call, y, sizes);

  // From 3.8 on, Keras takes the masks off the tensors themselves, so layers that read them later find none.
  if (call.version().atLeast(3, 8)) call.forgetMasks({query, key, value});
  Values outputs{withMask(y, query.mask)};
  if (scores) outputs.push_back(call.add("scores", attention.outputsWeights(true), inputs, 1));
  return outputs;
}

template <Score kScore>
Values attention(LayerCall& call) {
  const Config& config = call.config();
  const Values given = call.inputs();
  if (given.size() < 2) throw InputError("it needs a query and a value.");
  if (config.text("score_mode", "dot") != "dot") throw UnsupportedError("only score_mode=dot is supported.");
  Values inputs{call.arranged(given[0], kLast), call.arranged(given.back(), kLast), call.arranged(given[1], kLast)};
  const auto maskOf = [&](size_t i) {
    const Node* masks = call.argument("mask");
    const Values found =
        masks != nullptr && masks->isList() && i < masks->size() ? call.tensors(&masks->items()[i]) : Values();
    return found.empty() ? given[i].mask : std::make_shared<const Value>(found[0]);
  };
  if (maskOf(1)) inputs.push_back(*maskOf(1));

  const bool hasGain = config.flag("use_scale", kScore == Score::Additive);
  const nd::Tensor gain = hasGain ? call.nextArray().reshape({-1}) : nd::Tensor();
  nn::CrossAttention layer;
  layer.score(kScore).hasGain(hasGain).causal(std::max(call.flag("use_causal_mask"), config.flag("causal")));
  const double rate = config.number("dropout", 0);
  layer.averagesWhenBlind(!call.version().atLeast(3, 16)).attentionDropRate(rate);
  const auto add = [&](const char* part, int64_t channelAxis) {
    if (hasGain) call.setParameter("g", gain);
    const Value y = call.add(part, layer, inputs, channelAxis);
    return rate > 0 ? call.withMode(y) : y;
  };
  Values outputs{add("attention", kLast)};
  if (const auto mask = maskOf(0))
    outputs[0] = withMask(combined(call, Op::Product, {outputs[0], overFeatures(call, *mask)}), mask);
  if (!call.flag("return_attention_scores")) return outputs;
  if (hasGain || rate > 0) call.refuseTraining("return_attention_scores beside use_scale or dropout");
  layer.outputsWeights(true);
  outputs.push_back(call.add("scores", nn::Slice(1).index(0), {add("weights", 1)}, 1));
  return outputs;
}

Arrays gainArrays(const Layer& layer) { return {layer.config.flag("use_scale", layer.type != "Attention") ? 1U : 0U}; }

constexpr Mapper kSequencesMappers[] = {
    {"Embedding", "`embedding_sequence`", embedding, Masks::Mapped, [](const Layer&) { return Arrays{1}; }},
    {"Masking", "a mask, which layers after it take through `masked`", masking, Masks::Mapped},
    {"RepeatVector", "`repeat_vector`", repeatVector},
    {"SimpleRNN", "`simple_rnn`; also `RNN(SimpleRNNCell)`", simpleRnn, Masks::Mapped, kernelsAndBias<2>},
    {"LSTM", "`lstm`; also `RNN(LSTMCell)`", lstm, Masks::Mapped, kernelsAndBias<2>},
    {"GRU", "`gru`; also `RNN(GRUCell)`", gru, Masks::Mapped, kernelsAndBias<2>},
    {"ConvLSTM1D ConvLSTM2D", "`conv_lstm1d`, `conv_lstm2d`; no mask", convLstm, Masks::Mapped, kernelsAndBias<2>},
    {"MultiHeadAttention", "`cross_attention` between `dense` layers", multiHeadAttention, Masks::Mapped,
     [](const Layer& layer) { return Arrays{4 * kernelsAndBias<1>(layer).trained}; }},
    {"Attention", "`cross_attention`; `score_mode` dot", attention<Score::Dot>, Masks::Mapped, gainArrays},
    {"AdditiveAttention", "`cross_attention`", attention<Score::Additive>, Masks::Mapped, gainArrays},
};

}  // namespace

std::span<const Mapper> sequenceMappers() { return kSequencesMappers; }

}  // namespace dl4cpp::interop::keras
