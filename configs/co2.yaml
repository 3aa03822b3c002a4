# Forecasts a year of carbon dioxide in the air, with an interval. For the dated rows:
# dl4cpp predict runs/co2 configs/data/co2.csv --future
seed: 1
model:
  layers:
    - {type: forecast_output, season: 12, shrinkage: 0.5, loss: {type: quantile, quantiles: [0.1, 0.5, 0.9]}}
data:
  train: {path: data/co2.csv, label: co2, time: month, window: {length: 48, horizon: 12}}
  test: {split: 0.15}
  normalize: standardize
train:
  updater: {type: adam, learning_rate: {type: one_cycle, max: 0.003}}
  batch_size: 64
  epochs: 200
  refit: true
