#include <algorithm>
#include <cmath>

#include "dl4cpp/run/model.h"
#include "starter/recipes.h"

namespace dl4cpp::run {
namespace {

/// Training all layers may take about so many multiplications with weights, forward. That is minutes on a laptop.
constexpr double kFineTuningBudget = 1.5e13;
constexpr int64_t kBatch = 32;
/// Fewer examples cannot move a whole model without spoiling it.
constexpr int64_t kMinToTrainAll = 500;
constexpr int64_t kStepsOfHead = 3000;

}  // namespace

PretrainedBody::PretrainedBody(const std::filesystem::path& from) {
  const Model model = Model::open(from);
  const std::vector<data::InputSignature>& inputs = model.signature().inputs;
  takesText = inputs.size() == 1 && inputs[0].subwords;
  const bool takesImages = inputs.size() == 1 && inputs[0].image.height && inputs[0].scaling;
  if (model.network() == nullptr || !(takesText || takesImages)) {
    throw InputError({from},
                     "a recipe can be written only for a network whose signature says how it reads text or images. For "
                     "another model, write `model: {from: ..., new_outputs: true}` yourself.");
  }
  // The features are the first flat row after the last sequence or image, or for a language model that sequence itself.
  for (bool isFlat = false; const nn::LayerInfo& layer : model.network()->layers()) {
    if (layer.loss || (std::exchange(isFlat, layer.output.extent.empty()) && isFlat)) continue;
    features = layer.name;
    isSequence = !isFlat;
    if (layer.inputs[0] != inputs[0].name) weights += layer.numParams;
  }
}

Recipe recipeForPretrained(const PretrainedBody& body, const TableTask& task, HeldOutSets heldOut) {
  const auto rows = static_cast<double>(task.rows);
  // A word is about 1.3 tokens, and a text has one more at each end.
  const double tokens = body.takesText ? 1.3 * static_cast<double>(task.inputs.at(0).values) + 2 : HUGE_VAL;
  const double affordable = kFineTuningBudget / (rows * tokens * static_cast<double>(body.weights));
  const bool trainsAll = task.rows >= kMinToTrainAll && affordable >= 2;
  const int64_t epochs = trainsAll ? std::min<int64_t>(std::llround(affordable), 5)
                                   : std::clamp<int64_t>(kStepsOfHead * kBatch / task.rows, 10, 100);

  std::string model = str("  cut_at: ", Node(body.features), '\n');
  if (!trainsAll) {
    model +=
        str("  freeze_through: ", body.isSequence ? Node("pool") : Node(body.features),
            "  # its features are computed once. Without this line all layers learn: then lower the rate to 0.0001\n");
  }
  model += str("  layers:\n", body.isSequence ? "    - {name: pool, type: global_pool, pooling: avg}\n" : "",
               "    - {name: head, type: output, loss: ", lossFor(task), ", weight_init: zero",
               trainsAll ? ", updater: {type: adam, learning_rate: {type: one_cycle, max: 0.003, warm_up: 0.1}}" : "",
               "}\n");
  const bool validates = heldOut == HeldOutSets::ValidationAndTest && !trainsAll;
  return {
      .model = model,
      .preparation = task.task == data::Task::Regression ? "  normalize_labels: true\n" : "",
      .training = str(
          "  updater: {type: adam, learning_rate: {type: one_cycle, max: ", trainsAll ? 0.0002 : 0.003,
          ", warm_up: 0.1}}\n  batch_size: ", kBatch, "\n  epochs: ", epochs, '\n',
          trainsAll
              ? "  precision: mixed  # large products take 16-bit operands, where the processor is faster with them\n"
              : "",
          validates ? str("  early_stopping: {patience: ", epochs, "}\n") : "",
          heldOut == HeldOutSets::ValidationAndTest && task.task != data::Task::Regression ? "  calibrate: true\n"
                                                                                           : ""),
      .heldOutShare = std::clamp(std::round(3e4 / rows) / 100, 0.01, 0.15)};
}

}  // namespace dl4cpp::run
