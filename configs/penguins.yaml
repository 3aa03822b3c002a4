# A table as it comes: `island` and `sex` are text, and some cells are missing.
seed: 1
model:
  layers:
    - {type: dense, n_out: 32, activation: relu}
    - {type: output}
data:
  train: {format: csv, path: data/penguins.csv, label: species, ignore: year, missing: median}
  validation: {split: 0.15}
  test: {split: 0.2}
  normalize: standardize
train:
  updater: {type: adam, learning_rate: 0.005}
  batch_size: 16
  epochs: 50
  early_stopping: {patience: 5, min_improvement: 0.001}
