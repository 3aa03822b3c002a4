// GPT-2 normalizes before each half of a block, and stores its matrices as [in, out].
#include "dl4cpp/nd/ops/shape.h"
#include "hugging_face/assembly.h"

namespace dl4cpp::interop::hugging_face {
namespace {

const Family kGpt2("gpt2", [](Assembly& model) {
  requireSetting(model.config, "scale_attn_weights", true);
  requireSetting(model.config, "scale_attn_by_inverse_layer_idx", false);
  requireSetting(model.config, "add_cross_attention", false);
  const std::string prefix = model.prefixOf("transformer.", "wte.weight");
  const double epsilon = valueOf(model.config, "layer_norm_epsilon", 1e-5);
  const double dropRate = valueOf(model.config, "resid_pdrop", 0.1);
  const auto linear = [&](const std::string& module) {
    return Assembly::Linear{model.weights.read(module + ".weight"), model.weights.read(module + ".bias")};
  };
  const nd::Tensor words = model.weights.read(prefix + "wte.weight");
  const nd::Tensor positions = model.weights.read(prefix + "wpe.weight");
  model.takeText(words.dim(0), positions.dim(0));

  model.add("tokens", {{"type", "embedding_sequence"}, {"n_in", words.dim(0)}, {"n_out", words.dim(1)}},
            {{"W", words}});
  model.addPositions(positions);
  model.addDropout("embeddings_dropout", valueOf(model.config, "embd_pdrop", 0.1));
  for (int64_t i = 0; i < model.depth("n_layer"); ++i) {
    const std::string name = str("block_", i);
    const std::string block = str(prefix, "h.", i, '.');
    const std::string input = model.last();
    const Assembly::Linear joined = linear(block + "attn.c_attn");
    const auto part = [&](size_t role) {
      return Assembly::Linear{nd::split(joined.weights, 3, 1)[role], nd::split(joined.bias, 3, 0)[role]};
    };
    model.addLayerNorm(name + "_attention_norm", block + "ln_1", epsilon);
    model.addAttention(name + "_attention", {part(0), part(1), part(2), linear(block + "attn.c_proj")},
                       model.size("n_head"), /*causal=*/true);
    model.addResidual(name + "_attended", input, dropRate);
    model.addLayerNorm(name + "_norm", block + "ln_2", epsilon);
    model.addDense(name + "_expand", linear(block + "mlp.c_fc"), model.activation("activation_function"));
    model.addDense(name + "_contract", linear(block + "mlp.c_proj"));
    model.addResidual(name, name + "_attended", dropRate);
  }
  model.addLayerNorm("norm", prefix + "ln_f", epsilon);

  if (model.weights.contains("score.weight")) {
    model.add("pool", {{"type", "last_time_step"}});
    return model.addHead("score");
  }
  const nd::Tensor head = model.weights.contains("lm_head.weight") ? model.weights.read("lm_head.weight") : words;
  model.add("output", {{"type", "rnn_output"}, {"n_out", head.dim(0)}, {"has_bias", false}, {"loss", "sparse_mcxent"}},
            {{"W", head.transpose()}});
  model.output = {.task = data::Task::Classification, .logits = false, .sequence = true, .classNumbers = true};
});

}  // namespace
}  // namespace dl4cpp::interop::hugging_face
