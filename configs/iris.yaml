# The smallest run: three species of iris from four measurements.
seed: 1
model:
  layers:
    - {type: dense, n_out: 16, activation: tanh}
    - {type: output}
data:
  train: {format: csv, path: data/iris.csv, label: species}
  test: {split: 0.3}
  normalize: standardize
train:
  updater: {type: adam, learning_rate: 0.01}
  batch_size: 16
  epochs: 50
