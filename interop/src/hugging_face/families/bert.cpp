// BERT and DistilBERT differ in names, and in their heads. sentence-transformers adds modules after either.
#include "dl4cpp/nd/ops/math.h"
#include "hugging_face/assembly.h"

namespace dl4cpp::interop::hugging_face {
namespace {

struct Encoder {
  std::string blocks;  ///< This is followed by a block's number, and then by the names below.
  std::array<const char*, 4> projections;
  const char* attentionNorm;
  const char* expansion;
  const char* contraction;
  const char* outputNorm;
  int64_t depth;
  int64_t heads;
  std::string activation;
  double epsilon;
  double attentionDropRate;  ///< This is of the attention's output.
  double dropRate;
};

void addEncoder(Assembly& model, const std::string& prefix, const Encoder& encoder) {
  const std::string embeddings = prefix + "embeddings.";
  const nd::Tensor words = model.weights.read(embeddings + "word_embeddings.weight");
  nd::Tensor positions = model.weights.read(embeddings + "position_embeddings.weight");
  // A text is one segment, so every token has the first type.
  if (const std::string types = embeddings + "token_type_embeddings.weight"; model.weights.contains(types))
    positions = positions + model.weights.read(types)[0];
  const std::filesystem::path limits = model.folder / "sentence_bert_config.json";
  const Node settings = exists(limits) ? readJson(limits) : Node();
  requireSetting(settings, "do_lower_case", false);
  model.takeText(words.dim(0), std::min(positions.dim(0), valueOf(settings, "max_seq_length", positions.dim(0))));

  model.add("tokens", {{"type", "embedding_sequence"}, {"n_in", words.dim(0)}, {"n_out", words.dim(1)}},
            {{"W", words}});
  model.addPositions(positions);
  model.addLayerNorm("embeddings", embeddings + "LayerNorm", encoder.epsilon);
  model.addDropout("embeddings_dropout", encoder.dropRate);
  for (int64_t i = 0; i < encoder.depth; ++i) {
    const std::string name = str("block_", i);
    const std::string block = str(prefix, encoder.blocks, i, '.');
    const auto projection = [&](size_t role) { return model.linear(block + encoder.projections.at(role)); };
    const std::string input = model.last();
    model.addAttention(name + "_attention", {projection(0), projection(1), projection(2), projection(3)},
                       encoder.heads);
    model.addResidual(name + "_attended", input, encoder.attentionDropRate);
    model.addLayerNorm(name + "_norm", block + encoder.attentionNorm, encoder.epsilon);
    model.addDense(name + "_expand", model.linear(block + encoder.expansion), encoder.activation);
    model.addDense(name + "_contract", model.linear(block + encoder.contraction));
    model.addResidual(name + "_sum", name + "_norm", encoder.dropRate);
    model.addLayerNorm(name, block + encoder.outputNorm, encoder.epsilon);
  }
}

void addFirstToken(Assembly& model) { model.add("pool", {{"type", "slice"}, {"axis", 2}, {"index", 0}}); }
void addPool(Assembly& model, const char* pooling) {
  model.add("pool", {{"type", "global_pool"}, {"pooling", pooling}});
}

void addSentencePooling(Assembly& model, const Node& settings) {
  Names modes = valueOf(settings, "pooling_mode", Names());
  for (const Node& entry : settings.entries()) {
    if (entry.key().starts_with("pooling_mode_") && entry.asBool()) modes.push_back(entry.key().substr(13));
  }
  requireSetting(settings, "include_prompt", true);
  const std::string mode = join(modes);
  if (mode == "cls" || mode == "cls_token") return addFirstToken(model);
  if (mode == "mean" || mode == "mean_tokens") return addPool(model, "avg");
  if (mode == "max" || mode == "max_tokens") return addPool(model, "max");
  throw UnsupportedError(settings.location().place(), str("dl4cpp does not pool by ", quote(mode), '.'));
}

/// Without a head of its own, a text's embedding is the mean of its tokens', unless sentence-transformers says
/// otherwise.
void addEmbedding(Assembly& model) {
  const std::string kind = join(valueOf(model.config, "architectures", Names()));
  if (kind.ends_with("ForTokenClassification") || kind.ends_with("ForQuestionAnswering") ||
      kind.ends_with("ForMultipleChoice")) {
    throw UnsupportedError(
        str("dl4cpp does not have the head of ", kind, ". Export the model to ONNX, which dl4cpp opens too."));
  }
  if (!exists(model.folder / "modules.json")) return addPool(model, "avg");
  const Node modules = readJson(model.folder / "modules.json");
  for (const Node& module : modules.items()) {
    const std::string& type = module.at("type").asString();
    if (type.ends_with(".Pooling")) {
      const std::filesystem::path own = std::filesystem::path(module.at("path").asString()).filename();
      addSentencePooling(model, readJson(model.folder / own / "config.json"));
    } else if (type.ends_with(".Normalize")) {
      model.add("normalize", {{"type", "l2_normalize"}, {"epsilon", 1e-12}});
    } else if (!type.ends_with(".Transformer")) {
      throw UnsupportedError(module.location().place(), str("dl4cpp does not have the module ", quote(type), '.'));
    }
  }
}

bool classifiesTexts(const Assembly& model) {
  return join(valueOf(model.config, "architectures", Names())).ends_with("ForSequenceClassification");
}

const Family kBert("bert", [](Assembly& model) {
  requireSetting(model.config, "position_embedding_type", "absolute");
  requireSetting(model.config, "is_decoder", false);
  const std::string prefix = model.prefixOf("bert.", "embeddings.word_embeddings.weight");
  const double dropRate = valueOf(model.config, "hidden_dropout_prob", 0.1);
  addEncoder(model, prefix,
             {"encoder.layer.",
              {"attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"},
              "attention.output.LayerNorm",
              "intermediate.dense",
              "output.dense",
              "output.LayerNorm",
              model.depth("num_hidden_layers"),
              model.size("num_attention_heads"),
              model.activation("hidden_act"),
              valueOf(model.config, "layer_norm_eps", 1e-12),
              dropRate,
              dropRate});
  if (!classifiesTexts(model)) return addEmbedding(model);
  addFirstToken(model);
  model.addDense("pooler", model.linear(prefix + "pooler.dense"), "tanh");
  model.addDropout("pooler_dropout", valueOf(model.config, "classifier_dropout", dropRate));
  model.addHead("classifier");
});

const Family kDistilBert("distilbert", [](Assembly& model) {
  addEncoder(model, model.prefixOf("distilbert.", "embeddings.word_embeddings.weight"),
             {"transformer.layer.",
              {"attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin"},
              "sa_layer_norm",
              "ffn.lin1",
              "ffn.lin2",
              "output_layer_norm",
              model.depth("n_layers"),
              model.size("n_heads"),
              model.activation("activation"),
              1e-12,
              0,
              valueOf(model.config, "dropout", 0.1)});
  if (!classifiesTexts(model)) return addEmbedding(model);
  addFirstToken(model);
  model.addDense("pooler", model.linear("pre_classifier"), "relu");
  model.addDropout("pooler_dropout", valueOf(model.config, "seq_classif_dropout", 0.2));
  model.addHead("classifier");
});

}  // namespace
}  // namespace dl4cpp::interop::hugging_face
