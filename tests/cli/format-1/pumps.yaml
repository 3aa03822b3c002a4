seed: 7
model:
  defaults: {l2: 0.001}
  layers:
    - {type: dense, n_out: 5, activation: tanh}
    - {type: output}
data:
  train: {path: pumps.csv, label: state, missing: median}
  validation: {split: 0.25}
  normalize: standardize
train:
  updater: {type: adam, learning_rate: {type: cosine, max: 0.1, length: 30, per: epoch}}
  batch_size: 8
  epochs: 30
  early_stopping: {patience: 4, min_improvement: 0.05}
  checkpoint: {every_iterations: 11}
