# Forecasting: next year's sunspot number from those of the twelve years before.
seed: 1
model:
  layers:
    - {type: last_time_step, layer: {type: lstm, n_out: 16}}
    - {type: output, loss: mse}
data:
  train: {format: csv, path: data/sunspots.csv, label: sunspots, ignore: year, window: {length: 12, horizon: 1}}
  test: {split: 0.2}
  normalize: standardize
train:
  updater: {type: adam, learning_rate: {type: cosine, max: 0.01, length: 40, per: epoch}}
  batch_size: 16
  epochs: 40
