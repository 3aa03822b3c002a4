# A small GPT whose output layer is its embedding: at each step of a text, the character that comes next.
seed: 1
model:
  layers:
    - {name: embedding, type: dense, n_out: 64, has_bias: false, activation: identity}
    - {type: transformer, n_heads: 4, causal: true, rotary_base: 10000, repeat: 2}
    - layer_norm
    - {type: rnn_output, tie: {W: {layer: embedding, transposed: true}}}
data:
  train: {format: text, path: data/opticks.txt, length: 50}
  validation: {split: 0.1}
train:
  updater: {type: adam, learning_rate: {type: cosine, max: 0.005, length: 10, per: epoch}}
  batch_size: 16
  epochs: 10
