# Sequence classification: each digit is a list of points, of its own length. Rows with one `id` form a sequence.
seed: 1
model:
  layers:
    - {type: lstm, n_out: 64}
    - {type: global_pool, pooling: max}
    - {type: output}
data:
  train: {format: csv, path: data/digit-points.csv.gz, sequence: id, label: digit}
  test: {split: 0.2}
  normalize: standardize
train:
  updater: {type: adam, learning_rate: {type: cosine, max: 0.02, length: 12, per: epoch}}
  batch_size: 32
  epochs: 12
