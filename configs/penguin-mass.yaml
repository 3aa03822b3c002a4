# Regression: a penguin's mass. The label is standardized for training, and results come back in grams.
seed: 1
model:
  layers:
    - {type: dense, n_out: 32, activation: relu}
    - {type: output, loss: mse}
data:
  train: {format: csv, path: data/penguins.csv, label: body_mass_g, ignore: year, missing: drop}
  validation: {split: 0.15}
  test: {split: 0.2}
  normalize: standardize
train:
  updater: {type: adam, learning_rate: 0.005}
  batch_size: 16
  epochs: 100
  early_stopping: {patience: 10}
