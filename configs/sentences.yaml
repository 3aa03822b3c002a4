# Tells Newton's sentences on light from those on matter, by their words and letters.
seed: 1
model:
  layers:
    - {type: embedding_bag, n_out: 8, index_drop_rate: 0.3, weight_init: zero}
    - {type: output, loss: mcxent}
data:
  train: {path: data/opticks-sentences.csv, label: topic, text: [sentence]}
  validation: {split: 0.15}
  test: {split: 0.2}
train:
  updater: {type: adam, learning_rate: {type: one_cycle, max: 0.01}}
  epochs: 15
  calibrate: true
