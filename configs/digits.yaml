# Handwritten digits of 8x8 pixels, from a CSV file. Sizes that are left out come from the data.
seed: 1
model:
  defaults: {activation: relu, l2: 0.0001}
  layers:
    - {type: dense, n_out: 256}
    - {type: dense, n_out: 128}
    - {type: output, activation: softmax, loss: mcxent}
data:
  train: {format: csv, path: data/digits.csv, label: digit}
  validation: {split: 0.1}
  test: {split: 0.2}
  normalize: min_max
train:
  updater: {type: adam, learning_rate: {type: cosine, max: 0.003, length: 30, per: epoch}}
  batch_size: 32
  epochs: 30
