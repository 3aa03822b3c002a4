#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/display.h"
#include "starter/recipes.h"

namespace dl4cpp::run {
namespace {

using Kind = TableInput::Kind;
using data::Task;

constexpr int64_t kMinForTest = 10;
constexpr int64_t kMinForValidation = 60;
/// More rows than this add little to the precision of a score.
constexpr double kEnoughHeldOut = 3000;
/// Beyond this, the rows that were held out add too little to be worth a second run.
constexpr int64_t kMaxRowsToRefit = 100'000;
/// So many numbers are more likely pixels or a spectrum, which gain nothing from an embedding each.
constexpr int64_t kMaxEmbeddedNumbers = 100;
/// With fewer rows, what changes quickly with a number cannot be told from noise.
constexpr int64_t kMinRowsForDetail = 5000;
/// From so many categories on, a table costs more to update whole than row by row.
constexpr int64_t kManyCategories = 10'000;
/// A run takes about so many multiplications with weights at most, unless a few epochs already need more.
constexpr double kBudget = 4e11;

double heldOutShareFor(int64_t rows) {
  return std::clamp(std::round(1000 * kEnoughHeldOut / static_cast<double>(rows)) / 1000, 0.001, 0.15);
}

/// Returns the keys that depend on what is held out.
std::string selectionYaml(const TableTask& table, HeldOutSets heldOut, int64_t patience, bool refits) {
  std::string yaml;
  if (heldOut == HeldOutSets::ValidationAndTest) {
    yaml += str("  early_stopping: {patience: ", patience, "}\n");
    if (table.task != Task::Regression) yaml += "  calibrate: true\n";
  }
  return heldOut != HeldOutSets::None && refits
             ? yaml + "  refit: true  # once it is scored, the model learns from all rows\n"
             : yaml;
}

std::string imbalanceYaml(const TableTask& table) {
  if (table.rareClass.empty()) return "";
  return str("  positive: ", Node(table.rareClass), "  # only ", significant(100 * table.rareShare, 2),
             "% of the rows, so judge by its recall and precision, not by accuracy\n");
}

Recipe recipeForText(const TableTask& table, HeldOutSets heldOut) {
  const int64_t batch = table.rows < 100'000 ? 32 : 128;
  const int64_t epochs = std::clamp<int64_t>(100'000 / table.rows, 2, 30);
  return {.model =
              str("  layers:\n", "    - {type: embedding_bag, n_out: ", std::clamp<int64_t>(table.classes, 8, 64),
                  ", index_drop_rate: 0.3, weight_init: zero}\n", "    - {type: output, loss: ", lossFor(table), "}\n"),
          .preparation = table.task == Task::Regression ? "  normalize_labels: true\n" : imbalanceYaml(table),
          .training = str("  updater: {type: adam, learning_rate: {type: one_cycle, max: 0.01}}\n  batch_size: ", batch,
                          "\n  epochs: ", epochs, '\n',
                          selectionYaml(table, heldOut, epochs, table.rows <= 2 * kMaxRowsToRefit)),
          .heldOutShare = heldOutShareFor(table.rows)};
}

/// The layers that turn each input into a row of features.
struct Stems {
  explicit Stems(const TableTask& table) {
    for (const TableInput& input : table.inputs) {
      add(input);
      if (input.kind == Kind::Numbers && input.width <= kMaxEmbeddedNumbers && table.rows >= kMinRowsForDetail)
        addDetail(input);
    }
    if (names.size() > 1) yaml += str("    - {type: merge, inputs: [", join(names), "]}\n");
  }

  void add(const TableInput& input) {
    const std::string name = input.name + "_features";
    const std::string head = str("    - {name: ", name, ", type: ");
    const size_t before = yaml.size();
    if ((input.kind == Kind::Numbers || input.kind == Kind::Discrete) && input.width <= kMaxEmbeddedNumbers) {
      yaml += str(head, "periodic_embedding, inputs: [", input.name, ']',
                  input.kind == Kind::Discrete ? ", frequencies: 48, frequency_stddev: 10" : "",
                  ", decoupled_weight_decay: 0}\n");
      width += 5 * input.width;
    } else if (input.kind == Kind::Embedded) {
      yaml += str("    - {type: embedding_sequence, inputs: [", input.name,
                  "], n_out: 8, weight_init: {type: gaussian, stddev: 0.01}",
                  input.values >= kManyCategories ? ", sparse: true" : "", "}\n", head, "flatten}\n");
      width += 8 * input.width;
    } else if (input.kind == Kind::Text) {
      yaml += str(head, "embedding_bag, inputs: [", input.name, "], n_out: 32, index_drop_rate: 0.3}\n");
      width += 32;
      cost += 32 * 20 * 30 * static_cast<double>(input.values);
    } else if (input.kind == Kind::Image) {
      yaml += residualLayers(input.name + '_', input.name, kImageSide) + head + "global_pool, pooling: avg}\n";
      defaults = ", convolution_mode: same";
      width += 128;
      cost += 1e7;
    } else {
      width += input.width;
    }
    names.push_back(yaml.size() > before ? name : input.name);
  }

  /// High frequencies resolve what trees find by splitting, such as the places on a map. They would also fit noise, so
  /// their weights start at zero and L1 keeps most of them there.
  void addDetail(const TableInput& input) {
    names.push_back(input.name + "_detail");
    yaml += str("    - {name: ", names.back(), ", type: periodic_embedding, inputs: [", input.name,
                "], frequencies: 48, frequency_stddev: 3, l1: 0.002, weight_init: zero, decoupled_weight_decay: 0}\n");
    width += 5 * input.width;
  }

  std::string yaml;
  std::string defaults;
  std::vector<std::string> names;
  int64_t width = 0;
  double cost = 0;  ///< An example takes about as long here as so many multiplications.
};

std::string normalizeYaml(const std::vector<TableInput>& inputs) {
  std::vector<std::string> methods;
  for (const TableInput& input : inputs) methods.emplace_back(input.hasOutliers ? "robust" : "standardize");
  const bool same = std::ranges::count(methods, methods[0]) == std::ssize(methods);
  return str("  normalize: ", same ? methods[0] : str('[', join(methods), ']'),
             std::ranges::count(methods, "robust") > 0 ? "  # robust, where there are outliers\n" : "\n");
}

}  // namespace

std::string lossFor(const TableTask& table) {
  if (table.task == Task::Classification) return "mcxent";
  if (table.task == Task::MultiLabel) return "xent";
  return table.hasOutliers ? "huber" : "mse";
}

HeldOutSets heldOutFor(int64_t examples) {
  if (examples >= kMinForValidation) return HeldOutSets::ValidationAndTest;
  return examples >= kMinForTest ? HeldOutSets::Test : HeldOutSets::None;
}

Recipe recipeForRows(const TableTask& table, HeldOutSets heldOut) {
  if (table.inputs.size() == 1 && table.inputs[0].kind == Kind::Text) return recipeForText(table, heldOut);
  const Stems stems(table);
  const auto rows = static_cast<double>(table.rows);
  const bool refits = table.rows <= kMaxRowsToRefit || table.isTimed;
  const int64_t width = table.rows < 1000 ? 64 : 128;
  const int64_t members = table.rows > 1'000'000 ? 1 : table.rows > 5000 ? 4 : 8;
  const int64_t batch = table.rows < 1000 ? 32 : table.rows < 10'000 ? 128 : table.rows < 1'000'000 ? 256 : 1024;
  const double cost = stems.cost + static_cast<double>(members * width * (stems.width + 2 * width + table.classes));
  const double affordable = kBudget / (cost * rows * (refits ? 2 : 1));
  const int64_t least = table.rows > 1'000'000 ? 2 : 10;
  const int64_t epochs =
      std::clamp<int64_t>(std::llround(affordable), least, heldOut == HeldOutSets::ValidationAndTest ? 200 : 60);

  return {.model = str("  defaults: {ema_decay: 0.999, decoupled_weight_decay: 0.3", stems.defaults, "}\n  layers:\n",
                       stems.yaml, "    - {type: ensemble_output, members: ", members, ", hidden: [", width, ", ",
                       width, ", ", width, "], hidden_drop_rate: ", table.task == Task::Regression ? 0 : 0.2,
                       ", loss: ", lossFor(table), '}',
                       table.hasOutliers ? "  # mse would follow the label's outliers\n" : "\n"),
          .preparation = normalizeYaml(table.inputs) + imbalanceYaml(table),
          .training = str("  updater: {type: adam, learning_rate: 0.003, beta2: 0.99}\n  batch_size: ", batch,
                          "\n  epochs: ", epochs, '\n', selectionYaml(table, heldOut, 20, refits)),
          .heldOutShare = heldOutShareFor(table.rows)};
}

}  // namespace dl4cpp::run
