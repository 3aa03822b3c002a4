// A vision transformer reads the patches of an image as a sequence, after a token that stands for the whole.
#include "hugging_face/assembly.h"

namespace dl4cpp::interop::hugging_face {
namespace {

const Family kVit("vit", [](Assembly& model) {
  const std::string prefix = model.prefixOf("vit.", "embeddings.cls_token");
  const std::string embeddings = prefix + "embeddings.";
  const double epsilon = valueOf(model.config, "layer_norm_eps", 1e-12);
  const double dropRate = valueOf(model.config, "hidden_dropout_prob", 0.0);
  const int64_t patch = model.size("patch_size");
  model.takeImages();

  const nd::Tensor filters = model.weights.read(embeddings + "patch_embeddings.projection.weight");
  model.add(
      "patches",
      {{"type", "conv2d"}, {"n_out", filters.dim(0)}, {"kernel", patch}, {"stride", patch}, {"activation", "identity"}},
      {{"W", filters}, {"b", model.weights.read(embeddings + "patch_embeddings.projection.bias")}});
  model.add("class_token", {{"type", "class_token"}},
            {{"token", model.weights.read(embeddings + "cls_token").reshape({-1})}});
  model.addPositions(model.weights.read(embeddings + "position_embeddings")[0]);
  model.addDropout("embeddings_dropout", dropRate);
  for (int64_t i = 0; i < model.depth("num_hidden_layers"); ++i) {
    const std::string name = str("block_", i);
    const std::string block = str(prefix, "encoder.layer.", i, '.');
    const std::string input = model.last();
    const auto projection = [&](const char* role) { return model.linear(str(block, "attention.", role)); };
    model.addLayerNorm(name + "_attention_norm", block + "layernorm_before", epsilon);
    model.addAttention(name + "_attention",
                       {projection("attention.query"), projection("attention.key"), projection("attention.value"),
                        projection("output.dense")},
                       model.size("num_attention_heads"));
    model.addResidual(name + "_attended", input, dropRate);
    model.addLayerNorm(name + "_norm", block + "layernorm_after", epsilon);
    model.addDense(name + "_expand", model.linear(block + "intermediate.dense"), model.activation("hidden_act"));
    model.addDense(name + "_contract", model.linear(block + "output.dense"));
    model.addResidual(name, name + "_attended", dropRate);
  }
  model.addLayerNorm("norm", prefix + "layernorm", epsilon);
  model.add("pool", {{"type", "slice"}, {"axis", 2}, {"index", 0}});
  model.addHead("classifier");
});

}  // namespace
}  // namespace dl4cpp::interop::hugging_face
