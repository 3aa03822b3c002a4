# A character model: at each step of a text, the character that comes next.
seed: 1
model:
  defaults: {gradient_normalization: clip_l2_per_layer, gradient_normalization_threshold: 20}
  layers:
    - {type: lstm, n_out: 128}
    - {type: rnn_output}
data:
  train: {format: text, path: data/opticks.txt, length: 50}
  validation: {split: 0.1}
train:
  updater: {type: adam, learning_rate: {type: cosine, max: 0.01, length: 10, per: epoch}}
  batch_size: 32
  epochs: 10
